//! All the channels of one connection: their events, their turns to send, and their closing.

use alloc::{
    collections::{BTreeSet, VecDeque},
    vec::Vec,
};
use core::{
    mem,
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{Framing, Instant, Limits, OpenError, Reset, ResetKind, WebRtcVersion};

use super::{
    ChannelEvent, ChannelId, DataChannels, Setup,
    agenda::Agenda,
    channel::{Channel, PeerAcks, Phase},
};
use crate::{
    hub::{Handle, Hub, Machine},
    substreams::Table,
};

/// How often an open is tried again before its substream is yielded reset.
pub(super) const OPEN_RETRIES: u8 = 8;
/// Events that one call handles before it lets other tasks run.
const EVENTS_PER_DRIVE: usize = 256;

pub(super) type Shared<C> = Hub<Multiplexer<C>, <C as DataChannels>::Clock>;

pub(super) struct Multiplexer<C: DataChannels> {
    /// A reset drops it, which closes the peer connection.
    transport: Option<C>,
    limits: Limits,
    framing: Framing,
    version: WebRtcVersion,
    peer_acks: PeerAcks,

    pub(super) table: Table<Channel>,
    agenda: Agenda,
    handshake: ChannelId,
    handshake_is_claimed: bool,
    /// The channels that have data to send, in turn.
    turns: VecDeque<ChannelId>,
    /// At least the unread bytes of all channels. They are counted only when it passes the limit.
    unread_at_most: usize,

    /// A handle has made work for [`drive`](Self::drive).
    has_work: bool,
}

impl<C: DataChannels> Multiplexer<C> {
    pub(super) fn new(transport: C, setup: &Setup) -> Self {
        let (handshake, limits, framing) = (setup.handshake, setup.limits, setup.framing);
        let mut table = Table::new(&limits, setup.began);
        table.insert(handshake.0, Channel::new(Phase::Opening, framing));
        Self {
            transport: Some(transport),
            version: setup.version,
            peer_acks: PeerAcks::Unknown,
            agenda: Agenda::default(),
            limits,
            framing,
            table,
            handshake,
            handshake_is_claimed: false,
            turns: VecDeque::new(),
            unread_at_most: 0,
            has_work: false,
        }
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// A substream's channel, for what gives the transport nothing to do.
    pub(super) fn channel(&mut self, id: ChannelId) -> &mut Channel {
        self.table
            .get_mut(id.0)
            .expect("a channel outlives its substream")
    }

    pub(super) fn unacknowledged(&mut self, id: ChannelId) -> Option<usize> {
        let in_flight = self.transport.as_ref()?.unacknowledged(id);
        self.channel(id).unacknowledged(in_flight)
    }

    /// Changes a substream's channel in a way that the transport may have to act on.
    pub(super) fn change<T>(&mut self, id: ChannelId, change: impl FnOnce(&mut Channel) -> T) -> T {
        let channel = self.channel(id);
        let had_turn = channel.outbox.has_data();
        let result = change(channel);
        if channel.outbox.has_data() && !had_turn {
            self.turns.push_back(id);
        }
        self.agenda.note(id);
        self.has_work = true;
        result
    }

    pub(super) fn open(&mut self, now: Instant) -> Result<(), OpenError> {
        self.table.request_open(now)?;
        let id = if mem::replace(&mut self.handshake_is_claimed, true) {
            self.open_channel(OPEN_RETRIES)
        } else {
            Some(self.handshake)
        };
        if let Some(id) = id {
            self.table.start_open(id.0);
        }
        self.has_work = true;
        Ok(self.table.check_reset()?)
    }

    /// Gives `None` only if the connection is reset.
    fn open_channel(&mut self, retries: u8) -> Option<ChannelId> {
        let id = self.transport.as_mut()?.open();
        if self.table.get(id.0).is_some() {
            let cause = "the backend used a channel's id twice";
            self.fail(Reset::new(ResetKind::Io, cause));
            return None;
        }
        let mut channel = Channel::new(Phase::Opening, self.framing);
        channel.open_retries = retries;
        self.table.insert(id.0, channel);
        Some(id)
    }

    /// When both sides close a channel at once, the peer's last SCTP reset can come after the
    /// stream's number is in use again. It then closes a new channel before that opens.
    fn retry_open(&mut self, closed: ChannelId) {
        if let Some(retries) = self.channel(closed).open_retries.checked_sub(1)
            && let Some(id) = self.open_channel(retries)
        {
            self.table.restart_open(closed.0, id.0);
            self.table.remove(closed.0);
        }
    }

    /// A channel that keeps closing before it opens is yielded, reset. But while no channel has opened,
    /// that is the dial failing, and the connection's reset will say why.
    fn finish_opens(&mut self) {
        while self.table.is_established()
            && let Some(id) = self.table.oldest_open()
            && self.channel(ChannelId(id)).phase != Phase::Opening
        {
            self.table.finish_open();
        }
    }

    /// Releases the channels that no substream will ever stand for.
    fn release_untaken(&mut self, now: Instant) {
        let is_claimed = mem::replace(&mut self.handshake_is_claimed, true);
        let handshake = (!is_claimed).then_some(self.handshake.0);
        for id in handshake.into_iter().chain(self.table.abandon_untaken()) {
            self.change(ChannelId(id), |channel| channel.release(now));
        }
    }

    pub(super) fn fail(&mut self, reset: Reset) {
        if self.transport.take().is_none() {
            return;
        }
        self.table.fail(reset, |_, channel, loss| {
            channel.fail(loss);
            channel.phase = Phase::Closed;
        });
        self.turns.clear();
        // Every channel is closed now, so none has time to linger.
        self.release_untaken(Instant::from_origin(Duration::ZERO));
        let spent = self
            .table
            .iter_mut()
            .filter(|(_, channel)| channel.is_spent());
        for id in spent.map(|(id, _)| id).collect::<Vec<_>>() {
            self.table.remove(id);
        }
    }

    fn handle(&mut self, event: ChannelEvent) {
        let id = match event {
            ChannelEvent::Failed(reset) => return self.fail(reset),
            ChannelEvent::Incoming(id) => return self.admit(id),
            ChannelEvent::Opened(id)
            | ChannelEvent::Message(id, _)
            | ChannelEvent::Drained(id, _)
            | ChannelEvent::SendFailed(id, _)
            | ChannelEvent::Broken(id, _)
            | ChannelEvent::Closed(id) => id,
        };
        let Some(channel) = self.table.get_mut(id.0) else {
            return;
        };
        self.agenda.note(id);
        let was_opening = channel.phase == Phase::Opening;
        match event {
            ChannelEvent::Opened(_) if was_opening => {
                channel.phase = Phase::Open;
                self.table.establish();
            }
            ChannelEvent::Message(_, message) => {
                channel.on_message(&message);
                self.unread_at_most = self.unread_at_most.saturating_add(message.len());
                self.limit_unread();
            }
            ChannelEvent::Drained(_, bytes) => channel.outbox.drained(bytes),
            ChannelEvent::SendFailed(_, reset) => channel.on_send_failed(reset),
            ChannelEvent::Closed(_) => channel.on_closed(id == self.handshake),
            ChannelEvent::Broken(_, reset) => channel.on_broken(reset),
            _ => return,
        }
        if !was_opening {
            self.table.mark_changed(Handle::Substream(id.0));
        } else if let Some(channel) = self.table.get(id.0)
            && channel.phase == Phase::Closed
            && channel.unread() == 0
        {
            self.retry_open(id);
        }
    }

    fn admit(&mut self, id: ChannelId) {
        if let Some(transport) = &mut self.transport
            && self.table.get(id.0).is_none()
        {
            self.table.establish();
            let accept = || (id.0, Channel::new(Phase::Open, self.framing));
            if self.table.admit(accept) {
                self.table.announce(id.0);
            } else {
                transport.close(id);
            }
        }
    }

    /// Data channels cannot slow the peer, so the one that holds the most gives way (rule 17).
    fn limit_unread(&mut self) {
        while self.unread_at_most > self.limits.inbound_queue() {
            let held = self.table.iter_mut().map(|(_, channel)| channel.held());
            self.unread_at_most = held.sum();
            if self.unread_at_most > self.limits.inbound_queue()
                && let Some((id, fullest)) = self
                    .table
                    .iter_mut()
                    .max_by_key(|(_, channel)| channel.held())
            {
                let cause = "the connection's inbound queue is full of unread bytes";
                fullest.abort(Reset::new(ResetKind::Overflow, cause));
                self.agenda.note(ChannelId(id));
                self.table.mark_changed(Handle::Substream(id));
            }
        }
    }

    fn send_flags(&mut self, due: &BTreeSet<ChannelId>, now: Instant) -> bool {
        let mut sent = false;
        for &id in due {
            if let Some(transport) = &mut self.transport
                && let Some(channel) = self.table.get_mut(id.0)
                && channel.phase == Phase::Open
            {
                channel.pass_time(now, self.limits.connect_timeout(), &mut self.peer_acks);
                let sent_any = channel
                    .outbox
                    .send_flags(|flag| transport.try_send(id, flag));
                if channel.outbox.has_flags() {
                    self.agenda.note(id);
                }
                if sent_any {
                    self.table.mark_changed(Handle::Substream(id.0));
                    sent = true;
                }
            }
        }
        sent
    }

    /// Stops at the first refusal, or small messages would starve large ones.
    fn send_data(&mut self) -> bool {
        let mut sent = false;
        while let Some(transport) = &mut self.transport
            && let Some(&id) = self.turns.front()
        {
            if let Some(channel) = self.table.get_mut(id.0)
                && channel.phase == Phase::Open
                && channel.outbox.has_data()
            {
                if !channel
                    .outbox
                    .send_data(|message| transport.try_send(id, message))
                {
                    break;
                }
                if channel.outbox.has_data() {
                    self.turns.push_back(id);
                }
                self.table.mark_changed(Handle::Substream(id.0));
                sent = true;
            }
            self.turns.pop_front();
        }
        sent
    }

    fn close_channels(&mut self, due: &BTreeSet<ChannelId>, now: Instant) -> bool {
        let mut closed = false;
        for &id in due {
            let Some(channel) = self.table.get_mut(id.0) else {
                continue;
            };
            // The handshake channel only falls silent. Closed, it would free stream 0 for the next
            // open, after which rust-libp2p's listener accepts no channel at all.
            let stays_open = id == self.handshake;
            let mut is_closing = false;
            if let Some(transport) = &mut self.transport
                && channel.should_close(now, stays_open, transport.unacknowledged(id))
            {
                if !stays_open {
                    transport.close(id);
                }
                channel.phase = Phase::Closed;
                is_closing = true;
            }
            self.agenda.schedule(id, channel.deadline());
            if channel.is_spent() {
                self.table.remove(id.0);
            }
            if is_closing {
                self.table.mark_changed(Handle::Substream(id.0));
                closed = true;
            }
        }
        closed
    }

    fn timed_out(&self) -> Reset {
        let cause = if self.table.is_established() {
            "the peer did not open a substream"
        } else if self.version == WebRtcVersion::V2 {
            "the peer did not answer the dial: it may know only version 1 of the handshake, \
             which some browsers forbid, and this was version 2"
        } else {
            "the peer did not answer the dial"
        };
        Reset::new(ResetKind::TimedOut, cause)
    }
}

impl<C: DataChannels> Machine for Multiplexer<C> {
    /// It calls `poll_event` until that is pending, then `try_send` for the flags, `try_send` for
    /// the data, and `close` for the channels that have ended. If it made any of these three calls
    /// it begins again, because they may have caused events.
    fn drive(&mut self, cx: &mut Context<'_>, now: Instant) -> Option<Instant> {
        let mut budget = EVENTS_PER_DRIVE;
        loop {
            while budget > 0
                && let Some(transport) = &mut self.transport
                && let Poll::Ready(event) = transport.poll_event(cx)
            {
                budget -= 1;
                self.handle(event);
            }
            self.finish_opens();
            let due = self.agenda.take_due(now);
            let called =
                self.send_flags(&due, now) | self.send_data() | self.close_channels(&due, now);
            if budget == 0 {
                cx.waker().wake_by_ref();
            }
            if budget == 0 || !called {
                break;
            }
        }
        if self.table.is_overdue(now) {
            self.fail(self.timed_out());
        }
        self.has_work = false;
        self.transport.as_ref()?;
        let deadlines = [self.agenda.next_deadline(), self.table.deadline()];
        deadlines.into_iter().flatten().min()
    }

    fn has_work(&self) -> bool {
        self.has_work
    }

    fn take_changed(&mut self) -> Vec<Handle> {
        self.table.take_changed()
    }

    fn release(&mut self, handle: Handle, now: Instant) {
        match handle {
            Handle::Connection => self.release_untaken(now),
            Handle::Substream(id) => self.change(ChannelId(id), |channel| channel.release(now)),
        }
    }
}
