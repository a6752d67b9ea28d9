//! A client's tests may pause tokio's clock.

use std::{sync::mpsc, thread, time::Duration};

use backend_tokio::{Tokio, TokioPlatform};
use platform_core::prelude::*;

const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn sleep_for_a_week() -> Duration {
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let start = platform.now();
    platform.sleep(WEEK).await;
    platform.now() - start
}

#[test]
fn sleeps_and_the_time_follow_a_paused_clock() {
    // On a thread, since a sleep that spins would block a timer on the same one.
    let (sender, slept) = mpsc::channel();
    thread::spawn(move || sender.send(sleep_for_a_week()));
    let slept = slept.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(slept.as_secs(), WEEK.as_secs());
}
