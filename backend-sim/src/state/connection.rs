//! Connections, as pairs of ends that send each other packets in order. Every transport runs on them.

use std::time::Duration;

use platform_core::Reset;
use slab::Slab;

use super::{
    host::{HostId, Port},
    link::PathId,
    queue::Queue,
    time::{Nanos, Slot},
    wakers::Waiter,
};

/// A connection's key, and a side of it: 0 is the dialler's.
#[derive(Clone, Copy)]
#[cfg_attr(test, derive(Default))]
pub(crate) struct EndId(pub(crate) usize, pub(crate) usize);

impl EndId {
    pub(crate) fn other(self) -> Self {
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
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Data(data) => data.len(),
            _ => 0,
        }
    }
}

pub(crate) struct End {
    pub(crate) host: HostId,
    pub(crate) path: PathId,
    /// Whether a socket or a listener's backlog has it.
    pub(crate) is_held: bool,
    pub(crate) is_accepted: bool,
    pub(crate) reset: Option<Box<Reset>>,
    pub(crate) waiter: Option<Waiter>,
    /// Whether it is a WebSocket's.
    pub(crate) answers_pings: bool,
    /// Whether a read has been left waiting since the last roll call.
    pub(crate) is_reading: bool,

    pub(crate) inbox: Queue<Box<[u8]>>,
    pub(crate) unread: usize,
    pub(crate) has_peer_ended: bool,
    /// Bytes that have been read, and not yet credited to the peer.
    pub(crate) owed: usize,
    /// If set, it cannot slow the peer, and is reset when more than this is unread.
    pub(crate) unread_limit: Option<usize>,

    pub(crate) buffer: usize,
    /// Bytes that have been sent, and not yet credited.
    pub(crate) outstanding: usize,
    pub(crate) has_ended: bool,
    /// What it has sent, with the earliest time at which each can arrive.
    pub(crate) flight: Queue<(Nanos, Packet)>,
    /// When the first of those arrives. It is `None` with some in flight only during an outage.
    pub(crate) arrival: Option<Slot>,
    pub(crate) outage: Option<Box<OutageTimer>>,
}

/// How an end notices an outage.
#[derive(Default)]
pub(crate) struct OutageTimer {
    /// How long one may last even if nothing is sent, as with keep-alive.
    pub(crate) patience: Option<Duration>,
    pub(crate) give_up: Option<Slot>,
}

impl End {
    pub(crate) fn new(host: HostId, path: PathId, buffer: usize) -> Self {
        Self {
            host,
            path,
            is_held: false,
            is_accepted: false,
            reset: None,
            waiter: None,
            answers_pings: false,
            is_reading: false,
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
            outage: None,
        }
    }

    /// Whether a read would wait.
    pub(crate) fn is_quiet(&self) -> bool {
        self.inbox.is_empty() && !self.has_peer_ended && self.reset.is_none()
    }

    pub(crate) fn room(&self) -> usize {
        self.buffer.saturating_sub(self.outstanding)
    }

    pub(crate) fn patience(&self) -> Option<Duration> {
        self.outage.as_ref()?.patience
    }
}

pub(crate) struct Connection {
    /// For the trace. Unlike a key, it is not used again.
    pub(crate) number: u64,
    pub(crate) is_udp: bool,
    /// Nothing will pass on it again, and neither end has been told.
    pub(crate) is_forgotten: bool,
    pub(crate) ends: [End; 2],
}

#[derive(Default)]
pub(crate) struct Network {
    pub(crate) connections: Slab<Connection>,
    pub(crate) dialled: u64,
}

impl Network {
    pub(crate) fn end(&mut self, EndId(key, side): EndId) -> &mut End {
        &mut self.connections[key].ends[side]
    }
}
