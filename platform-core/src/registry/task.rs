//! A client's task, which a shutdown stops (rule 33).

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use pin_project::pin_project;

use super::{Member, Registry};

/// See [`Registry::task`].
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct Stoppable<F> {
    /// Dropped before `member`, so that its streams are lingering before a shutdown sees it end.
    #[pin]
    task: Option<F>,
    member: Option<Member>,
}

impl Registry {
    /// Wraps a task that a client has given to [`spawn`](crate::Spawn::spawn), so that it is counted,
    /// and is dropped at a shutdown.
    pub fn task<F: Future<Output = ()>>(&self, task: F) -> Stoppable<F> {
        Stoppable {
            task: Some(task),
            member: Some(self.begin_task()),
        }
    }
}

impl<F: Future<Output = ()>> Future for Stoppable<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        if let (Some(task), Some(member)) = (this.task.as_mut().as_pin_mut(), &mut this.member) {
            member.register(cx);
            if !member.is_shutting_down() {
                ready!(task.poll(cx));
            }
        }
        this.task.set(None);
        *this.member = None;
        Poll::Ready(())
    }
}

impl<F> fmt::Debug for Stoppable<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stoppable").finish_non_exhaustive()
    }
}
