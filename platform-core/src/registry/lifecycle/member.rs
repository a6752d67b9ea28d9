//! One entry in a registry, from its making to its drop.

use alloc::boxed::Box;
use core::{
    mem,
    pin::Pin,
    task::{Context, Waker},
};

use sync_wrapper::SyncWrapper;

use super::events;
use crate::{
    Address, ConnectError, ConnectErrorKind, Counts, Details, Instant, Registry, Reset, ResetKind,
    Ticket,
};

type Sleep = Pin<Box<dyn Future<Output = ()> + Send>>;

#[derive(Clone, Copy)]
pub(super) enum Role {
    Dial,
    Stream,
    /// A stream that has begun to close, which a shutdown waits for.
    Closing,
    Connection,
    Task,
    /// The task of a dropped stream.
    Lingering,
}

impl Role {
    pub(super) const COUNT: usize = Self::Lingering as usize + 1;
}

/// It counts as open for as long as it lives.
pub(crate) struct Member {
    ticket: Ticket,
    role: Role,
    slot: usize,
    /// The same as the slot's, so that a poll by the same task takes no lock.
    waker: Option<Waker>,
    /// A stream's bytes that are in the counts already.
    sent: u64,
    received: u64,
    /// A stream's timer for the end of a shutdown's grace. The box keeps an idle stream small.
    grace: Option<Box<SyncWrapper<Sleep>>>,
}

impl Registry {
    pub(in crate::registry) fn begin_task(&self) -> Member {
        // Ids are for connections.
        let ticket = Ticket {
            registry: self.clone(),
            id: 0,
            epoch: 0,
        };
        ticket.enter(Role::Task)
    }
}

impl Ticket {
    fn count(&self, change: impl FnOnce(&mut Counts)) {
        (self.registry).with_members(|members| change(&mut members.counts));
    }

    #[inline]
    fn is_stale(&self) -> bool {
        self.registry.epoch() != self.epoch
    }

    fn enter(&self, role: Role) -> Member {
        let slot = self.registry.with_members(|members| {
            members.counts.open[role as usize] += 1;
            members.take_slot()
        });
        Member {
            ticket: self.clone(),
            role,
            slot,
            waker: None,
            sent: 0,
            received: 0,
            grace: None,
        }
    }

    pub(crate) fn begin_dial(&self, address: &Address) -> Member {
        events::dialling(self.id, address);
        let transport = address.transport() as usize;
        self.count(|counts| counts.dials[transport] += 1);
        self.enter(Role::Dial)
    }

    pub(crate) fn begin_stream(&self) -> Member {
        self.enter(Role::Stream)
    }

    pub(crate) fn begin_connection(&self) -> Member {
        self.enter(Role::Connection)
    }

    pub(in crate::registry) fn begin_lingering(&self) -> Member {
        self.enter(Role::Lingering)
    }
}

impl Member {
    /// Has `cx` woken at a network change or a shutdown. Call it before looking for either.
    pub(crate) fn register(&mut self, cx: &Context<'_>) {
        let is_known = |known: &Waker| known.will_wake(cx.waker());
        if !self.waker.as_ref().is_some_and(is_known) {
            self.waker = Some(cx.waker().clone());
            let waker = cx.waker().clone();
            let _replaced = (self.ticket.registry)
                .with_members(|members| members.slots.get_mut(self.slot)?.waker.replace(waker));
        }
    }

    /// Ends a shutdown's grace on time. The `Shutdown` future does that too, but it may have been
    /// dropped, as it is when one of the platform's own tasks awaits it.
    pub(crate) fn enforce_grace(
        &mut self,
        cx: &Context<'_>,
        sleep_until: impl FnOnce(Instant) -> Sleep,
    ) {
        if !self.is_shutting_down() {
            return;
        }
        let registry = &self.ticket.registry;
        let Some(deadline) = registry.with_members(|members| members.grace_ends) else {
            return;
        };
        let grace =
            (self.grace).get_or_insert_with(|| SyncWrapper::new(sleep_until(deadline)).into());
        let cx = &mut Context::from_waker(cx.waker());
        if grace.get_mut().as_mut().poll(cx).is_ready() {
            self.grace = None;
            registry.end_grace();
        }
    }

    pub(crate) fn begin_closing(&mut self) {
        let before = mem::replace(&mut self.role, Role::Closing);
        self.ticket.count(|counts| {
            counts.open[before as usize] -= 1;
            counts.open[Role::Closing as usize] += 1;
        });
    }

    pub(crate) fn is_shutting_down(&self) -> bool {
        self.ticket.registry.is_shutting_down()
    }

    /// The reset that a network change or a shutdown has caused since the dial began.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Reset> {
        if self.ticket.is_stale() {
            return Err(self.stale_reset());
        }
        Ok(())
    }

    #[cold]
    fn stale_reset(&self) -> Reset {
        let cause = if self.is_shutting_down() {
            "the platform has shut down"
        } else {
            "the network has changed"
        };
        Reset::new(ResetKind::ConnectionLost, cause)
    }

    /// The error of a dial that may not go on.
    pub(crate) fn check_dial(&self) -> Result<(), ConnectError> {
        let (kind, cause) = if self.is_shutting_down() {
            (ConnectErrorKind::ShutDown, "it dials no more")
        } else if self.ticket.is_stale() {
            (ConnectErrorKind::ConnectionLost, "the network has changed")
        } else {
            return Ok(());
        };
        Err(ConnectError::new(kind, cause))
    }

    pub(crate) fn end_dial(&self, failure: Option<&ConnectError>) {
        let Some(error) = failure else {
            return events::open(self.ticket.id);
        };
        events::dial_failed(self.ticket.id, error);
        let kind = error.kind() as usize;
        self.ticket.count(|counts| counts.failed_dials[kind] += 1);
    }

    #[inline]
    pub(crate) fn count_bytes(&mut self, details: &Details) {
        let sent = details.bytes_sent - mem::replace(&mut self.sent, details.bytes_sent);
        let received =
            details.bytes_received - mem::replace(&mut self.received, details.bytes_received);
        if sent > 0 || received > 0 {
            self.ticket.count(|counts| {
                counts.bytes_sent += sent;
                counts.bytes_received += received;
            });
        }
    }

    pub(crate) fn end_stream(&self, details: &Details, reset: Option<&Reset>) {
        events::stream_ended(details, reset);
        if let Some(reset) = reset {
            self.count_reset(reset);
        }
    }

    pub(crate) fn end_connection(self, reset: &Reset) {
        events::connection_reset(self.ticket.id, reset);
        self.count_reset(reset);
    }

    fn count_reset(&self, reset: &Reset) {
        let kind = reset.kind() as usize;
        self.ticket.count(|counts| counts.resets[kind] += 1);
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let (_own_waker, shutdowns) = self.ticket.registry.with_members(|members| {
            members.counts.open[self.role as usize] -= 1;
            (
                members.free_slot(self.slot),
                mem::take(&mut members.waiting),
            )
        });
        shutdowns.iter().for_each(Waker::wake_by_ref);
    }
}
