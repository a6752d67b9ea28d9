//! The time comes from tokio, whose clock a client's tests may pause.

use std::{cell::OnceCell, sync::mpsc, thread, time::Duration};

use backend_tokio::{Tokio, TokioPlatform};
use platform_core::{Instant, prelude::*};

const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn sleep_for_a_week() -> Duration {
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    // The real clock gets ahead of the paused one.
    thread::sleep(Duration::from_millis(5));
    let start = platform.now();
    tokio::time::advance(Duration::from_millis(1)).await;
    assert_eq!(platform.now() - start, Duration::from_millis(1));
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

#[tokio::test]
async fn the_time_can_be_read_as_a_thread_ends() {
    struct Last(TokioPlatform, mpsc::Sender<Instant>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.1.send(self.0.now()).unwrap();
        }
    }

    thread_local!(static LAST: OnceCell<Last> = const { OnceCell::new() });
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let (sender, last) = mpsc::channel();
    let first = thread::spawn(move || {
        // Set before tokio's own thread-local, and so dropped after it.
        LAST.with(|cell| cell.get_or_init(|| Last(platform, sender)).0.now())
    });
    assert!(first.join().unwrap() <= last.recv().unwrap());
}
