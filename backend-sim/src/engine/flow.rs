//! Sending on a connection, reading from it, and letting go of it.

use std::mem;

use platform_core::Reset;

use crate::state::{
    agenda::{Agenda, Due},
    connection::{Connection, End, EndId, Packet},
    host::{HostId, Port},
    world::World,
};

/// A reset discards what its sender still holds. This much of its data is taken to have left already.
const KEPT_AT_RESET: usize = 64 * 1024;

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
    pub(super) fn fail(&mut self, id: EndId, reason: Reset) {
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
    pub(super) fn answer_with_reset(&mut self, id: EndId) {
        if !matches!(self.network.end(id).flight.back(), Some((_, Packet::Reset))) {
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
    /// Says whether it was about to give up.
    pub(super) fn stop_watching(&mut self, agenda: &mut Agenda) -> bool {
        (self.outage.as_mut()).is_some_and(|timer| agenda.cancel(&mut timer.give_up).is_some())
    }
}
