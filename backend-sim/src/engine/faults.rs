//! Beginning and ending a fault.

use crate::state::{
    command::Command,
    fault::{Fault, Kind},
    world::World,
};

impl World {
    pub(crate) fn inject(&mut self, fault: &Fault) {
        self.note(format!("injected: {fault}"));
        match fault.kind {
            Kind::Reset(host) => return self.reset_connections(host),
            Kind::Crash(host) => {
                self.lose_sockets(host);
                self.command(Command::Kill(host));
            }
            _ => {}
        }
        self.faults.add(fault);
        self.review_cuts();
    }

    pub(crate) fn heal(&mut self, fault: &Fault) {
        if !self.faults.remove(fault) {
            return;
        }
        self.note(format!("healed: {fault}"));
        if let Kind::Crash(host) = fault.kind
            && !self.faults.is_down(host)
        {
            self.command(Command::Restart(host));
        }
        self.review_cuts();
    }
}
