//! One data channel's life as a substream: its frames, its two ends and its clean-up.

use core::{task::Poll, time::Duration};

use super::{
    frame::{self, Flag, Frame, FrameError, MAX_PAYLOAD, Splitter},
    outbox::Outbox,
    queue::ByteQueue,
};
use crate::{
    Framing, Instant, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure},
};

/// How long a drained FIN waits for its FIN_ACK. Some implementations never send one.
pub(super) const FIN_ACK_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a dropped substream may take to close in order.
pub(super) const LINGER: Duration = Duration::from_secs(30);

/// The data channel itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Opening,
    Open,
    /// Sending has failed, and messages may still arrive.
    ReceiveOnly,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Receiving {
    Open,
    /// The peer's clean end has arrived.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sending {
    Open,
    /// The peer takes no more, so no FIN is owed.
    Stopped,
    /// FIN is in the outbox, or undrained.
    Ending,
    /// FIN has drained, and its acknowledgement is awaited until then.
    Unacknowledged(Instant),
    Ended,
}

/// Who has a use for the channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    /// A substream, or the connection until it yields one.
    Handle,
    /// Nobody. The channel is closed in order, or by force at this time.
    Gone(Instant),
}

#[derive(Debug)]
pub(super) struct Channel {
    framed: bool,
    pub(super) link: Link,
    owner: Owner,
    reset: Option<Reset>,
    /// Unlike `reset`, it lets input go on.
    send_failure: Option<Reset>,
    receiving: Receiving,
    sending: Sending,
    /// Finds the peer's frames, or on an unframed channel the caller's.
    splitter: Splitter,
    unread: ByteQueue,
    pub(super) outbox: Outbox,
}

impl Channel {
    pub(super) fn new(link: Link, framing: Framing) -> Self {
        Self {
            framed: framing == Framing::Libp2p,
            link,
            owner: Owner::Handle,
            reset: None,
            send_failure: None,
            receiving: Receiving::Open,
            sending: Sending::Open,
            splitter: Splitter::default(),
            unread: ByteQueue::default(),
            outbox: Outbox::default(),
        }
    }

    pub(super) fn unread(&self) -> usize {
        self.unread.len()
    }

    /// Whether it ended in order, so that nothing can reset it but an overflow.
    pub(super) fn is_finished(&self) -> bool {
        self.link == Link::Closed && self.reset.is_none() && self.send_failure.is_none()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.link == Link::Closed && self.owner != Owner::Handle
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match (self.link, self.sending, self.owner) {
            (Link::Closed, ..) => None,
            (_, Sending::Unacknowledged(first), Owner::Gone(second)) => Some(first.min(second)),
            (_, Sending::Unacknowledged(time), _) | (_, _, Owner::Gone(time)) => Some(time),
            _ => None,
        }
    }

    /// Lets time pass, and says whether the link is to be closed now, or if it `stays_open`
    /// to be given up.
    pub(super) fn is_due_to_close(&mut self, now: Instant, stays_open: bool) -> bool {
        match self.sending {
            Sending::Ending if self.outbox.is_drained() => {
                self.sending = Sending::Unacknowledged(now + FIN_ACK_TIMEOUT);
            }
            Sending::Unacknowledged(deadline) if deadline <= now => self.sending = Sending::Ended,
            _ => {}
        }
        let input_is_over = self.receiving == Receiving::Ended || self.owner != Owner::Handle;
        let in_order = matches!(self.sending, Sending::Stopped | Sending::Ended)
            && input_is_over
            && self.outbox.is_drained();
        match (self.link, self.owner) {
            (Link::Closed, _) => false,
            (_, Owner::Gone(deadline)) if deadline <= now => true,
            (Link::Opening, _) => false,
            (Link::ReceiveOnly, _) => input_is_over || self.reset.is_some(),
            // A RESET_STREAM that found no room is waited for only if no close will say the same.
            (Link::Open, _) if stays_open && self.outbox.has_flag(Flag::ResetStream) => false,
            (Link::Open, _) => in_order || self.reset.is_some(),
        }
    }

    pub(super) fn on_message(&mut self, mut message: &[u8]) {
        if self.link == Link::Closed || self.reset.is_some() {
            return;
        }
        if !self.framed {
            return self.keep(message);
        }
        let mut splitter = core::mem::take(&mut self.splitter);
        while self.reset.is_none() {
            let next = splitter.next(&mut message, |bytes| {
                frame::decode(bytes).map(|frame| self.on_frame(frame))
            });
            match next {
                Ok(None) => return self.splitter = splitter,
                Ok(Some(Ok(()))) => {}
                Ok(Some(Err(error))) | Err(error) => self.abort(protocol_error(match error {
                    FrameError::TooLarge => "the peer sent a frame above 16384 bytes",
                    FrameError::Malformed => "the peer sent a malformed frame",
                })),
            }
        }
    }

    fn on_frame(&mut self, frame: Frame<'_>) {
        if self.receiving == Receiving::Ended && !frame.payload.is_empty() {
            return self.abort(protocol_error("the peer sent data after its FIN"));
        }
        self.keep(frame.payload);
        match (frame.flag, self.sending) {
            (Some(Flag::Fin), _) if self.receiving == Receiving::Open => {
                self.receiving = Receiving::Ended;
                self.outbox.push_flag(Flag::FinAck);
            }
            (Some(Flag::FinAck), _) if self.has_sent_fin() => self.sending = Sending::Ended,
            (Some(Flag::StopSending), Sending::Open) => self.stop_sending(),
            (Some(Flag::ResetStream), _) if self.has_exchanged_ends() => {}
            (Some(Flag::ResetStream), _) => self.fail(peer_reset("it sent RESET_STREAM")),
            _ => {}
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.owner == Owner::Handle && self.receiving == Receiving::Open {
            self.unread.push(bytes);
        }
    }

    fn has_sent_fin(&self) -> bool {
        !matches!(self.sending, Sending::Open | Sending::Stopped) && !self.has_unsent_fin()
    }

    /// If so, there is nothing left to reset.
    fn has_exchanged_ends(&self) -> bool {
        self.framed && self.sending == Sending::Ended && self.receiving == Receiving::Ended
    }

    fn stop_sending(&mut self) {
        self.sending = Sending::Stopped;
        self.outbox.discard_data();
    }

    /// The peer has closed the link.
    pub(super) fn on_closed(&mut self) {
        let sending_is_over = self.sending == Sending::Stopped || self.has_sent_fin();
        match self.link {
            Link::Closed => {}
            Link::Opening => self.fail(peer_reset("the channel closed before it opened")),
            _ if self.reset.is_some() => {}
            _ if !self.framed => {
                self.receiving = Receiving::Ended;
                self.stop_sending();
            }
            _ if self.receiving == Receiving::Open => {
                self.fail(peer_reset("it closed the channel without a FIN"));
            }
            _ if !sending_is_over => {
                self.fail(peer_reset("it closed the channel before our FIN"));
            }
            _ => {}
        }
        self.link = Link::Closed;
    }

    pub(super) fn on_send_failed(&mut self, reset: Reset) {
        if self.link != Link::Open {
            return;
        }
        self.link = Link::ReceiveOnly;
        if self.reset.is_none() && !self.has_exchanged_ends() {
            self.send_failure = Some(reset);
            self.stop_sending();
        }
    }

    pub(super) fn on_broken(&mut self, reset: Reset) {
        if self.link != Link::Closed && !self.has_exchanged_ends() {
            self.fail(reset);
        }
        self.link = Link::Closed;
    }

    /// Records a reset that the peer need not be told of. What has arrived stays readable, unless
    /// this side gave up on it (rule 13).
    pub(super) fn fail(&mut self, reset: Reset) {
        let discards = matches!(reset.kind(), ResetKind::Local | ResetKind::Overflow);
        if discards && self.unread() > 0 {
            self.unread = ByteQueue::default();
            // The clean end is behind a hole now.
            self.receiving = Receiving::Open;
        }
        if self.reset.is_none() {
            self.reset = Some(reset);
            self.splitter = Splitter::default();
            self.outbox.discard_data();
            self.outbox.discard_flags();
        }
    }

    /// Resets the substream from this side. The peer is told at most once (rule 15).
    pub(super) fn abort(&mut self, reset: Reset) {
        let is_news = self.reset.is_none() && self.framed && self.link == Link::Open;
        self.fail(reset);
        if is_news {
            self.outbox.push_flag(Flag::ResetStream);
        }
    }

    pub(super) fn receive(&mut self, inbox: &mut Inbox<'_>) -> Poll<Result<Received, Reset>> {
        if self.unread() > 0 {
            while let taken @ 1.. = inbox.copy_from(self.unread.front()) {
                self.unread.advance(taken);
            }
            return Poll::Ready(Ok(Received::Progress));
        }
        match (self.receiving, &self.reset) {
            (Receiving::Ended, _) => Poll::Ready(Ok(Received::End)),
            (Receiving::Open, Some(reset)) => Poll::Ready(Err(reset.clone())),
            (Receiving::Open, None) => Poll::Pending,
        }
    }

    pub(super) fn check_reset(&self) -> Result<(), Reset> {
        let first = self.send_failure.as_ref().or(self.reset.as_ref());
        first.cloned().map_or(Ok(()), Err)
    }

    pub(super) fn check_send(&self) -> Result<(), SendFailure> {
        self.check_reset()?;
        match self.sending {
            Sending::Stopped => Err(SendFailure::Stopped),
            _ => Ok(()),
        }
    }

    /// Takes up to one frame's worth of `data`, and says how much that was.
    pub(super) fn send(&mut self, data: &[u8]) -> Result<usize, SendFailure> {
        self.check_send()?;
        if self.framed {
            let payload = &data[..data.len().min(MAX_PAYLOAD)];
            self.outbox.push_data(frame::encode(payload), payload.len());
            return Ok(payload.len());
        }
        // The start of a frame holds no credit, or a frame above the send buffer could never end.
        let mut rest = data;
        let next = self.splitter.next(&mut rest, <[u8]>::to_vec);
        let taken = data.len() - rest.len();
        match next {
            Ok(Some(frame)) => self.outbox.push_data(frame, taken),
            Ok(None) => {}
            Err(_) => self.abort(protocol_error("the caller sent a frame above 16384 bytes")),
        }
        self.check_send().map(|()| taken)
    }

    pub(super) fn end_send(&mut self) {
        if self.sending == Sending::Open && self.reset.is_none() {
            if self.framed {
                self.sending = Sending::Ending;
                self.outbox.push_flag(Flag::Fin);
            } else {
                let cut_off = self.splitter.take_partial();
                if !cut_off.is_empty() {
                    self.outbox.push_data(cut_off, 0);
                }
            }
        }
    }

    pub(super) fn has_unsent_fin(&self) -> bool {
        self.outbox.has_flag(Flag::Fin)
    }

    /// The caller wants neither direction any more. A framed peer's end is awaited, and an
    /// unframed channel can only be closed.
    pub(super) fn close(&mut self) {
        if !self.framed && self.sending == Sending::Open && self.reset.is_none() {
            self.end_send();
            self.sending = Sending::Ended;
            self.receiving = Receiving::Ended;
        }
    }

    /// The substream is dropped while its sending side is unfinished (rule 14).
    pub(super) fn abandon(&mut self, mut unsent: &[u8]) {
        if !self.framed {
            while !unsent.is_empty()
                && let Ok(taken) = self.send(unsent)
            {
                unsent = &unsent[taken..];
            }
        } else if self.sending == Sending::Open {
            self.abort(Reset::local());
        }
    }

    /// Nobody will use the channel again.
    pub(super) fn release(&mut self, now: Instant) {
        self.abandon(&[]);
        self.close();
        self.owner = Owner::Gone(now + LINGER);
        self.unread = ByteQueue::default();
        if self.framed && self.receiving == Receiving::Open && self.reset.is_none() {
            self.outbox.push_flag(Flag::StopSending);
        }
    }
}

fn protocol_error(cause: &'static str) -> Reset {
    Reset::new(ResetKind::Protocol, cause)
}

fn peer_reset(cause: &'static str) -> Reset {
    Reset::new(ResetKind::Peer, cause)
}
