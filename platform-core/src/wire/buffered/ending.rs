//! How a stream ends by itself: a close that gives up, a drop and a network change (rules 11, 14 and 32).

use alloc::boxed::Box;
use core::{
    mem,
    task::{Context, Waker},
};

use super::{Buffered, CALLS_PER_UPDATE, Input};
use crate::{
    Limits, Reset, ResetKind, SendState, Stream, StreamExt,
    registry::Member,
    stream::is_panicking,
    wire::{
        Closer, Wire,
        close_timer::{CloseTimer, Progress},
        closer::Task,
    },
};

// A dropped stream discards input while it waits for the peer's end, because a closed socket answers
// input with a reset, and the peer may not have read all of ours yet. But a peer that sends far more than
// it was sent is in the middle of a download, which the drop is meant to end.
const MIN_DISCARDED: u64 = 256 << 10;
const MAX_DISCARDED: u64 = 64 << 20;
const DISCARDED_PER_BYTE_SENT: u64 = 64;

/// How far the caller has gone towards the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Active,
    /// It has been left waiting for room, so what has been accepted may be cut off.
    MidSend,
    /// It has called `begin_close`.
    Closing,
    /// It has dropped the stream, when so many bytes had arrived.
    Gone {
        received: u64,
    },
}

/// What a stream needs in order to end by itself.
pub(super) struct Ending<W: Wire> {
    closer: Closer,
    pub(super) member: Member,
    /// Made where `W` is known to be `Send`, which `Drop` cannot ask for.
    linger: fn(Buffered<W>) -> Task,
    timer: Option<Box<CloseTimer>>,
}

impl<W: Wire + Send + 'static> Buffered<W> {
    /// Lets `close` end by itself and a drop deliver what is left, and has the stream counted. Without this, `close` waits for as
    /// long as the peer makes it, and a drop is as under [`Closer::without_spawn`].
    #[must_use]
    pub fn with_closer(mut self, closer: Closer) -> Self {
        self.details.id = closer.ticket.id();
        self.ending = Some(Box::new(Ending {
            member: closer.ticket.begin_stream(),
            closer,
            linger: |stream| Box::pin(stream.linger()),
            timer: None,
        }));
        self
    }
}

impl<W: Wire> Buffered<W> {
    /// Whether the wire has been given every byte, and all that tells the peer of our end.
    fn end_has_left(&self) -> bool {
        !self.is_sending() && self.input != Input::Unwanted
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.wire.as_ref()?.unacknowledged()
    }

    pub(super) fn check_network(&mut self, cx: &Context<'_>) {
        if let Some(ending) = &mut self.ending {
            ending.member.register(cx);
            let sleep_until = |deadline| ending.closer.sleep_until(deadline);
            ending.member.enforce_grace(cx, sleep_until);
        }
        // The stream shows it from now on.
        let _ = self.check_ticket();
    }

    /// Ends the stream, and says so, if the network has changed or the platform has shut down.
    #[inline]
    pub(super) fn check_ticket(&mut self) -> Result<(), Reset> {
        let Some(Err(reset)) = self.ending.as_ref().map(|ending| ending.member.check()) else {
            return Ok(());
        };
        self.end_as_stale(&reset);
        Err(reset)
    }

    #[cold]
    fn end_as_stale(&mut self, reset: &Reset) {
        self.warn_if_lost(reset);
        match self.caller {
            Caller::Active | Caller::MidSend => self.abort(reset.clone()),
            Caller::Closing | Caller::Gone { .. } => self.give_up(reset.clone()),
        }
    }

    /// Nobody is left to tell of a dropped stream's reset, so the log is told.
    pub(super) fn warn_if_lost(&self, reset: &Reset) {
        if let (Caller::Gone { .. }, None) = (self.caller, &self.reset)
            && (self.unflushed > 0 || self.unacknowledged().unwrap_or(0) > 0)
        {
            warn_given_up(reset.message_for_log());
        }
    }

    /// Brings the platform's counts up to date, and leaves its registry once the wire is gone.
    pub(super) fn report(&mut self) {
        if let Some(ending) = &mut self.ending {
            ending.member.count_bytes(&self.details);
            if self.wire.is_none() {
                ending.member.end_stream(&self.details, self.reset.as_ref());
                self.ending = None;
            }
        }
    }

    /// Gives up a close, or a drop, that has waited too long.
    pub(super) fn check_close(&mut self, cx: &mut Context<'_>) {
        let dropped_at = match self.caller {
            Caller::Active | Caller::MidSend => return,
            Caller::Closing => None,
            Caller::Gone { received } => Some(received),
        };
        let unacknowledged = self.unacknowledged();
        let progress = Progress {
            sent: self.details.bytes_sent,
            unacknowledged: unacknowledged.unwrap_or(0),
            received: self.details.bytes_received,
        };
        let is_undelivered = !self.end_has_left() || progress.unacknowledged > 0;
        let most_discarded = if is_undelivered {
            MAX_DISCARDED
        } else {
            (progress.sent.saturating_mul(DISCARDED_PER_BYTE_SENT))
                .clamp(MIN_DISCARDED, MAX_DISCARDED)
        };
        let (Some(Ending { closer, timer, .. }), Some(_)) =
            (self.ending.as_deref_mut(), &self.wire)
        else {
            return;
        };
        let timer = timer.get_or_insert_with(|| CloseTimer::new(closer.now(), progress).into());
        let is_dropped = dropped_at.is_some();
        let cause = if dropped_at.is_some_and(|before| progress.received - before > most_discarded)
        {
            "the peer went on sending"
        } else if timer
            .poll(cx, closer, self.close_timeout, progress, is_dropped)
            .is_pending()
        {
            return;
        } else if is_undelivered {
            "the peer did not take all that was sent before the close"
        } else {
            "the peer did not end its side after the close"
        };
        if is_dropped && (is_undelivered || unacknowledged.is_none()) {
            warn_given_up(cause);
        }
        self.give_up(Reset::new(ResetKind::TimedOut, cause));
    }

    fn give_up(&mut self, reason: Reset) {
        // Nothing is cut off then, and an abort would discard what the system can still deliver.
        if self.end_has_left() {
            self.wire = None;
        }
        self.abort(reason);
    }

    /// Does all that needs no wait, since the process may be about to exit.
    fn close_at_once(&mut self) {
        let cx = &mut Context::from_waker(Waker::noop());
        self.begin_close();
        let received = self.details.bytes_received;
        self.caller = Caller::Gone { received };
        for _ in 0..CALLS_PER_UPDATE {
            let before = self.visible();
            self.drive_send(cx);
            self.drive_ending(cx);
            if self.visible() == before {
                break;
            }
        }
        // Last, since a read can fail for a runtime that is shutting down. A system resets a socket that
        // is closed with input unread.
        if let Some(wire) = &mut self.wire {
            wire.read_directly();
        }
        self.drive_receive(cx);
        self.drive_ending(cx);
    }

    async fn linger(mut self) {
        while self.update().await.is_ok() {}
    }

    /// Whether a drop now would let the peer take a part of the caller's data for all of it.
    fn is_cut_off(&self) -> bool {
        self.output == SendState::Open && (self.caller == Caller::MidSend || is_panicking())
    }

    /// Moves the stream into a task. If that never runs, its drop ends the stream.
    fn hand_over(&mut self) {
        let Some(ending) = &mut self.ending else {
            return;
        };
        let (closer, linger) = (ending.closer.clone(), ending.linger);
        ending.timer = None;
        let mut stream = mem::replace(self, Self::on(None, &Limits::default()));
        if let Some(wire) = &mut stream.wire
            && stream.unflushed > 0
        {
            wire.reset_if_killed();
        }
        closer.spawn(stream.unflushed, linger(stream));
    }

    fn end_at_drop(&mut self) {
        let is_live = |stream: &Self| stream.wire.is_some() && stream.reset.is_none();
        if !is_live(self) {
            return;
        }
        if self.is_cut_off() {
            return self.reset();
        }
        let was_handed_over = matches!(self.caller, Caller::Gone { .. });
        self.close_at_once();
        // A system that has been given nothing but our end needs no help with that.
        let has_nothing_left =
            self.end_has_left() && self.details.bytes_sent == 0 && self.unacknowledged().is_some();
        if !is_live(self) || has_nothing_left {
            return;
        }
        if !was_handed_over {
            self.hand_over();
        }
        if is_live(self) && !self.end_has_left() {
            warn_given_up("the platform could not run a task for it");
            self.abort(Reset::local());
        }
    }
}

fn warn_given_up(cause: &str) {
    log::warn!(target: "platform", "a dropped stream was given up, and its last bytes may be lost: {cause}");
}

impl<W: Wire> Drop for Buffered<W> {
    fn drop(&mut self) {
        self.parked = None;
        self.end_at_drop();
        self.wire = None;
        self.report();
    }
}
