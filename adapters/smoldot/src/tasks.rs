//! Stopping smoldot's tasks all at once.
//!
//! A shutdown drops each task when its executor next gets to it (rule 33). smoldot-light 3.0 takes
//! its tasks to live for as long as anything can ask them, and panics on a channel whose other end is
//! gone. On several threads, one task could be dropped in the middle of another's poll. So once the
//! first is stopped none is polled again, and none is dropped until the polls under way have ended.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{
    fmt, mem,
    pin::Pin,
    task::{Context, Poll},
};

use spin::mutex::SpinMutex;

type BoxedTask = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The tasks of one `SmoldotPlatform` and its clones. The lock is never held in a poll or a drop.
#[derive(Clone, Default)]
pub(crate) struct Tasks(Arc<SpinMutex<State>>);

#[derive(Default)]
struct State {
    /// Counts the stops. A simulated host that has crashed starts again, with new tasks.
    generation: u64,
    polls_under_way: usize,
    /// Stopped, and left for the last of those polls to drop.
    stopped: Vec<BoxedTask>,
}

impl Tasks {
    pub(crate) fn join(&self, future: impl Future<Output = ()> + Send + 'static) -> Task {
        Task {
            tasks: self.clone(),
            generation: self.0.lock().generation,
            future: Some(Box::pin(future)),
        }
    }

    fn begin_poll(&self, generation: u64) -> Option<PollGuard<'_>> {
        let mut state = self.0.lock();
        if state.generation != generation {
            return None;
        }
        state.polls_under_way += 1;
        Some(PollGuard(self))
    }

    /// Applies `change`, and then drops the stopped tasks unless a poll is under way.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        if state.polls_under_way == 0 {
            let stopped = mem::take(&mut state.stopped);
            drop(state);
            drop(stopped);
        }
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").finish_non_exhaustive()
    }
}

struct PollGuard<'a>(&'a Tasks);

impl Drop for PollGuard<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.polls_under_way -= 1);
    }
}

pub(crate) struct Task {
    tasks: Tasks,
    generation: u64,
    /// `None` once it has ended, and during a poll, so that a panic stops no other task.
    future: Option<BoxedTask>,
}

impl Future for Task {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        if let Some(_guard) = this.tasks.begin_poll(this.generation)
            && let Some(mut future) = this.future.take()
            && future.as_mut().poll(cx).is_pending()
        {
            this.future = Some(future);
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(future) = self.future.take() {
            self.tasks.update(|state| {
                state.generation = state.generation.max(self.generation + 1);
                state.stopped.push(future);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use core::{future::pending, task::Waker};

    use super::*;

    fn poll(task: &mut Task) -> Poll<()> {
        Pin::new(task).poll(&mut Context::from_waker(Waker::noop()))
    }

    /// The drop inside a poll stands for one on another thread.
    #[test]
    fn a_task_that_is_stopped_during_a_poll_outlives_that_poll() {
        let (tasks, held) = (Tasks::default(), Arc::new(()));
        let (during, after) = (Arc::downgrade(&held), Arc::downgrade(&held));
        let service = tasks.join(async move {
            let _held = held;
            pending().await
        });
        let mut caller = tasks.join(async move {
            drop(service);
            assert_eq!(during.strong_count(), 1);
            pending().await
        });
        assert!(poll(&mut caller).is_pending());
        assert_eq!(after.strong_count(), 0);
    }

    #[test]
    fn a_stop_ends_the_other_tasks_unpolled_but_not_later_ones() {
        let tasks = Tasks::default();
        let mut other = tasks.join(async { panic!("it was polled") });
        drop(tasks.join(pending()));
        let mut later = tasks.join(pending());
        assert!(poll(&mut other).is_ready());
        drop(other);
        assert!(poll(&mut later).is_pending());
    }

    #[test]
    fn a_task_that_ends_stops_no_other() {
        let tasks = Tasks::default();
        let mut other = tasks.join(pending());
        assert!(poll(&mut tasks.join(async {})).is_ready());
        assert!(poll(&mut other).is_pending());
    }
}
