//! Connections, as pairs of ends that send each other packets in order. Every transport runs on them.

mod outage;
mod ports;
mod queue;

use std::mem;

use platform_core::{Reset, ResetKind};
use slab::Slab;

use outage::Watch;
pub(crate) use ports::Port;
use queue::Queue;

use crate::{
    agenda::{Due, Slot},
    link::PathId,
    trace::Event,
    wakers::Waiter,
    world::{HostId, Nanos, World},
};

/// A reset discards what its sender still holds. This much of its data is taken to have left already.
const KEPT_AT_RESET: usize = 64 * 1024;

/// The most that native WebRTC has in flight.
const SCTP_WINDOW: usize = 128 * 1024;

/// A connection's key, and a side of it: 0 is the dialler's.
#[derive(Clone, Copy)]
#[cfg_attr(test, derive(Default))]
pub(crate) struct EndId(usize, usize);

impl EndId {
    fn other(self) -> Self {
        Self(self.0, 1 - self.1)
    }
}

pub(crate) enum Packet {
    Dial(Port),
    Accept,
    Data(Box<[u8]>),
    /// So many more bytes have been read.
    Credit(usize),
    End,
    Reset,
}

impl Packet {
    fn size(&self) -> usize {
        match self {
            Self::Data(data) => data.len(),
            _ => 0,
        }
    }
}

pub(crate) struct End {
    host: HostId,
    path: PathId,
    /// Whether a socket or a listener's backlog has it.
    is_held: bool,
    pub(crate) is_accepted: bool,
    pub(crate) reset: Option<Box<Reset>>,
    pub(crate) waiter: Option<Waiter>,

    inbox: Queue<Box<[u8]>>,
    unread: usize,
    pub(crate) has_peer_ended: bool,
    /// Bytes that have been read, and not yet credited to the peer.
    owed: usize,
    /// If set, it cannot slow the peer, and is reset when more than this is unread.
    pub(crate) unread_limit: Option<usize>,

    buffer: usize,
    /// Bytes that have been sent, and not yet credited.
    outstanding: usize,
    pub(crate) has_ended: bool,
    /// What it has sent, with the earliest time at which each can arrive.
    flight: Queue<(Nanos, Packet)>,
    /// When the first of those arrives. It is `None` with some in flight only during an outage.
    arrival: Option<Slot>,
    watch: Option<Box<Watch>>,
}

impl End {
    fn new(host: HostId, path: PathId, buffer: usize) -> Self {
        Self {
            host,
            path,
            is_held: false,
            is_accepted: false,
            reset: None,
            waiter: None,
            inbox: Queue::default(),
            unread: 0,
            has_peer_ended: false,
            owed: 0,
            unread_limit: None,
            buffer,
            outstanding: 0,
            has_ended: false,
            flight: Queue::default(),
            arrival: None,
            watch: None,
        }
    }

    /// Whether a read would wait.
    pub(crate) fn is_quiet(&self) -> bool {
        self.inbox.is_empty() && !self.has_peer_ended && self.reset.is_none()
    }

    pub(crate) fn room(&self) -> usize {
        self.buffer.saturating_sub(self.outstanding)
    }
}

struct Connection {
    /// For the trace. Unlike a key, it is not used again.
    number: u64,
    ends: [End; 2],
}

#[derive(Default)]
pub(crate) struct Network {
    connections: Slab<Connection>,
    dialled: u64,
    ports: ports::Ports,
}

impl Network {
    pub(crate) fn end(&mut self, EndId(key, side): EndId) -> &mut End {
        &mut self.connections[key].ends[side]
    }
}

impl World {
    /// Begins a connection, and gives the dialler's end.
    pub(crate) fn dial(&mut self, from: HostId, port: Port) -> EndId {
        let ends = [(from, port.host), (port.host, from)].map(|(host, peer)| {
            let path = self.paths.between(host, peer);
            let most = if port.is_udp { SCTP_WINDOW } else { usize::MAX };
            End::new(host, path, self.paths.link(path).buffer.min(most))
        });
        self.network.dialled += 1;
        let number = self.network.dialled;
        let id = EndId(
            self.network.connections.insert(Connection { number, ends }),
            0,
        );
        self.network.end(id).is_held = true;
        self.send(id, Packet::Dial(port));
        id
    }

    /// Sends whether or not there is room, unless the end is reset.
    #[inline(always)]
    pub(crate) fn send(&mut self, id: EndId, packet: Packet) {
        let end = self.network.end(id);
        if end.reset.is_some() && !matches!(packet, Packet::Reset) {
            return;
        }
        end.outstanding += packet.size();
        let at = (self.paths).carry(end.path, packet.size(), self.agenda.now, &mut self.random);
        let is_first = end.flight.is_empty();
        end.flight.push_back((at, packet));
        if is_first {
            end.arrival = self.agenda.enter(at, Due::Arrival(id));
        }
    }

    #[inline(always)]
    pub(crate) fn receive(&mut self, id: EndId) -> Option<Vec<u8>> {
        let end = self.network.end(id);
        let data = end.inbox.pop_front()?;
        end.unread -= data.len();
        if end.unread_limit.is_none() {
            self.credit(id, data.len());
        }
        Some(data.into())
    }

    /// Credit goes back in batches, as TCP's window does.
    fn credit(&mut self, id: EndId, bytes: usize) {
        let end = self.network.end(id);
        end.owed += bytes;
        if end.owed > end.buffer / 4 {
            let owed = mem::take(&mut end.owed);
            self.send(id, Packet::Credit(owed));
        }
    }

    /// Resets this end, and tells the peer.
    pub(crate) fn abort(&mut self, id: EndId, reason: Reset) {
        let end = self.network.end(id);
        if end.reset.is_some() {
            return;
        }
        let kept = end.flight.iter_mut().scan(0, |before, (_, packet)| {
            let has_left = *before < KEPT_AT_RESET;
            *before += packet.size();
            has_left.then_some(())
        });
        let kept = kept.count();
        end.flight.truncate(kept);
        self.fail(id, reason);
        self.send(id, Packet::Reset);
    }

    /// Resets this end alone. What has arrived stays readable.
    fn fail(&mut self, id: EndId, reason: Reset) {
        let end = self.network.end(id);
        end.reset.get_or_insert_with(|| reason.into());
        self.wakers.wake(&mut end.waiter);
    }

    /// Lets go of an end, as closing a socket does.
    pub(crate) fn release(&mut self, id: EndId) {
        let end = self.network.end(id);
        end.is_held = false;
        self.wakers.forget(&mut end.waiter);
        let had_unread = !mem::take(&mut end.inbox).is_empty();
        if !end.has_ended {
            self.abort(id, Reset::local());
        } else if had_unread {
            self.answer_with_reset(id);
        }
        if !self.network.end(id.other()).is_held {
            for mut end in self.network.connections.remove(id.0).ends {
                self.agenda.cancel(&mut end.arrival);
                end.stop_watching(&mut self.agenda);
            }
        }
    }

    /// What a system does with a packet for a socket that it no longer has.
    fn answer_with_reset(&mut self, id: EndId) {
        if !matches!(self.network.end(id).flight.back(), Some((_, Packet::Reset))) {
            self.send(id, Packet::Reset);
        }
    }

    /// Delivers the first packet that `from` has in flight.
    pub(crate) fn arrive(&mut self, from: EndId) {
        self.network.end(from).arrival = None;
        if self.is_cut_off(from) {
            return self.watch_outage(from);
        }
        let sender = self.network.end(from);
        let Some((_, packet)) = sender.flight.pop_front() else {
            return;
        };
        if let Some(&(at, _)) = sender.flight.front() {
            sender.arrival = self.agenda.enter(at, Due::Arrival(from));
        }
        self.record_arrival(from, &packet);
        self.deliver(from.other(), packet);
    }

    fn record_arrival(&mut self, from: EndId, packet: &Packet) {
        let (what, number) = match packet {
            Packet::Dial(port) => ("dial to port", Some(port.number.into())),
            Packet::Accept => ("accepted", None),
            Packet::Data(data) => {
                self.recorder.hash_bytes(data);
                ("data, length", Some(data.len()))
            }
            Packet::Credit(bytes) => return self.recorder.hash_word(*bytes as u64),
            Packet::End => ("end", None),
            Packet::Reset => ("reset", None),
        };
        let event = Event::Arrival {
            connection: self.network.connections[from.0].number,
            from: self.network.end(from).host,
            to: self.network.end(from.other()).host,
            what,
            number,
        };
        self.record(event);
    }

    fn deliver(&mut self, id: EndId, packet: Packet) {
        let end = self.network.end(id);
        match packet {
            Packet::Dial(port) => return self.admit(id, port),
            Packet::Reset => {
                self.forget_flight(id);
                return self.fail(id, Reset::new(ResetKind::Peer, "the connection was reset"));
            }
            _ if end.reset.is_some() => return self.answer_with_reset(id),
            Packet::Data(_) if !end.is_held => return self.answer_with_reset(id),
            Packet::Data(data) => return self.keep(id, data),
            Packet::Accept => end.is_accepted = true,
            Packet::End => end.has_peer_ended = true,
            Packet::Credit(bytes) => {
                let had_room = end.room() > 0;
                end.outstanding -= bytes;
                if had_room {
                    return;
                }
            }
        }
        self.wakers.wake(&mut end.waiter);
    }

    fn keep(&mut self, id: EndId, data: Box<[u8]>) {
        let (end, size) = (self.network.end(id), data.len());
        end.unread += size;
        end.inbox.push_back(data);
        self.wakers.wake(&mut end.waiter);
        match end.unread_limit {
            Some(limit) if end.unread > limit => {
                (end.inbox, end.unread) = (Queue::default(), 0);
                let cause = format!("more than {limit} bytes are unread");
                self.abort(id, Reset::new(ResetKind::Overflow, cause));
            }
            Some(_) => self.credit(id, size),
            None => {}
        }
    }

    fn forget_flight(&mut self, id: EndId) {
        let end = self.network.end(id);
        end.flight.truncate(0);
        self.agenda.cancel(&mut end.arrival);
        end.stop_watching(&mut self.agenda);
    }
}
