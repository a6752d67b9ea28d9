//! One data channel's life as a substream: its two ends and its clean-up. What its messages mean
//! is up to one of two protocols.

mod framed;
mod unframed;

use core::{task::Poll, time::Duration};

use platform_core::{
    Framing, Instant, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure},
};

use super::{
    frame::{Flag, Splitter},
    outbox::Outbox,
    queue::ByteQueue,
};
use crate::substreams::Entry;

/// The longest that a drained FIN waits for its FIN_ACK. Some implementations never send one.
pub(super) const FIN_ACK_TIMEOUT: Duration = Duration::from_secs(10);
/// How long our FIN_ACK waits for our FIN, while the peer may be one that cannot read it. js-libp2p
/// waits 5 s for it, and litep2p 10.
pub(super) const FIN_ACK_HOLD: Duration = Duration::from_secs(3);
/// How long a channel may take to close in order, once its substream has stopped lingering.
pub(super) const LINGER: Duration = Duration::from_secs(30);

/// What the transport can still do with the data channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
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

/// Whether the peer knows FIN_ACK. rust-libp2p does not: one that comes before the end of a reply
/// fails its read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PeerAcks {
    Unknown,
    Yes,
    /// It has sent none, and has let a FIN pass its deadline.
    No,
}

/// Our answer to the peer's FIN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FinAck {
    NotOwed,
    Owed,
    /// It follows our FIN, or leaves at this time if there is one.
    Held(Option<Instant>),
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
    /// No more is owed, though the peer has not said that it has everything.
    Ended,
    /// The peer has answered our FIN, so it has every byte.
    Acknowledged,
}

/// Who has a use for the channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    /// A substream, or the connection until it yields one.
    Handle,
    /// Nobody. The channel is closed in order, or by force at this time.
    Gone(Instant),
}

/// Who writes and reads the frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Protocol {
    /// This module, which gives the substream a half-close and a reset.
    Framed,
    /// The caller. All that can be signalled is that the channel is closed.
    Unframed,
}

#[derive(Debug)]
pub(super) struct Channel {
    protocol: Protocol,
    pub(super) phase: Phase,
    /// How often another channel may be tried, if this one closes before it opens.
    pub(super) open_retries: u8,
    owner: Owner,
    reset: Option<Reset>,
    /// Unlike `reset`, it lets input go on.
    send_failure: Option<Reset>,
    receiving: Receiving,
    sending: Sending,
    fin_ack: FinAck,
    has_seen_fin_ack: bool,
    /// Finds the peer's frames, or on an unframed channel the caller's.
    splitter: Splitter,
    unread: ByteQueue,
    pub(super) outbox: Outbox,
}

impl Channel {
    pub(super) fn new(phase: Phase, framing: Framing) -> Self {
        Self {
            protocol: if framing == Framing::Unframed {
                Protocol::Unframed
            } else {
                Protocol::Framed
            },
            phase,
            open_retries: 0,
            owner: Owner::Handle,
            reset: None,
            send_failure: None,
            receiving: Receiving::Open,
            sending: Sending::Open,
            fin_ack: FinAck::NotOwed,
            has_seen_fin_ack: false,
            splitter: Splitter::default(),
            unread: ByteQueue::default(),
            outbox: Outbox::default(),
        }
    }

    pub(super) fn unread(&self) -> usize {
        self.unread.len()
    }

    /// The unread bytes, and the start of the peer's next frame.
    pub(super) fn held(&self) -> usize {
        match self.protocol {
            Protocol::Framed => self.unread() + self.splitter.held(),
            Protocol::Unframed => self.unread(),
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.phase == Phase::Closed && self.owner != Owner::Handle
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match (self.phase, self.sending, self.owner) {
            (Phase::Closed, ..) => None,
            (Phase::Open, Sending::Open, _) if let FinAck::Held(time) = self.fin_ack => time,
            (_, Sending::Unacknowledged(first), Owner::Gone(second)) => Some(first.min(second)),
            (_, Sending::Unacknowledged(time), _) | (_, _, Owner::Gone(time)) => Some(time),
            _ => None,
        }
    }

    /// Moves on both waits for a FIN_ACK: ours for the peer's, which starts once FIN has drained,
    /// and the peer's for ours.
    ///
    /// Our wait is over well before `close_timeout`, or no close to a peer that sends no FIN_ACK could
    /// succeed.
    pub(super) fn pass_time(&mut self, now: Instant, close_timeout: Duration, acks: &mut PeerAcks) {
        if self.has_seen_fin_ack {
            *acks = PeerAcks::Yes;
        }
        match self.sending {
            Sending::Ending if self.outbox.is_drained() => {
                let wait = FIN_ACK_TIMEOUT.min(close_timeout / 2);
                self.sending = Sending::Unacknowledged(now + wait);
            }
            Sending::Unacknowledged(deadline) if deadline <= now => {
                self.sending = Sending::Ended;
                if *acks == PeerAcks::Unknown {
                    *acks = PeerAcks::No;
                }
            }
            _ => {}
        }
        let until = match self.fin_ack {
            FinAck::NotOwed => return,
            FinAck::Owed => (*acks == PeerAcks::Unknown).then(|| now + FIN_ACK_HOLD),
            FinAck::Held(until) => until,
        };
        self.fin_ack = FinAck::Held(until);
        let is_late = until.is_some_and(|time| time <= now);
        if *acks == PeerAcks::Yes || self.sending != Sending::Open || is_late {
            self.fin_ack = FinAck::NotOwed;
            self.outbox.push_flag(Flag::FinAck);
        }
    }

    /// The bytes that may have yet to reach the peer, given those that the transport has `in_flight`.
    pub(super) fn unacknowledged(&self, in_flight: Option<usize>) -> Option<usize> {
        match self.sending {
            Sending::Stopped | Sending::Acknowledged => Some(0),
            _ => Some(in_flight? + self.outbox.undrained()),
        }
    }

    fn has_ended_sending(&self) -> bool {
        matches!(self.sending, Sending::Ended | Sending::Acknowledged)
    }

    /// Whether the channel is to be closed now, or if it `stays_open` to be given up.
    pub(super) fn should_close(
        &self,
        now: Instant,
        stays_open: bool,
        in_flight: Option<usize>,
    ) -> bool {
        let input_is_over = self.receiving == Receiving::Ended || self.owner != Owner::Handle;
        let in_order = (self.sending == Sending::Stopped || self.has_ended_sending())
            && input_is_over
            && self.outbox.is_drained()
            && self.unacknowledged(in_flight).unwrap_or(0) == 0;
        match (self.phase, self.owner) {
            (Phase::Closed, _) => false,
            (_, Owner::Gone(deadline)) if deadline <= now => true,
            (Phase::Opening, _) => false,
            (Phase::ReceiveOnly, _) => input_is_over || self.reset.is_some(),
            // A RESET_STREAM that found no room is waited for only if no close will say the same.
            (Phase::Open, _) if stays_open && self.outbox.has_flag(Flag::ResetStream) => false,
            (Phase::Open, _) => in_order || self.reset.is_some(),
        }
    }

    pub(super) fn on_message(&mut self, message: &[u8]) {
        if self.phase == Phase::Closed || self.reset.is_some() {
            return;
        }
        match self.protocol {
            Protocol::Framed => self.read_frames(message),
            Protocol::Unframed => self.keep(message),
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
        self.protocol == Protocol::Framed
            && self.has_ended_sending()
            && self.receiving == Receiving::Ended
    }

    fn stop_sending(&mut self) {
        self.sending = Sending::Stopped;
        self.outbox.discard_data();
    }

    fn end_both_ways(&mut self) {
        self.receiving = Receiving::Ended;
        if !self.has_sent_fin() || self.protocol == Protocol::Unframed {
            self.stop_sending();
        }
    }

    /// The peer has closed the channel. litep2p ends the handshake's so, with no FIN, and Noise can
    /// tell for itself whether that cut it off.
    pub(super) fn on_closed(&mut self, is_handshake: bool) {
        match (self.phase, self.protocol) {
            (Phase::Closed, _) => {}
            (Phase::Opening, _) => self.fail(peer_reset("the channel closed before it opened")),
            _ if self.reset.is_some() => {}
            (_, Protocol::Framed) if is_handshake && self.splitter.held() == 0 => {
                self.end_both_ways()
            }
            (_, Protocol::Framed) => self.require_both_fins(),
            (_, Protocol::Unframed) => self.end_both_ways(),
        }
        self.phase = Phase::Closed;
    }

    pub(super) fn on_send_failed(&mut self, reset: Reset) {
        if self.phase != Phase::Open {
            return;
        }
        self.phase = Phase::ReceiveOnly;
        if self.reset.is_none() && !self.has_exchanged_ends() {
            self.send_failure = Some(reset);
            self.stop_sending();
        }
    }

    pub(super) fn on_broken(&mut self, reset: Reset) {
        if self.phase != Phase::Closed && !self.has_exchanged_ends() {
            self.fail(reset);
        }
        self.phase = Phase::Closed;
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
            self.fin_ack = FinAck::NotOwed;
        }
    }

    /// Resets the substream from this side. The peer is told at most once (rule 15).
    pub(super) fn abort(&mut self, reset: Reset) {
        let must_tell_peer = self.reset.is_none() && self.phase == Phase::Open;
        self.fail(reset);
        if must_tell_peer && self.protocol == Protocol::Framed {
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
        match self.protocol {
            Protocol::Framed => Ok(self.send_in_a_frame(data)),
            Protocol::Unframed => self.send_callers_frames(data),
        }
    }

    pub(super) fn end_send(&mut self) {
        if self.sending == Sending::Open && self.reset.is_none() {
            match self.protocol {
                Protocol::Framed => self.send_fin(),
                Protocol::Unframed => self.send_cut_off_frame(),
            }
        }
    }

    pub(super) fn has_unsent_fin(&self) -> bool {
        self.outbox.has_flag(Flag::Fin)
    }

    /// The caller wants neither direction any more. A framed peer's end is awaited, and an
    /// unframed channel can only be closed.
    pub(super) fn close(&mut self) {
        if self.protocol == Protocol::Unframed
            && self.sending == Sending::Open
            && self.reset.is_none()
        {
            self.end_send();
            self.sending = Sending::Ended;
            self.receiving = Receiving::Ended;
        }
    }

    /// Nobody will use the channel again. A dropped substream has ended its side by now, so one that is
    /// still open was never taken, and is refused.
    pub(super) fn release(&mut self, now: Instant) {
        if self.protocol == Protocol::Framed && self.sending == Sending::Open {
            self.abort(Reset::local());
        }
        self.close();
        self.open_retries = 0;
        self.owner = Owner::Gone(now + LINGER);
        self.unread = ByteQueue::default();
        if self.protocol == Protocol::Framed {
            self.decline_input();
        }
    }
}

impl Entry for Channel {
    /// Nothing can reset it then but an overflow.
    fn is_finished(&self) -> bool {
        self.phase == Phase::Closed && self.reset.is_none() && self.send_failure.is_none()
    }
}

fn protocol_error(cause: &'static str) -> Reset {
    Reset::new(ResetKind::Protocol, cause)
}

fn peer_reset(cause: &'static str) -> Reset {
    Reset::new(ResetKind::Peer, cause)
}
