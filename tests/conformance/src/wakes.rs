//! A waker of a case's own, through which it sees exactly what the backend wakes.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures::task::AtomicWaker;

#[derive(Default)]
struct Signal {
    woken: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::SeqCst);
        self.task.wake();
    }
}

/// Stands for a task of its own. The case's task is also woken by the peer's answers, and a poll
/// made then would hide a lost wake-up.
#[derive(Default)]
pub(crate) struct Wakes(Arc<Signal>);

impl Wakes {
    /// Polls once with this waker, and forgets earlier wake-ups.
    pub(crate) fn poll<T>(&self, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        self.0.woken.store(false, Ordering::SeqCst);
        poll(&mut Context::from_waker(&Waker::from(self.0.clone())))
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.0.woken.load(Ordering::SeqCst)
    }

    /// Whether the backend still holds a clone of the waker.
    pub(crate) fn is_held(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Waits for a wake-up since the last poll.
    pub(crate) async fn woken(&self) {
        poll_fn(|cx| {
            self.0.task.register(cx.waker());
            if self.is_woken() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}

/// Polls `future` as a task of its own would be. A timer beside it in a `select` then cannot rescue
/// it from a lost wake-up.
pub(crate) async fn only_when_woken<T>(future: impl Future<Output = T>) -> T {
    let (mut future, wakes) = (pin!(future), Wakes::default());
    wakes.0.woken.store(true, Ordering::SeqCst);
    poll_fn(|cx| {
        wakes.0.task.register(cx.waker());
        if !wakes.is_woken() {
            return Poll::Pending;
        }
        wakes.poll(|cx| future.as_mut().poll(cx))
    })
    .await
}

/// Returns to the executor once, without the help of the backend's `yield_now`.
pub(crate) async fn give_way() {
    let mut yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
