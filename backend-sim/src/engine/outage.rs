//! What partitions, resets and crashes do to connections.

use std::time::Duration;

use platform_core::{Reset, ResetKind};

use crate::state::{agenda::Due, connection::EndId, host::HostId, world::World};

/// About how long Linux goes on sending again what is not acknowledged.
const RETRANSMISSION_LIMIT: Duration = Duration::from_secs(15 * 60);

impl World {
    fn ends(&self) -> Vec<EndId> {
        let keys = self.network.connections.iter().map(|(key, _)| key);
        keys.flat_map(|key| [EndId(key, 0), EndId(key, 1)])
            .collect()
    }

    pub(super) fn is_cut_off(&self, id: EndId) -> bool {
        let [a, b] = &self.network.connections[id.0].ends;
        self.faults.is_cut(a.host, b.host)
    }

    /// Has this end notice an outage of that length even while it sends nothing.
    pub(crate) fn set_patience(&mut self, id: EndId, patience: Duration) {
        self.network.end(id).outage.get_or_insert_default().patience = Some(patience);
        if self.is_cut_off(id) {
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

    /// Acts on a change of the faults.
    pub(crate) fn review_cuts(&mut self) {
        for id in self.ends() {
            if self.is_cut_off(id) {
                self.watch_outage(id);
            } else {
                self.resume(id);
            }
        }
    }

    /// Sends again what an outage has held back.
    fn resume(&mut self, id: EndId) {
        let end = self.network.end(id);
        let was_cut_off = end.stop_watching(&mut self.agenda);
        let is_probing = was_cut_off && end.patience().is_some();
        if end.arrival.is_none() && !end.flight.is_empty() {
            for (at, packet) in end.flight.iter_mut() {
                *at =
                    (self.paths).carry(end.path, packet.size(), self.agenda.now, &mut self.random);
            }
            let first = end.flight.front();
            end.arrival = first.and_then(|&(at, _)| self.agenda.enter(at, Due::Arrival(id)));
        }
        if is_probing && self.network.end(id.other()).reset.is_some() {
            self.answer_with_reset(id.other());
        }
    }

    pub(crate) fn give_up(&mut self, id: EndId) {
        if self.network.end(id).reset.is_none() {
            let number = self.network.connections[id.0].number;
            let name = &self.hosts[self.network.end(id).host].name;
            self.note(format!("#{number} {name} gives up on its silent peer"));
        }
        self.lose(id, ResetKind::ConnectionLost, "the peer stopped answering");
    }

    /// Resets an end, and tells the peer nothing.
    fn lose(&mut self, id: EndId, kind: ResetKind, cause: &'static str) {
        self.forget_flight(id);
        self.fail(id, Reset::new(kind, cause));
    }

    pub(crate) fn reset_connections(&mut self, host: HostId) {
        for id in self.ends() {
            if self.network.end(id).host == host {
                for id in [id, id.other()] {
                    self.lose(id, ResetKind::Peer, "the connection was reset");
                }
            }
        }
    }

    pub(crate) fn lose_sockets(&mut self, host: HostId) {
        for id in self.ends() {
            let end = self.network.end(id);
            // A dial that has not arrived is nothing to the host yet.
            if end.host == host && (end.is_held || end.is_accepted) {
                self.lose(id, ResetKind::ConnectionLost, "this host has crashed");
            }
        }
        self.close_ports(host);
    }
}
