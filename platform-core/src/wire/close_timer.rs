//! When a closing stream has waited long enough for its peer (rule 11).

use core::{
    task::{Context, Poll, ready},
    time::Duration,
};

use sync_wrapper::SyncWrapper;

use super::closer::{Closer, Task};
use crate::Instant;

/// How long input alone keeps a close going. A slow peer that is still reading may show nothing else,
/// but a peer that talks for ever must not hold it for ever.
pub(super) const LONGEST: Duration = Duration::from_secs(10 * 60);
/// The system wakes nobody when the peer acknowledges bytes, so it is asked this often.
const ASK_EVERY: Duration = Duration::from_secs(1);

/// The counts that change while bytes are moving.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub(super) sent: u64,
    pub(super) unacknowledged: usize,
    pub(super) received: u64,
}

/// The deadline of one close, which each byte that moves puts off.
pub(super) struct CloseTimer {
    seen: Progress,
    /// When a byte last moved either way.
    moved_at: Instant,
    /// When [`LONGEST`] began to count.
    sent_at: Instant,
    /// Set for the deadline or earlier, since that only moves away.
    sleep: Option<SyncWrapper<Task>>,
}

impl CloseTimer {
    pub(super) fn new(now: Instant, seen: Progress) -> Self {
        Self {
            seen,
            moved_at: now,
            sent_at: now,
            sleep: None,
        }
    }

    /// Ready once nothing has moved for `timeout`, or after [`LONGEST`]. That counts from the last
    /// byte sent while a caller waits, and from the drop once nobody does.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        closer: &Closer,
        timeout: Duration,
        progress: Progress,
        is_dropped: bool,
    ) -> Poll<()> {
        let now = closer.now();
        let has_sent =
            progress.sent > self.seen.sent || progress.unacknowledged < self.seen.unacknowledged;
        if has_sent || progress.received > self.seen.received {
            self.moved_at = now;
        }
        if has_sent && !is_dropped {
            self.sent_at = now;
        }
        self.seen = progress;

        let mut wake_at = (self.moved_at + timeout).min(self.sent_at + LONGEST.max(timeout));
        if now >= wake_at {
            return Poll::Ready(());
        }
        if progress.unacknowledged > 0 {
            wake_at = wake_at.min(now + ASK_EVERY);
        }
        let start = || SyncWrapper::new(closer.sleep_until(wake_at));
        ready!(
            self.sleep
                .get_or_insert_with(start)
                .get_mut()
                .as_mut()
                .poll(cx)
        );
        // The counts are stale by now.
        self.sleep = None;
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
