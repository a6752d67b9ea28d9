//! The one stream state machine (rules 1 to 15).

mod direct;
mod ending;

use alloc::boxed::Box;
use core::{
    fmt,
    task::{Context, Poll, Waker},
    time::Duration,
};

use self::ending::{Caller, Ending};
use super::{Received, SendFailure, Wire, buffer::Buffer, inbox::ReadQueue};
use crate::{
    ConsumeError, Details, Ended, Limits, ReadBuffer, ReceiveState, Reset, ResetKind, SendError,
    SendState, Status, Stream,
};

/// Updates that may be ready in a row before one yields, so that a loop over a stream that is
/// always ready lets other tasks run.
const READY_STREAK: u8 = 32;
/// Calls of `poll_send`, or of `poll_receive`, in one update.
const CALLS_PER_UPDATE: usize = 16;

/// Makes a [`Stream`] of a [`Wire`], with every rule of the contract.
pub struct Buffered<W: Wire> {
    /// `None` once both directions have ended, which is why nothing can touch it afterwards.
    wire: Option<W>,
    signals_half_close: bool,
    reset: Option<Reset>,
    /// Boxed, like `ending`, so that a stream is cheap to move through the futures that return it.
    details: Box<Details>,

    input: Input,
    unread: ReadQueue,

    output: SendState,
    queued: Buffer,
    /// `queued`, plus what the wire holds. It stops falling when sending fails.
    unflushed: usize,

    caller: Caller,
    ending: Option<Box<Ending<W>>>,
    close_timeout: Duration,

    /// The task that the last update left waiting.
    parked: Option<Waker>,
    ready_streak: u8,
    /// Whether the last update wrote, and left its read to the next.
    skipped_read: bool,
}

/// What the wire's receiving side is doing, whatever is still unread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Open,
    /// The caller wants no more, and `poll_close` has yet to say so.
    Unwanted,
    /// The caller wants no more, and only the peer's end is awaited.
    Declined,
    Ended,
    Failed,
}

/// All that a caller can see and an update can change.
#[derive(PartialEq, Eq)]
struct Visible {
    receive: ReceiveState,
    unread: usize,
    send: SendState,
    unflushed: usize,
    has_wire: bool,
}

impl<W: Wire> Buffered<W> {
    /// An open stream on `wire`, with the buffer sizes of `limits`.
    pub fn new(wire: W, limits: &Limits) -> Self {
        Self::on(Some(wire), limits)
    }

    fn on(wire: Option<W>, limits: &Limits) -> Self {
        Self {
            signals_half_close: wire.as_ref().is_some_and(W::signals_half_close),
            wire,
            reset: None,
            details: Box::default(),
            input: Input::Open,
            unread: ReadQueue::new(limits.read_buffer()),
            output: SendState::Open,
            queued: Buffer::new(limits.send_buffer()),
            unflushed: 0,
            caller: Caller::Active,
            ending: None,
            close_timeout: limits.connect_timeout(),
            parked: None,
            ready_streak: 0,
            skipped_read: false,
        }
    }

    /// Sets what the dial reached and agreed. The stream has the id, and counts the bytes.
    #[must_use]
    pub fn with_details(mut self, mut details: Details) -> Self {
        details.id = self.details.id;
        *self.details = details;
        self
    }

    #[inline]
    fn receive_state(&self) -> ReceiveState {
        match (self.input, self.unread.len()) {
            (Input::Unwanted | Input::Declined, _) => ReceiveState::Discarding,
            (Input::Open, _) => ReceiveState::Open,
            _ if self.unread.has_hidden() => ReceiveState::Open,
            (Input::Ended, 0) => ReceiveState::Closed,
            (Input::Ended, _) => ReceiveState::Draining,
            (Input::Failed, 0) => ReceiveState::Reset,
            (Input::Failed, _) => ReceiveState::Resetting,
        }
    }

    fn visible(&self) -> Visible {
        Visible {
            receive: self.receive_state(),
            unread: self.unread.visible_len(),
            send: self.output,
            unflushed: self.unflushed,
            has_wire: self.wire.is_some(),
        }
    }

    fn is_receiving(&self) -> bool {
        !matches!(self.input, Input::Ended | Input::Failed)
    }

    fn is_sending(&self) -> bool {
        matches!(self.output, SendState::Open | SendState::Closing)
    }

    fn is_finished(&self) -> bool {
        self.wire.is_none() && self.reset.is_none()
    }

    /// Call it only if there is room for `data`.
    #[inline]
    fn queue(&mut self, data: &[u8]) {
        if !data.is_empty() {
            self.queued.push(data);
            self.unflushed += data.len();
            self.set_mid_send(false);
            self.wake();
        }
    }

    fn wake(&mut self) {
        if let Some(waker) = self.parked.take() {
            waker.wake();
        }
    }

    /// An update whose read is `receive`, which says whether it gave bytes past the read buffer.
    fn update_with(
        &mut self,
        cx: &mut Context<'_>,
        receive: impl FnOnce(&mut Self, &mut Context<'_>) -> bool,
    ) -> Poll<Result<(), Ended>> {
        if self.wire.is_none() && !self.unread.has_hidden() {
            self.parked = None;
            return Poll::Ready(Err(self
                .reset
                .clone()
                .map_or(Ended::Finished, Ended::Reset)));
        }
        if self.ready_streak == READY_STREAK {
            cx.waker().wake_by_ref();
        } else {
            let before = self.visible();
            if self.drive(cx, receive) || self.visible() != before {
                self.ready_streak += 1;
                self.parked = None;
                return Poll::Ready(Ok(()));
            }
        }
        self.ready_streak = 0;
        match &mut self.parked {
            Some(waker) => waker.clone_from(cx.waker()),
            None => self.parked = Some(cx.waker().clone()),
        }
        Poll::Pending
    }

    /// One round of I/O: writes what is queued, reads once, and then takes the steps towards the end. It
    /// gives the answer of `receive`.
    fn drive(
        &mut self,
        cx: &mut Context<'_>,
        receive: impl FnOnce(&mut Self, &mut Context<'_>) -> bool,
    ) -> bool {
        self.check_network(cx);
        let unflushed = self.unflushed;
        self.drive_send(cx);
        // A read straight after a write seldom finds anything, and the caller is about to poll
        // again. Skipping every other one saves a system call per round trip.
        self.skipped_read = self.unflushed < unflushed && !self.skipped_read;
        let has_given_bytes = !self.skipped_read && receive(self, cx);
        self.unread.reveal();
        self.drive_ending(cx);
        self.check_close(cx);
        self.report();
        has_given_bytes
    }

    fn drive_ending(&mut self, cx: &mut Context<'_>) {
        if let Err(failure) = self.try_ending(cx) {
            self.fail_send(failure);
        }
        if self.output == SendState::Reset && !self.is_receiving() {
            self.wire = None;
        }
    }

    fn drive_send(&mut self, cx: &mut Context<'_>) {
        for _ in 0..CALLS_PER_UPDATE {
            // After `send_last` more than the bound may be queued, of which the wire must not hold more.
            let held = self.unflushed.saturating_sub(self.queued.len());
            let room = self.queued.limit().saturating_sub(held);
            let waiting = &self.queued.bytes()[..room.min(self.queued.len())];
            let Some(wire) = self.wire.as_mut().filter(|_| !waiting.is_empty()) else {
                return;
            };
            match wire.poll_send(cx, waiting) {
                Poll::Pending => return,
                Poll::Ready(Ok(taken)) if (1..=waiting.len()).contains(&taken) => {
                    self.queued.advance(taken);
                    self.return_credit();
                }
                Poll::Ready(Ok(_)) => return self.abort(miscounted()),
                Poll::Ready(Err(failure)) => return self.fail_send(failure),
            }
        }
        if !self.queued.is_empty() {
            cx.waker().wake_by_ref();
        }
    }

    /// Credit only ever grows here, whatever the wire claims to hold (rule 6).
    fn return_credit(&mut self) {
        if let Some(wire) = &self.wire
            && self.unflushed > 0
            && self.is_sending()
        {
            let waiting = self.queued.len().saturating_add(wire.unflushed());
            let drained = self.unflushed.saturating_sub(waiting);
            self.unflushed -= drained;
            self.details.bytes_sent += drained as u64;
        }
    }

    /// Stops at the first bytes, so that a caller who takes them all never causes a copy.
    fn drive_receive(&mut self, cx: &mut Context<'_>) {
        for _ in 0..CALLS_PER_UPDATE {
            // Bytes that are here but not yet shown are change enough for this update.
            let wanted = self.unread.len() < self.unread.limit() && !self.unread.has_hidden();
            let wanted = wanted && self.is_receiving();
            let Some(wire) = self.wire.as_mut().filter(|_| wanted) else {
                return;
            };
            let before = self.unread.len();
            let result = wire.poll_receive(cx, &mut self.unread.inbox());
            self.details.bytes_received += (self.unread.len() - before) as u64;
            if self.input != Input::Open {
                self.unread.clear();
            }
            let Poll::Ready(result) = result else {
                return;
            };
            self.note_received(result);
        }
        cx.waker().wake_by_ref();
    }

    fn note_received(&mut self, result: Result<Received, Reset>) {
        match result {
            Ok(Received::Progress) => {}
            Ok(Received::End) => self.input = Input::Ended,
            Err(reset) => {
                self.input = Input::Failed;
                self.fail(reset);
            }
        }
    }

    /// Flushes, and then takes each step towards the end that has become due.
    fn try_ending(&mut self, cx: &mut Context<'_>) -> Result<(), SendFailure> {
        let (Some(wire), None) = (&mut self.wire, &self.reset) else {
            return Ok(());
        };
        let flushed = wire.poll_flush(cx);
        self.return_credit();
        match flushed {
            Poll::Ready(Err(SendFailure::Stopped)) => self.stop_sending(),
            Poll::Ready(Err(reset)) => return Err(reset),
            _ => {}
        }

        let drained = flushed.is_ready() && self.unflushed == 0;
        if let Some(wire) = &mut self.wire
            && self.output == SendState::Closing
            && drained
        {
            match wire.poll_end_send(cx) {
                Poll::Pending => {}
                Poll::Ready(Ok(())) => self.output = SendState::Closed,
                Poll::Ready(Err(SendFailure::Stopped)) => self.stop_sending(),
                Poll::Ready(Err(reset)) => return Err(reset),
            }
        }

        let has_sent_all = !self.is_sending();
        let Some(wire) = self.wire.as_mut().filter(|_| has_sent_all) else {
            return Ok(());
        };
        match self.input {
            Input::Unwanted => {
                if let Poll::Ready(result) = wire.poll_close(cx) {
                    self.input = Input::Declined;
                    return result;
                }
            }
            Input::Ended => {
                if wire.poll_finish(cx)?.is_ready() {
                    self.wire = None;
                }
            }
            Input::Open | Input::Declined | Input::Failed => {}
        }
        Ok(())
    }

    fn stop_sending(&mut self) {
        if self.is_sending() {
            self.output = SendState::Stopped;
            self.queued.clear();
        }
    }

    fn fail_send(&mut self, failure: SendFailure) {
        match failure {
            SendFailure::Stopped => self.stop_sending(),
            SendFailure::Reset(reset) => self.fail(reset),
        }
    }

    /// Applies a reset from the wire or the caller (rules 13 and 15).
    fn fail(&mut self, reset: Reset) {
        self.warn_if_lost(&reset);
        match reset.kind() {
            // The transport is dead already, but what it had received is still worth reading.
            ResetKind::Peer | ResetKind::Io | ResetKind::ConnectionLost => self.record(reset),
            ResetKind::Protocol | ResetKind::TimedOut => self.abort(reset),
            ResetKind::Local | ResetKind::Overflow => {
                // A second reset takes back no clean end that the caller has read up to.
                if self.reset.is_none() || self.unread.len() > 0 {
                    self.input = Input::Failed;
                }
                self.unread.clear();
                self.abort(reset);
            }
        }
    }

    fn abort(&mut self, reset: Reset) {
        if let (Some(mut wire), None) = (self.wire.take(), &self.reset) {
            wire.abort(&reset);
        }
        if self.is_receiving() {
            self.input = Input::Failed;
        }
        self.record(reset);
    }

    fn record(&mut self, reset: Reset) {
        self.reset.get_or_insert(reset);
        self.output = SendState::Reset;
        self.queued.clear();
    }
}

fn miscounted() -> Reset {
    Reset::new(ResetKind::Io, "the transport miscounted what it sent")
}

impl<W: Wire> Stream for Buffered<W> {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        self.update_with(cx, |stream, cx| {
            stream.drive_receive(cx);
            false
        })
    }

    fn poll_update_into(
        &mut self,
        cx: &mut Context<'_>,
        space: &mut [u8],
    ) -> Poll<Result<usize, Ended>> {
        let mut filled = 0;
        let update = self.update_with(cx, |stream, cx| {
            filled = stream.receive_into(cx, space);
            filled > 0
        });
        update.map_ok(|()| filled)
    }

    #[inline]
    fn status(&self) -> Status<'_> {
        Status {
            receive: self.receive_state(),
            send: self.output,
            read_capacity: self.unread.limit(),
            send_capacity: self.queued.limit(),
            unflushed: self.unflushed,
            reset: self.reset.as_ref(),
            finished: self.is_finished(),
        }
    }

    fn details(&self) -> &Details {
        &self.details
    }

    fn signals_half_close(&self) -> bool {
        self.signals_half_close
    }

    #[inline]
    fn read_buffer(&self) -> ReadBuffer<'_> {
        match (self.receive_state(), &self.reset) {
            (ReceiveState::Closed, _) => ReadBuffer::Closed,
            (ReceiveState::Reset, Some(reset)) => ReadBuffer::Reset(reset),
            _ => ReadBuffer::Open(self.unread.visible()),
        }
    }

    #[inline]
    fn consume(&mut self, wanted: usize) -> Result<(), ConsumeError> {
        let available = self.unread.visible_len();
        if wanted > available {
            return Err(ConsumeError { wanted, available });
        }
        if wanted > 0 {
            self.unread.consume(wanted);
            // With room in the buffer, the last update had left its waker with the wire.
            if available == self.unread.limit() {
                self.wake();
            }
        }
        Ok(())
    }

    #[inline]
    fn writable_bytes(&self) -> usize {
        match self.output {
            SendState::Open => self.queued.limit() - self.unflushed,
            _ => 0,
        }
    }

    #[inline]
    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        let (wanted, writable) = (data.len(), self.writable_bytes());
        if wanted > writable {
            self.status().check_send()?;
            return Err(SendError::NoRoom { wanted, writable });
        }
        if wanted > 0 {
            self.check_ticket()?;
            self.queue(data);
        }
        Ok(())
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
    ) -> Result<usize, SendError> {
        let total: usize = slices.iter().map(|slice| slice.len()).sum();
        if total > 0 {
            self.status().check_send()?;
            self.check_ticket()?;
        }
        let (mut taken, mut end) = (0, 0);
        for (index, slice) in slices.iter().enumerate() {
            let start = end;
            end += slice.len();
            if taken == start && taken < end && self.may_skip_queue(total - taken) {
                taken += self.send_slices_directly(cx, &slices[index..]);
            }
            if taken < end {
                let rest = &slice[taken - start..];
                let length = rest.len().min(self.writable_bytes());
                self.queue(&rest[..length]);
                taken += length;
            }
            if taken < end {
                break;
            }
        }
        Ok(taken)
    }

    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
    ) -> Result<usize, SendError> {
        let offered = header.len() + payload.len();
        if self.may_skip_queue(offered) {
            self.check_ticket()?;
            if self.is_worth_an_update(offered) {
                return Ok(0);
            }
            let taken = self.skip_queue(offered, |wire, credit| {
                Ok(wire.send_in_place(cx, header, payload, credit))
            });
            if taken > 0 {
                return Ok(taken);
            }
        }
        self.send_vectored(cx, &[header, payload])
    }

    fn send_last(&mut self, slices: &[&[u8]]) {
        if self.output == SendState::Open {
            for slice in slices {
                self.queued.push(slice);
                self.unflushed += slice.len();
            }
        }
        self.close_send();
    }

    fn set_mid_send(&mut self, is_waiting: bool) {
        if let Caller::Active | Caller::MidSend = self.caller {
            self.caller = if is_waiting {
                Caller::MidSend
            } else {
                Caller::Active
            };
        }
    }

    fn close_send(&mut self) {
        if self.output == SendState::Open {
            self.output = SendState::Closing;
            self.wake();
        }
    }

    fn begin_close(&mut self) {
        self.close_send();
        if let Caller::Active | Caller::MidSend = self.caller {
            self.caller = Caller::Closing;
            // The next update starts the timer.
            if let Some(ending) = &mut self.ending {
                ending.member.begin_closing();
                self.wake();
            }
        }
        if self.input == Input::Open || self.unread.len() > 0 {
            self.unread.clear();
            self.wake();
        }
        if self.input == Input::Open {
            self.input = Input::Unwanted;
        }
    }

    fn reset_with(&mut self, reason: Reset) {
        if !self.is_finished() {
            self.abort(reason);
            self.reset();
        }
    }

    fn reset(&mut self) {
        if !self.is_finished() {
            self.fail(Reset::local());
            self.report();
            self.wake();
        }
    }
}

impl<W: Wire> fmt::Debug for Buffered<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffered")
            .field("status", &self.status())
            .field("unread", &self.unread.visible_len())
            .finish_non_exhaustive()
    }
}
