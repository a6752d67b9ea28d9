//! Look-ups run on tokio's blocking pool, which they would otherwise fill.

use std::sync::mpsc;

use backend_tokio::Tokio;
use futures::{
    FutureExt as _,
    future::{MaybeDone, join_all, maybe_done},
};
use platform_sockets::Runtime;

/// Waits for the work that the pool's one thread has, and then holds it until the result is dropped.
fn hold_the_pool(executor: &tokio::runtime::Runtime) -> mpsc::Sender<()> {
    let ((hold, held), (begin, begun)) = (mpsc::channel(), mpsc::channel());
    executor.spawn_blocking(move || (begin.send(()), held.recv()));
    begun.recv().unwrap();
    hold
}

// A count of threads would depend on the scheduler: one that has just finished is not yet idle.
#[test]
fn of_thousands_of_look_ups_the_pool_gets_64_at_once() {
    let executor = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(1)
        .build()
        .unwrap();
    let runtime = Tokio::from(executor.handle().clone());
    let look_up = |_| maybe_done(runtime.resolve("localhost").boxed());
    let mut look_ups: Vec<_> = (0..3000).map(look_up).collect();
    for expected in [0, 64] {
        let _hold = hold_the_pool(&executor);
        let done = look_ups.iter_mut().filter_map(|one| one.now_or_never());
        assert_eq!(done.count(), expected);
    }
    executor.block_on(join_all(&mut look_ups));
    for look_up in look_ups {
        assert!(matches!(look_up, MaybeDone::Done(Ok(found)) if !found.is_empty()));
    }
}
