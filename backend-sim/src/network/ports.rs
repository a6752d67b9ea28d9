//! The ports that listen, and their backlogs.

use std::{
    collections::{BTreeMap, VecDeque},
    task::{Context, Poll},
};

use platform_core::{Address, Reset};

use super::{EndId, Packet};
use crate::{
    wakers::Waiter,
    world::{HostId, World},
};

/// Dials past this many that wait to be accepted are refused.
const BACKLOG: usize = 65_536;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    pub(super) host: HostId,
    pub(super) number: u16,
    pub(super) is_udp: bool,
}

impl Port {
    pub(crate) fn new(host: HostId, address: &Address) -> Self {
        Self {
            host,
            number: address.port(),
            is_udp: address.transport().is_multistream(),
        }
    }
}

struct Binding {
    /// Tells a listener from one that had the port before a crash.
    ticket: u64,
    backlog: VecDeque<EndId>,
    waiter: Option<Waiter>,
}

#[derive(Default)]
pub(super) struct Ports {
    bound: BTreeMap<Port, Binding>,
    tickets: u64,
}

impl Ports {
    fn find(&mut self, port: Port, ticket: u64) -> Option<&mut Binding> {
        self.bound.get_mut(&port).filter(|b| b.ticket == ticket)
    }
}

impl World {
    /// Gives the listener's ticket, unless the port is taken.
    pub(crate) fn bind(&mut self, port: Port) -> Option<u64> {
        let ports = &mut self.network.ports;
        if ports.bound.contains_key(&port) {
            return None;
        }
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
        let ports = &mut self.network.ports;
        if ports.find(port, ticket).is_some()
            && let Some(mut binding) = ports.bound.remove(&port)
        {
            self.wakers.wake(&mut binding.waiter);
            binding.backlog.into_iter().for_each(|id| self.release(id));
        }
    }

    pub(super) fn close_ports(&mut self, host: HostId) {
        let bound = self.network.ports.bound.iter();
        let own = bound.filter(|(port, _)| port.host == host);
        let own: Vec<_> = own.map(|(port, binding)| (*port, binding.ticket)).collect();
        for (port, ticket) in own {
            self.unbind(port, ticket);
        }
    }

    /// Answers a dial that has arrived at the end `id`.
    pub(super) fn admit(&mut self, id: EndId, port: Port) {
        let refuses = self.refuses(port.host);
        match self.network.ports.bound.get_mut(&port) {
            Some(binding) if !refuses && binding.backlog.len() < BACKLOG => {
                binding.backlog.push_back(id);
                self.wakers.wake(&mut binding.waiter);
                let end = self.network.end(id);
                (end.is_held, end.is_accepted) = (true, true);
                self.send(id, Packet::Accept);
            }
            _ => self.abort(id, Reset::local()),
        }
    }

    /// The next end in the backlog, and its dialler. It is `None` once the host has crashed.
    pub(crate) fn poll_backlog(
        &mut self,
        port: Port,
        ticket: u64,
        cx: &Context<'_>,
    ) -> Poll<Option<(EndId, HostId)>> {
        let Some(binding) = self.network.ports.find(port, ticket) else {
            return Poll::Ready(None);
        };
        let Some(id) = binding.backlog.pop_front() else {
            self.wakers.register(&mut binding.waiter, cx.waker());
            return Poll::Pending;
        };
        Poll::Ready(Some((id, self.network.end(id.other()).host)))
    }
}
