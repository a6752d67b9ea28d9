//! When smoldot is owed another access, apart from any news on the stream.
//!
//! An access that shows nothing does not prove that smoldot is done. Its multiplexer serves one
//! substream per access, and asks for no other if that one had nothing to do, even with more in
//! line. Its WebRTC framing can lose such a request too. The work then waits for smoldot's next
//! timer, which on a new connection is the first ping, after 2 s.
//!
//! Each silent step is queued by something that can be seen. So each such event earns a few spare
//! accesses, and the stream sleeps only once they are spent. That keeps their cost in proportion
//! to the real work, and at nothing while idle.

use core::task::{Context, Poll};

const SPARES_PER_EVENT: u8 = 2;
const MOST_SPARES: u8 = 64;
/// Waits that may be ready in a row. smoldot's WebRTC task has no other point at which it yields.
const READY_STREAK: u8 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// There has been no access yet.
    #[default]
    Unasked,
    /// The last access made progress, or something has happened since.
    Busy,
    /// The next access is a spare one.
    Settling,
    Idle,
}

#[derive(Debug, Default)]
pub(super) struct Pace {
    phase: Phase,
    spares: u8,
    ready_streak: u8,
    /// smoldot gives a wait up when it has a message from its coordinator, which is an event too.
    wait_is_unfinished: bool,
}

impl Pace {
    pub(super) fn phase(&self) -> Phase {
        self.phase
    }

    pub(super) fn note_event(&mut self) {
        self.phase = Phase::Busy;
    }

    pub(super) fn begin_wait(&mut self) {
        self.wait_is_unfinished = true;
    }

    /// Passes on the outcome of polling a wait, unless it is time to let other tasks run.
    pub(super) fn end_poll(&mut self, poll: Poll<()>, cx: &Context<'_>) -> Poll<()> {
        if poll.is_ready() && self.ready_streak < READY_STREAK {
            self.ready_streak += 1;
            self.wait_is_unfinished = false;
            return Poll::Ready(());
        }
        if poll.is_ready() {
            cx.waker().wake_by_ref();
        }
        self.ready_streak = 0;
        Poll::Pending
    }

    pub(super) fn end_access(&mut self, progress: bool) {
        let interrupted = core::mem::take(&mut self.wait_is_unfinished);
        if progress || interrupted || self.phase == Phase::Busy {
            self.spares = MOST_SPARES.min(self.spares + SPARES_PER_EVENT);
        }
        self.phase = match self.spares.checked_sub(1) {
            _ if progress => Phase::Busy,
            Some(left) => {
                self.spares = left;
                Phase::Settling
            }
            None => Phase::Idle,
        };
    }

    /// After the stream's error, no access is of any use.
    pub(super) fn stop(&mut self) {
        self.phase = Phase::Idle;
    }
}
