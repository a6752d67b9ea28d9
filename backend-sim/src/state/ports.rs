//! The ports that listen, and their backlogs.

use std::collections::{BTreeMap, VecDeque};

use super::{connection::EndId, host::Port, wakers::Waiter};

pub(crate) struct Binding {
    /// Tells a listener from one that had the port before a crash.
    pub(crate) ticket: u64,
    pub(crate) backlog: VecDeque<EndId>,
    pub(crate) waiter: Option<Waiter>,
}

#[derive(Default)]
pub(crate) struct Ports {
    pub(crate) bound: BTreeMap<Port, Binding>,
    pub(crate) tickets: u64,
}

impl Ports {
    pub(crate) fn find(&mut self, port: Port, ticket: u64) -> Option<&mut Binding> {
        self.bound.get_mut(&port).filter(|b| b.ticket == ticket)
    }
}
