//! Two tasks that wait on one stream, which keeps only its latest waker.

use alloc::{sync::Arc, task::Wake};
use core::task::{Context, Poll, Waker};

use futures::task::AtomicWaker;

use super::{
    Stream,
    wait::{poll_until, push_output},
};
use crate::Reset;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Reader,
    Writer,
}

#[derive(Debug)]
pub(crate) struct Waiters {
    tasks: Arc<Tasks>,
    /// Wakes both `tasks`.
    waker: Waker,
}

#[derive(Debug, Default)]
struct Tasks([AtomicWaker; 2]);

impl Wake for Tasks {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.iter().for_each(AtomicWaker::wake);
    }
}

impl Waiters {
    pub(crate) fn new() -> Self {
        let tasks = Arc::new(Tasks::default());
        Self {
            waker: Waker::from(tasks.clone()),
            tasks,
        }
    }

    /// What wakes both sides.
    pub(crate) fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }

    /// Drives `stream` for one side until `check` has an answer.
    pub(crate) fn wait<S: Stream, T, E: From<Reset>>(
        &self,
        side: Side,
        stream: &mut S,
        cx: &mut Context<'_>,
        mut check: impl FnMut(&mut S) -> Poll<Result<T, E>>,
    ) -> Poll<Result<T, E>> {
        let (own, other) = (side as usize, 1 - side as usize);
        let both = &mut self.context();
        let mut answer = check(stream);
        if answer.is_pending() {
            self.tasks.0[own].register(cx.waker());
            let mut checks = 0;
            answer = poll_until(stream, both, |stream| {
                checks += 1;
                check(stream)
            });
            // A second check follows a change, which may be the one that the other side awaits.
            if checks > 1 {
                self.tasks.0[other].wake();
            }
            if answer.is_ready() {
                self.tasks.0[own].take();
            }
        } else if side == Side::Reader && push_output(stream, both) {
            self.tasks.0[other].wake();
        }
        answer
    }
}
