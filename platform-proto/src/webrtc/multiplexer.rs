//! All the channels of one connection: opening, accepting, taking turns and failing together.

use alloc::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    string::ToString,
    vec::Vec,
};
use core::{
    mem,
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{
    Direction, Framing, Instant, Limits, OpenError, Reset, ResetKind, WebRtcVersion,
};

use super::{
    ChannelEvent, ChannelId, DataChannels, Setup,
    agenda::Agenda,
    channel::{Channel, PeerAcks, Phase},
};
use crate::hub::{Handle, Hub, Machine};

/// With this many channels, no more is opened or accepted. It is well below SCTP's 32,768 for each side.
pub(super) const MAX_CHANNELS: usize = 8192;
/// How often an open is tried again before its substream is yielded reset.
pub(super) const OPEN_RETRIES: u8 = 8;
/// Events that one call handles before it lets other tasks run.
const EVENTS_PER_DRIVE: usize = 256;

/// A call of `open_substream` whose substream has not been yielded.
struct Open {
    id: ChannelId,
    deadline: Instant,
    retries: u8,
}

pub(super) type Shared<C> = Hub<Multiplexer<C>, <C as DataChannels>::Clock>;

pub(super) struct Multiplexer<C: DataChannels> {
    /// A reset takes the transport's place, which closes it.
    transport: Result<C, Reset>,
    limits: Limits,
    framing: Framing,
    version: WebRtcVersion,
    peer_acks: PeerAcks,
    /// When the dial fails, until any channel has opened.
    dial_deadline: Option<Instant>,

    channels: BTreeMap<ChannelId, Channel>,
    agenda: Agenda,
    handshake: ChannelId,
    handshake_is_claimed: bool,
    outbound: VecDeque<Open>,
    /// The backlog, which is `None` once nobody can accept.
    inbound: Option<VecDeque<ChannelId>>,
    /// The channels that have data to send, in turn.
    turns: VecDeque<ChannelId>,
    /// At least the unread bytes of all channels. They are counted only when it passes the limit.
    unread_at_most: usize,

    /// A handle has made work for [`drive`](Self::drive).
    has_work: bool,
    /// The handles that have something new to see.
    news: Vec<Handle>,
}

impl<C: DataChannels> Multiplexer<C> {
    pub(super) fn new(transport: C, setup: &Setup) -> Self {
        let (handshake, limits, framing) = (setup.handshake, setup.limits, setup.framing);
        let mut channels = BTreeMap::new();
        channels.insert(handshake, Channel::new(Phase::Opening, framing));
        Self {
            transport: Ok(transport),
            version: setup.version,
            peer_acks: PeerAcks::Unknown,
            agenda: Agenda::default(),
            dial_deadline: Some(setup.began + limits.connect_timeout()),
            limits,
            framing,
            channels,
            handshake,
            handshake_is_claimed: false,
            outbound: VecDeque::new(),
            inbound: Some(VecDeque::new()),
            turns: VecDeque::new(),
            unread_at_most: 0,
            has_work: false,
            news: Vec::new(),
        }
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.limits
    }

    #[cfg(test)]
    pub(super) fn channel_count(&self) -> usize {
        self.channels.len()
    }

    /// A substream's channel, for what gives the transport nothing to do.
    pub(super) fn channel(&mut self, id: ChannelId) -> &mut Channel {
        self.channels
            .get_mut(&id)
            .expect("a channel outlives its substream")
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
        self.transport.as_ref().map_err(Reset::clone)?;
        if self.channels.len() >= MAX_CHANNELS {
            return Err(OpenError::TooMany);
        }
        let (id, retries) = match mem::replace(&mut self.handshake_is_claimed, true) {
            false => (self.handshake, 0),
            true => (self.open_channel()?, OPEN_RETRIES),
        };
        let deadline = now + self.limits.connect_timeout();
        self.outbound.push_back(Open {
            id,
            deadline,
            retries,
        });
        self.has_work = true;
        self.news.push(Handle::Connection);
        Ok(())
    }

    fn open_channel(&mut self) -> Result<ChannelId, Reset> {
        let id = self
            .transport
            .as_mut()
            .map_err(|reset| reset.clone())?
            .open();
        if self.channels.contains_key(&id) {
            let reset = Reset::new(ResetKind::Io, "the backend used a channel's id twice");
            self.fail(reset.clone());
            return Err(reset);
        }
        self.channels
            .insert(id, Channel::new(Phase::Opening, self.framing));
        Ok(id)
    }

    /// When both sides close a channel at once, the peer's last SCTP reset can come after the
    /// stream's number is in use again. It then closes a new channel before that opens.
    fn retry_open(&mut self, closed: ChannelId) {
        let may_retry = |open: &Open| open.id == closed && open.retries > 0;
        if let Some(place) = self.outbound.iter().position(may_retry)
            && let Ok(id) = self.open_channel()
        {
            self.channels.remove(&closed);
            self.outbound[place].id = id;
            self.outbound[place].retries -= 1;
        }
    }

    /// Outbound substreams come in the order of their opens, so the first is the handshake's.
    pub(super) fn next_substream(&mut self) -> Poll<Result<(ChannelId, Direction), Reset>> {
        self.transport.as_ref().map_err(Reset::clone)?;
        if let Some(&Open { id, .. }) = self.outbound.front()
            && self.is_answered(id)
        {
            self.outbound.pop_front();
            return Poll::Ready(Ok((id, Direction::Outbound)));
        }
        match self.inbound.as_mut().and_then(VecDeque::pop_front) {
            Some(id) => Poll::Ready(Ok((id, Direction::Inbound))),
            None => Poll::Pending,
        }
    }

    /// A channel that keeps closing before it opens is yielded, reset. But while no channel has opened,
    /// that is the dial failing, and the connection's reset will say why.
    fn is_answered(&self, id: ChannelId) -> bool {
        let phase = self.channels.get(&id).map(|channel| channel.phase);
        phase != Some(Phase::Opening) && self.dial_deadline.is_none()
    }

    fn give_up(&mut self, handle: Handle, now: Instant) {
        let mut ids = Vec::new();
        match handle {
            Handle::Substream(id) => ids.push(ChannelId(id)),
            Handle::Connection => {
                if !mem::replace(&mut self.handshake_is_claimed, true) {
                    ids.push(self.handshake);
                }
                ids.extend(self.outbound.drain(..).map(|open| open.id));
                ids.extend(self.inbound.take().into_iter().flatten());
            }
        }
        for id in ids {
            self.change(id, |channel| channel.release(now));
        }
    }

    pub(super) fn fail(&mut self, reset: Reset) {
        if self.transport.is_err() {
            return;
        }
        let lost = match reset.kind() {
            ResetKind::Local | ResetKind::ConnectionLost => reset.clone(),
            _ => Reset::new(ResetKind::ConnectionLost, reset.to_string()),
        };
        for (&id, channel) in &mut self.channels {
            if !channel.is_finished() {
                channel.fail(lost.clone());
                channel.phase = Phase::Closed;
                self.news.push(Handle::Substream(id.0));
            }
        }
        self.transport = Err(reset);
        self.turns.clear();
        // Every channel is closed now, so none has time to linger.
        self.give_up(Handle::Connection, Instant::from_origin(Duration::ZERO));
        self.channels.retain(|_, channel| !channel.is_spent());
        self.news.push(Handle::Connection);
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
        let Some(channel) = self.channels.get_mut(&id) else {
            return;
        };
        self.agenda.note(id);
        let was_opening = channel.phase == Phase::Opening;
        match event {
            ChannelEvent::Opened(_) if was_opening => {
                channel.phase = Phase::Open;
                self.dial_deadline = None;
            }
            ChannelEvent::Message(_, message) => {
                channel.on_message(&message);
                self.unread_at_most = self.unread_at_most.saturating_add(message.len());
                self.limit_unread();
            }
            ChannelEvent::Drained(_, bytes) => channel.outbox.drained(bytes),
            ChannelEvent::SendFailed(_, reset) => channel.on_send_failed(reset),
            ChannelEvent::Closed(_) | ChannelEvent::Broken(..) => {
                match event {
                    ChannelEvent::Broken(_, reset) => channel.on_broken(reset),
                    _ => channel.on_closed(id == self.handshake),
                }
                if was_opening && channel.unread() == 0 {
                    self.retry_open(id);
                }
            }
            _ => return,
        }
        self.news.push(if was_opening {
            Handle::Connection
        } else {
            Handle::Substream(id.0)
        });
    }

    fn admit(&mut self, id: ChannelId) {
        let (Ok(transport), false) = (&mut self.transport, self.channels.contains_key(&id)) else {
            return;
        };
        self.dial_deadline = None;
        self.news.push(Handle::Connection);
        let has_room = self.channels.len() < MAX_CHANNELS;
        match &mut self.inbound {
            Some(backlog) if has_room && backlog.len() < self.limits.inbound_substreams() => {
                backlog.push_back(id);
                self.channels
                    .insert(id, Channel::new(Phase::Open, self.framing));
            }
            _ => transport.close(id),
        }
    }

    /// Data channels cannot slow the peer, so the one that holds the most gives way (rule 17).
    fn limit_unread(&mut self) {
        while self.unread_at_most > self.limits.inbound_queue() {
            self.unread_at_most = self.channels.values().map(Channel::held).sum();
            if self.unread_at_most > self.limits.inbound_queue()
                && let Some((&id, fullest)) = self
                    .channels
                    .iter_mut()
                    .max_by_key(|(_, channel)| channel.held())
            {
                let cause = "the connection's inbound queue is full of unread bytes";
                fullest.abort(Reset::new(ResetKind::Overflow, cause));
                self.agenda.note(id);
                self.news.push(Handle::Substream(id.0));
            }
        }
    }

    fn send_flags(&mut self, due: &BTreeSet<ChannelId>, now: Instant) -> bool {
        let mut sent = false;
        for &id in due {
            if let (Ok(transport), Some(channel)) =
                (&mut self.transport, self.channels.get_mut(&id))
                && channel.phase == Phase::Open
            {
                channel.pass_time(now, &mut self.peer_acks);
                if channel.outbox.send_flags(|m| transport.try_send(id, m)) {
                    self.news.push(Handle::Substream(id.0));
                    sent = true;
                }
                if channel.outbox.has_flags() {
                    self.agenda.note(id);
                }
            }
        }
        sent
    }

    /// Stops at the first refusal, or small messages would starve large ones.
    fn send_data(&mut self) -> bool {
        let mut sent = false;
        while let (Ok(transport), Some(&id)) = (&mut self.transport, self.turns.front()) {
            if let Some(channel) = self.channels.get_mut(&id)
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
                self.news.push(Handle::Substream(id.0));
                sent = true;
            }
            self.turns.pop_front();
        }
        sent
    }

    fn close_channels(&mut self, due: &BTreeSet<ChannelId>, now: Instant) -> bool {
        let mut closed = false;
        for &id in due {
            let Some(channel) = self.channels.get_mut(&id) else {
                continue;
            };
            // The handshake channel only falls silent. Closed, it would free stream 0 for the next
            // open, after which rust-libp2p's listener accepts no channel at all.
            let stays_open = id == self.handshake;
            if let Ok(transport) = &mut self.transport
                && channel.should_close(now, stays_open)
            {
                if !stays_open {
                    transport.close(id);
                }
                channel.phase = Phase::Closed;
                self.news.push(Handle::Substream(id.0));
                closed = true;
            }
            self.agenda.schedule(id, channel.deadline());
            if channel.is_spent() {
                self.channels.remove(&id);
            }
        }
        closed
    }

    /// Fails a dial or an open whose time is up, and gives the next deadline of any kind.
    fn watch_deadlines(&mut self, now: Instant) -> Option<Instant> {
        let unanswered = self.outbound.iter().find(|open| !self.is_answered(open.id));
        let cause = match (self.dial_deadline, self.version) {
            (Some(_), WebRtcVersion::V2) => {
                "the peer did not answer the dial: it may know only version 1 of the handshake, \
                 which some browsers forbid, and this was version 2"
            }
            (Some(_), _) => "the peer did not answer the dial",
            (None, _) => "the peer did not open a substream",
        };
        let fatal = self.dial_deadline.or(unanswered.map(|open| open.deadline));
        if fatal.is_some_and(|deadline| deadline <= now) {
            self.fail(Reset::new(ResetKind::TimedOut, cause));
        }
        self.transport.as_ref().ok()?;
        self.agenda.next_deadline().into_iter().chain(fatal).min()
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
                && let Ok(transport) = &mut self.transport
                && let Poll::Ready(event) = transport.poll_event(cx)
            {
                budget -= 1;
                self.handle(event);
            }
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
        let deadline = self.watch_deadlines(now);
        self.has_work = false;
        deadline
    }

    fn has_work(&self) -> bool {
        self.has_work
    }

    fn take_news(&mut self) -> Vec<Handle> {
        mem::take(&mut self.news)
    }

    fn release(&mut self, handle: Handle, now: Instant) {
        self.give_up(handle, now);
    }
}
