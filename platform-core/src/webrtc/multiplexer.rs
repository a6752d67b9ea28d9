//! All the channels of one connection: opening, accepting, taking turns and failing together.

use alloc::{
    boxed::Box,
    collections::{BTreeMap, VecDeque},
    string::ToString,
    vec::Vec,
};
use core::{
    mem,
    pin::Pin,
    task::{Context, Poll},
};

use super::{
    ChannelEvent, ChannelId, DataChannels, Setup,
    channel::{Channel, Phase},
};
use crate::{Clock, Direction, Framing, Instant, Limits, OpenError, Reset, ResetKind};

/// With this many channels, no more is opened or accepted. It is well below SCTP's 32,768 for each side.
pub(super) const MAX_CHANNELS: usize = 8192;
/// How often an open is tried again before its substream is yielded reset.
pub(super) const OPEN_RETRIES: u8 = 8;
/// Events that one call handles before it lets other tasks run.
const EVENTS_PER_DRIVE: usize = 256;

/// A handle that may be waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Handle {
    Connection,
    Substream(ChannelId),
}

/// A call of `open_substream` whose substream has not been yielded.
struct Open {
    id: ChannelId,
    deadline: Instant,
    retries: u8,
}

type Timer<C> = Pin<Box<<<C as DataChannels>::Clock as Clock>::Sleep>>;

pub(super) struct Multiplexer<C: DataChannels> {
    /// A reset takes the transport's place, which closes it.
    transport: Result<C, Reset>,
    clock: C::Clock,
    limits: Limits,
    framing: Framing,
    /// Set for the earliest deadline.
    timer: Option<(Instant, Timer<C>)>,
    /// When the dial fails, until any channel has opened.
    dial_deadline: Option<Instant>,

    channels: BTreeMap<ChannelId, Channel>,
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
    pub(super) fn new(transport: C, clock: C::Clock, setup: &Setup) -> Self {
        let (handshake, limits, framing) = (setup.handshake, setup.limits, setup.framing);
        let mut channels = BTreeMap::new();
        channels.insert(handshake, Channel::new(Phase::Opening, framing));
        Self {
            transport: Ok(transport),
            timer: None,
            dial_deadline: Some(setup.began + limits.connect_timeout()),
            clock,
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

    pub(super) fn has_work(&self) -> bool {
        self.has_work
    }

    pub(super) fn take_news(&mut self) -> Vec<Handle> {
        mem::take(&mut self.news)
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
        self.has_work = true;
        result
    }

    pub(super) fn open(&mut self) -> Result<(), OpenError> {
        self.transport.as_ref().map_err(Reset::clone)?;
        if self.channels.len() >= MAX_CHANNELS {
            return Err(OpenError::TooMany);
        }
        let (id, retries) = match mem::replace(&mut self.handshake_is_claimed, true) {
            false => (self.handshake, 0),
            true => (self.open_channel()?, OPEN_RETRIES),
        };
        let deadline = self.clock.now() + self.limits.connect_timeout();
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

    pub(super) fn release(&mut self, handle: Handle) {
        let mut ids = Vec::new();
        match handle {
            Handle::Substream(id) => ids.push(id),
            Handle::Connection => {
                if !mem::replace(&mut self.handshake_is_claimed, true) {
                    ids.push(self.handshake);
                }
                ids.extend(self.outbound.drain(..).map(|open| open.id));
                ids.extend(self.inbound.take().into_iter().flatten());
            }
        }
        let now = self.clock.now();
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
                self.news.push(Handle::Substream(id));
            }
        }
        self.transport = Err(reset);
        self.timer = None;
        self.turns.clear();
        self.release(Handle::Connection);
        self.news.push(Handle::Connection);
    }

    /// Exchanges everything with the transport. `cx` is woken when it has more, or at a deadline.
    ///
    /// It calls `poll_event` until that is pending, then `try_send` for the flags, `try_send` for
    /// the data, and `close` for the channels that have ended. If it made any of these three calls
    /// it begins again, because they may have caused events. Last, it sets the timer.
    pub(super) fn drive(&mut self, cx: &mut Context<'_>) {
        let mut budget = EVENTS_PER_DRIVE;
        loop {
            while budget > 0
                && let Ok(transport) = &mut self.transport
                && let Poll::Ready(event) = transport.poll_event(cx)
            {
                budget -= 1;
                self.handle(event);
            }
            let now = self.clock.now();
            let called = self.send_flags() | self.send_data() | self.close_channels(now);
            if budget == 0 {
                cx.waker().wake_by_ref();
            }
            if budget == 0 || !called {
                self.watch_deadlines(cx, now);
                break;
            }
        }
        self.channels.retain(|_, channel| !channel.is_spent());
        self.has_work = false;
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
                    _ => channel.on_closed(),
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
            Handle::Substream(id)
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
            self.unread_at_most = self.channels.values().map(Channel::unread).sum();
            if self.unread_at_most > self.limits.inbound_queue()
                && let Some((&id, fullest)) = self
                    .channels
                    .iter_mut()
                    .max_by_key(|(_, channel)| channel.unread())
            {
                let cause = "the connection's inbound queue is full of unread bytes";
                fullest.abort(Reset::new(ResetKind::Overflow, cause));
                self.news.push(Handle::Substream(id));
            }
        }
    }

    fn send_flags(&mut self) -> bool {
        let Ok(transport) = &mut self.transport else {
            return false;
        };
        let mut sent = false;
        for (&id, channel) in &mut self.channels {
            if channel.phase == Phase::Open
                && channel.outbox.send_flags(|m| transport.try_send(id, m))
            {
                self.news.push(Handle::Substream(id));
                sent = true;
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
                self.news.push(Handle::Substream(id));
                sent = true;
            }
            self.turns.pop_front();
        }
        sent
    }

    fn close_channels(&mut self, now: Instant) -> bool {
        let Ok(transport) = &mut self.transport else {
            return false;
        };
        let mut closed = false;
        for (&id, channel) in &mut self.channels {
            // The handshake channel only falls silent. Closed, it would free stream 0 for the next
            // open, after which rust-libp2p's listener accepts no channel at all.
            let stays_open = id == self.handshake;
            channel.pass_time(now);
            if channel.should_close(now, stays_open) {
                if !stays_open {
                    transport.close(id);
                }
                channel.phase = Phase::Closed;
                self.news.push(Handle::Substream(id));
                closed = true;
            }
        }
        closed
    }

    fn watch_deadlines(&mut self, cx: &mut Context<'_>, now: Instant) {
        let unanswered = self.outbound.iter().find(|open| !self.is_answered(open.id));
        let (fatal, cause) = match self.dial_deadline {
            Some(deadline) => (Some(deadline), "the peer did not answer the dial"),
            None => (
                unanswered.map(|open| open.deadline),
                "the peer did not open a substream",
            ),
        };
        if fatal.is_some_and(|deadline| deadline <= now) {
            self.fail(Reset::new(ResetKind::TimedOut, cause));
        }
        let deadlines = self.channels.values().filter_map(Channel::deadline);
        let (Ok(_), Some(next)) = (&self.transport, deadlines.chain(fatal).min()) else {
            return self.timer = None;
        };
        self.timer.take_if(|(deadline, _)| *deadline != next);
        let (_, sleep) = self
            .timer
            .get_or_insert_with(|| (next, Box::pin(self.clock.sleep_until(next))));
        if sleep.as_mut().poll(cx).is_ready() {
            self.timer = None;
            cx.waker().wake_by_ref();
        }
    }
}
