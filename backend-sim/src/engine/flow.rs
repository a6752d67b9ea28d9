//! Sending on a connection, reading from it, and letting go of it.

use std::{fmt, mem};

use platform_core::{Reset, ResetKind};

use crate::state::{
    agenda::{Agenda, Due},
    connection::{Connection, End, EndId, Packet},
    event::{Event, Excerpt},
    host::{HostId, Port},
    time::nanos,
    world::World,
};

/// So much unread data fits in a receiver's window. A real sender still holds the rest, which a reset
/// discards.
const RECEIVE_WINDOW: usize = 64 * 1024;

/// The most that native WebRTC has in flight.
const SCTP_WINDOW: usize = 128 * 1024;

impl World {
    /// Begins a connection, and gives the dialler's end.
    pub(crate) fn dial(&mut self, from: HostId, port: Port) -> EndId {
        let ends = [(from, port.host), (port.host, from)].map(|(host, peer)| {
            let path = self.paths.between(host, peer);
            let most = if port.is_udp { SCTP_WINDOW } else { usize::MAX };
            End::new(host, path, self.paths.link(path).buffer.min(most))
        });
        self.network.dialled += 1;
        let key = self.network.connections.insert(Connection {
            number: self.network.dialled,
            is_udp: port.is_udp,
            is_forgotten: false,
            ends,
        });
        for host in [from, port.host] {
            self.hosts[host]
                .connections
                .insert(self.network.dialled, key);
        }
        let id = EndId(key, 0);
        self.network.end(id).is_held = true;
        self.send(id, Packet::Dial(port));
        id
    }

    /// Sends whether or not there is room, unless the end is reset.
    #[inline(always)]
    pub(crate) fn send(&mut self, id: EndId, packet: Packet) {
        let lag = if self.faults.is_unused() {
            0
        } else {
            self.draw_lag(id)
        };
        let end = self.network.end(id);
        if end.reset.is_some() && !matches!(packet, Packet::Reset) {
            return;
        }
        end.outstanding += packet.size();
        let at = (self.paths).carry(end.path, packet.size(), self.agenda.now, &mut self.random);
        let at = at.saturating_add(lag);
        let is_first = end.flight.is_empty();
        end.flight.push_back((at, packet));
        if is_first {
            end.arrival = self.agenda.enter(at, Due::Arrival(id));
        }
    }

    fn draw_lag(&mut self, id: EndId) -> u64 {
        let [a, b] = &self.network.connections[id.0].ends;
        match nanos(self.faults.lag(a.host, b.host)) {
            0 => 0,
            most => self.random.below(most),
        }
    }

    /// Puts the start of what a client is sending in the trace.
    #[inline(always)]
    pub(crate) fn record_write(&mut self, id: EndId, bytes: &[u8]) {
        let connection = &self.network.connections[id.0];
        let end = &connection.ends[id.1];
        self.record(Event::Write {
            connection: connection.number,
            host: end.host,
            task: self.recorder.polled,
            data: Excerpt::new(bytes, end.answers_pings),
        });
    }

    /// Puts a line about one end in the trace.
    pub(crate) fn note_end(&mut self, id: EndId, text: impl fmt::Display) {
        let connection = &self.network.connections[id.0];
        let name = &self.hosts[connection.ends[id.1].host].name;
        self.note(format!("#{} {name}: {text}", connection.number));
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
    pub(super) fn credit(&mut self, id: EndId, bytes: usize) {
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
        self.fail(id, reason);
        self.discard_unsent(id);
        self.send(id, Packet::Reset);
    }

    /// Takes back what lies beyond the peer's window, and the end behind it.
    ///
    /// To save packets, a link's whole buffer travels at once and waits at the receiver. Only here does
    /// it matter that a real system would not have sent it all.
    pub(crate) fn discard_unsent(&mut self, id: EndId) {
        let is_udp = self.network.connections[id.0].is_udp;
        let (peer, mut before) = (self.network.end(id.other()), 0);
        let mut fits = |size: usize| {
            before += size;
            before - size < RECEIVE_WINDOW
        };
        // A receiver that cannot slow its peer has taken all that has arrived.
        if !is_udp && peer.unread_limit.is_none() {
            let sizes = peer.inbox.iter_mut().map(|data| data.len());
            let kept: Vec<_> = sizes.take_while(|&size| fits(size)).collect();
            let unread = kept.iter().sum();
            peer.inbox.truncate(kept.len());
            peer.has_peer_ended &= mem::replace(&mut peer.unread, unread) == unread;
        }
        let end = self.network.end(id);
        let was_resetting = end.is_resetting();
        let flight = end.flight.iter_mut();
        let kept = flight.take_while(|(_, sent)| fits(sent.size())).count();
        end.flight.truncate(kept);
        if kept == 0 {
            self.agenda.cancel(&mut end.arrival);
        }
        if was_resetting && !end.is_resetting() {
            self.send(id, Packet::Reset);
        }
    }

    /// Resets this end alone. What has arrived stays readable.
    pub(super) fn fail(&mut self, id: EndId, reason: Reset) {
        if self.network.end(id).reset.is_none() {
            self.note_end(id, &reason);
        }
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
        end.unread = 0;
        if !end.has_ended {
            let why = "its socket was dropped before its end was sent";
            self.abort(id, Reset::new(ResetKind::Local, why));
        } else if had_unread && end.reset.is_none() {
            self.answer_with_reset(id, "its socket was closed with bytes unread");
        }
        if !self.network.end(id.other()).is_held {
            let Connection { number, ends, .. } = self.network.connections.remove(id.0);
            for mut end in ends {
                self.hosts[end.host].connections.remove(&number);
                self.agenda.cancel(&mut end.arrival);
                end.stop_watching(&mut self.agenda);
            }
        }
    }

    /// What a system does with a packet for a socket that it no longer has.
    pub(super) fn answer_with_reset(&mut self, id: EndId, why: &str) {
        if !self.network.end(id).is_resetting() {
            self.note_end(id, format_args!("sends a reset, since {why}"));
            self.discard_unsent(id);
            self.send(id, Packet::Reset);
        }
    }

    pub(super) fn forget_flight(&mut self, id: EndId) {
        let end = self.network.end(id);
        end.flight.truncate(0);
        self.agenda.cancel(&mut end.arrival);
        end.stop_watching(&mut self.agenda);
    }
}

impl End {
    fn is_resetting(&self) -> bool {
        matches!(self.flight.back(), Some((_, Packet::Reset)))
    }

    /// Says whether it was about to give up.
    pub(super) fn stop_watching(&mut self, agenda: &mut Agenda) -> bool {
        (self.outage.as_mut()).is_some_and(|timer| agenda.cancel(&mut timer.give_up).is_some())
    }
}
