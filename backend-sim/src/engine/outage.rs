//! What partitions, resets, crashes and changes of network do to connections.

use std::time::Duration;

use platform_core::{Reset, ResetKind};

use crate::state::{
    agenda::Due,
    connection::{End, EndId},
    host::HostId,
    world::World,
};

/// About how long Linux goes on sending again what is not acknowledged.
const RETRANSMISSION_LIMIT: Duration = Duration::from_secs(15 * 60);

impl World {
    /// The host's ends of its connections. One to itself is there twice.
    fn ends_of(&self, host: HostId) -> Vec<EndId> {
        let keys = self.hosts[host].connections.values();
        let ends = keys.flat_map(|&key| [EndId(key, 0), EndId(key, 1)]);
        ends.filter(|id| self.network.connections[id.0].ends[id.1].host == host)
            .collect()
    }

    /// Whether what this end sends is stopped.
    #[inline(always)]
    pub(super) fn is_cut_off(&self, id: EndId) -> bool {
        let connection = &self.network.connections[id.0];
        if connection.is_forgotten || self.faults.is_unused() {
            return connection.is_forgotten;
        }
        let [from, to] = [id, id.other()].map(|id| connection.ends[id.1].host);
        // The system answers for TCP while a program is suspended. ICE and QUIC are the program's own.
        let is_suspended = |host| connection.is_udp && self.faults.is_suspended(host);
        self.faults.is_cut(from, to) || is_suspended(from) || is_suspended(to)
    }

    /// Whether either direction is stopped, so that nothing is acknowledged.
    pub(super) fn has_outage(&self, id: EndId) -> bool {
        self.is_cut_off(id) || self.is_cut_off(id.other())
    }

    /// Has this end notice an outage of that length even while it sends nothing.
    pub(crate) fn set_patience(&mut self, id: EndId, patience: Duration) {
        self.network.end(id).outage.get_or_insert_default().patience = Some(patience);
        if self.has_outage(id) {
            self.watch_outage(id);
        }
    }

    /// Starts the timer by which an end that is cut off gives up, if it can tell.
    pub(super) fn watch_outage(&mut self, id: EndId) {
        let end = self.network.end(id);
        let unacknowledged = (!end.flight.is_empty()).then_some(RETRANSMISSION_LIMIT);
        let probing = end.patience().filter(|_| end.reset.is_none());
        let timer = end.outage.get_or_insert_default();
        if timer.give_up.is_none()
            && let Some(limit) = probing.or(unacknowledged)
        {
            timer.give_up = self.agenda.enter_after(limit, Due::GiveUp(id));
        }
    }

    /// Acts on a change of the faults that may cut `host` off.
    pub(super) fn review_cuts(&mut self, host: HostId) {
        for key in self.hosts[host].connections.clone().into_values() {
            self.review(key);
        }
    }

    fn review(&mut self, key: usize) {
        for id in [EndId(key, 0), EndId(key, 1)] {
            if !self.is_cut_off(id) {
                self.send_again(id);
            }
            if self.has_outage(id) {
                self.watch_outage(id);
            } else {
                self.end_outage(id);
            }
        }
    }

    /// Sends what an outage has held back.
    fn send_again(&mut self, id: EndId) {
        let end = self.network.end(id);
        if end.arrival.is_none() && !end.flight.is_empty() {
            for (at, packet) in end.flight.iter_mut() {
                *at =
                    (self.paths).carry(end.path, packet.size(), self.agenda.now, &mut self.random);
            }
            let first = end.flight.front();
            end.arrival = first.and_then(|&(at, _)| self.agenda.enter(at, Due::Arrival(id)));
        }
    }

    fn end_outage(&mut self, id: EndId) {
        let end = self.network.end(id);
        let is_probing = end.stop_watching(&mut self.agenda) && end.patience().is_some();
        if is_probing && self.network.end(id.other()).reset.is_some() {
            self.answer_with_reset(id.other(), "a probe came for a connection that it has lost");
        }
    }

    pub(crate) fn give_up(&mut self, id: EndId) {
        self.lose(id, ResetKind::ConnectionLost, "the peer stopped answering");
    }

    /// Resets an end, and tells the peer nothing.
    fn lose(&mut self, id: EndId, kind: ResetKind, cause: &'static str) {
        self.forget_flight(id);
        self.fail(id, Reset::new(kind, cause));
    }

    pub(super) fn reset_connections(&mut self, host: HostId) {
        for id in self.ends_of(host) {
            for id in [id, id.other()] {
                self.lose(id, ResetKind::Peer, "the connection was reset");
            }
        }
    }

    pub(super) fn lose_sockets(&mut self, host: HostId) {
        for id in self.ends_of(host) {
            let end = self.network.end(id);
            // A dial that has not arrived is nothing to the host yet.
            if end.is_held || end.is_accepted {
                self.lose(id, ResetKind::ConnectionLost, "this host has crashed");
            }
        }
        self.close_ports(host);
    }

    /// The host's ends of the connections that leave it.
    fn outward_ends(&mut self, host: HostId) -> Vec<EndId> {
        let mut ends = self.ends_of(host);
        ends.retain(|id| self.network.end(id.other()).host != host);
        ends
    }

    /// The host's end of one of its working connections to other hosts, as the seed picks it.
    pub(super) fn pick_connection(&mut self, host: HostId) -> Option<EndId> {
        let mut ends = self.outward_ends(host);
        ends.retain(|id| {
            let connection = &self.network.connections[id.0];
            let is_live = |end: &End| end.is_held && end.reset.is_none();
            !connection.is_forgotten && connection.ends.iter().all(is_live)
        });
        ends.get(self.random.index(ends.len())).copied()
    }

    fn forget(&mut self, id: EndId) {
        self.network.connections[id.0].is_forgotten = true;
        self.review(id.0);
    }

    pub(super) fn forget_connection(&mut self, host: HostId) {
        if let Some(id) = self.pick_connection(host) {
            self.note_end(id, "nothing will pass on it again");
            self.forget(id);
        }
    }

    pub(super) fn change_network(&mut self, host: HostId) {
        self.moves.readdress(&mut self.hosts, host);
        let moved = &self.hosts[host];
        self.note(format!("{} is now at {}", moved.name, moved.ipv4()));
        // Some systems abort the sockets of an address that has gone, and others leave them hanging.
        let aborts = self.random.below(2) == 0;
        for id in self.outward_ends(host) {
            if aborts && self.network.end(id).is_held {
                self.lose(
                    id,
                    ResetKind::ConnectionLost,
                    "this host has changed network",
                );
            }
            self.forget(id);
        }
    }
}
