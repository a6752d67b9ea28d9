//! What a dial and a stream hold in place of a [`Member`](super::member::Member), without the
//! `lifecycle` feature.

use core::task::Context;

use super::Ticket;
use crate::{Address, ConnectError, Details, Reset};

pub(crate) struct Unwatched;

impl Ticket {
    pub(crate) fn begin_dial(&self, _: &Address) -> Unwatched {
        Unwatched
    }

    pub(crate) fn begin_stream(&self) -> Unwatched {
        Unwatched
    }
}

impl Unwatched {
    pub(crate) fn register(&mut self, _: &Context<'_>) {}

    pub(crate) fn check(&self) -> Result<(), Reset> {
        Ok(())
    }

    pub(crate) fn check_dial(&self) -> Result<(), ConnectError> {
        Ok(())
    }

    pub(crate) fn end_dial(&self, _: Option<&ConnectError>) {}

    pub(crate) fn count_bytes(&mut self, _: &Details) {}

    pub(crate) fn begin_closing(&mut self) {}

    pub(crate) fn end_stream(&self, _: &Details, _: Option<&Reset>) {}
}
