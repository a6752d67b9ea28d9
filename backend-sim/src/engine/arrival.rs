//! What a packet does at the end that it reaches.

use platform_core::{Reset, ResetKind};

use crate::state::{
    agenda::Due,
    connection::{EndId, Packet},
    event::Event,
    queue::Queue,
    world::World,
};

impl World {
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
            _ if end.reset.is_some() => {
                return self.answer_with_reset(id, "it no longer has this connection");
            }
            Packet::Data(_) if !end.is_held => {
                return self.answer_with_reset(id, "data came for a closed socket");
            }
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
}
