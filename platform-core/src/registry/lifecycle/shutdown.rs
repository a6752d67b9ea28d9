//! Stopping a platform (rule 33).

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use pin_project::pin_project;

use super::member::Role;
use crate::{Instant, Registry};

/// See [`Network::shutdown`](crate::Network::shutdown).
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct Shutdown<S> {
    registry: Registry,
    has_begun: bool,
    grace_ends: Instant,
    /// `None` once it has run out.
    #[pin]
    grace: Option<S>,
}

impl<S> Shutdown<S> {
    pub(crate) fn new(registry: Registry, grace_ends: Instant, grace: S) -> Self {
        Self {
            registry,
            has_begun: false,
            grace_ends,
            grace: Some(grace),
        }
    }
}

impl<S: Future<Output = ()>> Future for Shutdown<S> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let registry = &*this.registry;
        if !*this.has_begun {
            *this.has_begun = true;
            registry.begin_shutdown(*this.grace_ends);
        }
        let is_idle = registry.with_members(|members| {
            let counts = &members.counts;
            // A closing stream may have a caller that never polls it, so only the grace is spent on those.
            let is_closing = this.grace.is_some() && counts.open[Role::Closing as usize] > 0;
            let is_idle = counts.tasks() == 0 && counts.lingering() == 0 && !is_closing;
            if !is_idle
                && !members
                    .waiting
                    .iter()
                    .any(|known| known.will_wake(cx.waker()))
            {
                members.waiting.push(cx.waker().clone());
            }
            is_idle
        });
        if let Some(grace) = this.grace.as_mut().as_pin_mut()
            && (is_idle || grace.poll(cx).is_ready())
        {
            this.grace.set(None);
            registry.end_grace();
            // The closing streams no longer count.
            cx.waker().wake_by_ref();
        }
        if is_idle {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl<S> fmt::Debug for Shutdown<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shutdown").finish_non_exhaustive()
    }
}
