//! Look-ups run on the process's blocking pool. This test shrinks it, so it has a process of its own.

use std::{num::NonZero, sync::mpsc};

use backend_async_std::AsyncStd;
use futures::{
    FutureExt as _,
    future::{MaybeDone, join_all, maybe_done},
};
use platform_sockets::Runtime;

/// Waits for the work that the pool's one thread has, and then holds it until the result is dropped.
fn hold_the_pool() -> mpsc::Sender<()> {
    let ((hold, held), (begin, begun)) = (mpsc::channel(), mpsc::channel());
    blocking::unblock(move || (begin.send(()), held.recv())).detach();
    begun.recv().unwrap();
    hold
}

// A count of threads would depend on the scheduler: one that has just finished is not yet idle.
#[test]
fn of_thousands_of_look_ups_the_pool_gets_64_at_once() {
    blocking::set_max_blocking_threads(NonZero::<usize>::MIN);
    let runtime = AsyncStd::default();
    let look_up = |_| maybe_done(runtime.resolve("localhost").boxed());
    let mut look_ups: Vec<_> = (0..3000).map(look_up).collect();
    for expected in [0, 64] {
        let _hold = hold_the_pool();
        let done = look_ups.iter_mut().filter_map(|one| one.now_or_never());
        assert_eq!(done.count(), expected);
    }
    async_io::block_on(join_all(&mut look_ups));
    for look_up in look_ups {
        assert!(matches!(look_up, MaybeDone::Done(Ok(found)) if !found.is_empty()));
    }
}
