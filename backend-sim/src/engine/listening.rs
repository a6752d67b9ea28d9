//! Listening on a port, and admitting dials to its backlog.

use std::{
    collections::VecDeque,
    task::{Context, Poll},
};

use platform_core::{Reset, ResetKind};

use crate::state::{
    connection::{EndId, Packet},
    host::{HostId, Port},
    ports::Binding,
    world::World,
};

/// Dials past this many that wait to be accepted are refused.
const BACKLOG: usize = 65_536;

fn refusal(why: &'static str) -> Reset {
    Reset::new(ResetKind::Local, why)
}

impl World {
    /// Gives the listener's ticket, unless the port is taken.
    pub(crate) fn bind(&mut self, port: Port) -> Option<u64> {
        let ports = &mut self.ports;
        if ports.bound.contains_key(&port) {
            return None;
        }
        self.hosts[port.host].has_listened = true;
        ports.tickets += 1;
        let binding = Binding {
            ticket: ports.tickets,
            backlog: VecDeque::new(),
            waiter: None,
        };
        ports.bound.insert(port, binding);
        Some(ports.tickets)
    }

    pub(crate) fn unbind(&mut self, port: Port, ticket: u64) {
        let ports = &mut self.ports;
        if ports.find(port, ticket).is_some()
            && let Some(mut binding) = ports.bound.remove(&port)
        {
            self.wakers.wake(&mut binding.waiter);
            binding.backlog.into_iter().for_each(|id| self.release(id));
        }
    }

    pub(super) fn close_ports(&mut self, host: HostId) {
        let lowest = |host| Port {
            host,
            number: 0,
            is_udp: false,
        };
        let own = self.ports.bound.range(lowest(host)..lowest(host + 1));
        let own: Vec<_> = own.map(|(port, binding)| (*port, binding.ticket)).collect();
        for (port, ticket) in own {
            self.unbind(port, ticket);
        }
    }

    /// Answers a dial that has arrived at the end `id`.
    pub(super) fn admit(&mut self, id: EndId, port: Port) {
        let refuses = self.faults.refuses(port.host);
        match self.ports.bound.get_mut(&port) {
            Some(binding) if !refuses && binding.backlog.len() < BACKLOG => {
                binding.backlog.push_back(id);
                self.wakers.wake(&mut binding.waiter);
                let end = self.network.end(id);
                (end.is_held, end.is_accepted) = (true, true);
                self.send(id, Packet::Accept);
            }
            Some(_) if !refuses => self.abort(id, refusal("the backlog is full")),
            Some(_) => self.abort(id, refusal("it refuses dials")),
            None => self.abort(id, refusal("nothing listens on that port")),
        }
    }

    /// The next end in the backlog, and its dialler. It is `None` once the host has crashed.
    pub(crate) fn poll_backlog(
        &mut self,
        port: Port,
        ticket: u64,
        cx: &Context<'_>,
    ) -> Poll<Option<(EndId, HostId)>> {
        let Some(binding) = self.ports.find(port, ticket) else {
            return Poll::Ready(None);
        };
        let Some(id) = binding.backlog.pop_front() else {
            self.wakers.register(&mut binding.waiter, cx.waker());
            return Poll::Pending;
        };
        Poll::Ready(Some((id, self.network.end(id.other()).host)))
    }
}
