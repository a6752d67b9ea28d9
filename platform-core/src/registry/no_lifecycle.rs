//! What takes the place of `lifecycle.rs` without that feature. It does nothing, so a wasm module
//! links no code to count, log or wake.

use core::task::Context;

use super::{Registry, Ticket};
use crate::{Address, ConnectError, Details, Instant, Reset};

pub(super) mod events {
    use core::{net::SocketAddr, time::Duration};

    pub(crate) fn attempt(_: u64, _: SocketAddr) {}

    pub(crate) fn step(_: u64, _: &str, _: Duration) {}
}

pub(crate) struct Member;

impl Registry {
    pub(super) fn begin_task(&self) -> Member {
        Member
    }
}

impl Ticket {
    pub(crate) fn begin_dial(&self, _: &Address) -> Member {
        Member
    }

    pub(crate) fn begin_stream(&self) -> Member {
        Member
    }

    pub(crate) fn begin_connection(&self) -> Member {
        Member
    }

    pub(super) fn begin_lingering(&self) -> Member {
        Member
    }
}

impl Member {
    pub(crate) fn register(&mut self, _: &Context<'_>) {}

    pub(crate) fn enforce_grace<S>(&mut self, _: &Context<'_>, _: impl FnOnce(Instant) -> S) {}

    pub(crate) fn begin_closing(&mut self) {}

    pub(crate) fn is_shutting_down(&self) -> bool {
        false
    }

    pub(crate) fn check(&self) -> Result<(), Reset> {
        Ok(())
    }

    pub(crate) fn check_dial(&self) -> Result<(), ConnectError> {
        Ok(())
    }

    pub(crate) fn end_dial(&self, _: Option<&ConnectError>) {}

    pub(crate) fn count_bytes(&mut self, _: &Details) {}

    pub(crate) fn end_stream(&self, _: &Details, _: Option<&Reset>) {}

    pub(crate) fn end_connection(self, _: &Reset) {}
}
