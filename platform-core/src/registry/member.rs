//! One entry in a registry, from its making to its drop.

use core::{
    mem,
    task::{Context, Waker},
};

use super::{IS_WATCHING, Slot, State, Ticket, events};
use crate::{ConnectError, ConnectErrorKind, Counts, Details, Reset};

/// Each lingering stream holds a socket or a substream.
const MAX_LINGERING: usize = 1024;
/// The stream that passes this is still taken, so that one message of any size is delivered.
const MAX_LINGERING_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Role {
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
    /// A lingering task's part of `lingering_bytes`.
    unsent: usize,
}

impl State {
    fn take_slot(&mut self) -> usize {
        let slot = self.vacant;
        match self.slots.get(slot) {
            Some(vacant) => self.vacant = vacant.next_vacant,
            None => {
                self.slots.push(Slot::default());
                self.vacant += 1;
            }
        }
        slot
    }

    fn free_slot(&mut self, index: usize) -> Option<Waker> {
        let slot = self.slots.get_mut(index)?;
        slot.next_vacant = mem::replace(&mut self.vacant, index);
        slot.waker.take()
    }
}

impl Ticket {
    fn count(&self, change: impl FnOnce(&mut Counts)) {
        if IS_WATCHING {
            self.registry.0.with(|state| change(&mut state.counts));
        }
    }

    pub(crate) fn enter(&self, role: Role) -> Member {
        let slot = self.registry.0.with(|state| {
            state.counts.open[role as usize] += 1;
            if IS_WATCHING { state.take_slot() } else { 0 }
        });
        Member {
            ticket: self.clone(),
            role,
            slot,
            waker: None,
            sent: 0,
            received: 0,
            unsent: 0,
        }
    }

    #[cfg(feature = "lifecycle")]
    pub(crate) fn begin_stream(&self) -> Member {
        self.enter(Role::Stream)
    }

    #[cfg(feature = "lifecycle")]
    pub(crate) fn begin_dial(&self, address: &crate::Address) -> Member {
        events::dialling(self.id, address);
        let transport = address.transport() as usize;
        self.count(|counts| counts.dials[transport] += 1);
        self.enter(Role::Dial)
    }

    /// Enters the task of a dropped stream that holds `unsent` bytes, if the bounds of rule 14 allow.
    pub(crate) fn linger(&self, unsent: usize) -> Option<Member> {
        let mut member = self.enter(Role::Lingering);
        member.unsent = unsent;
        let has_room = self.registry.0.with(|state| {
            let before = state.lingering_bytes;
            state.lingering_bytes += unsent;
            state.counts.lingering() <= MAX_LINGERING && before < MAX_LINGERING_BYTES
        });
        has_room.then_some(member)
    }
}

impl Member {
    /// Has `cx` woken at a network change or a shutdown. Call it before looking for either.
    pub(crate) fn register(&mut self, cx: &Context<'_>) {
        let is_known = |known: &Waker| known.will_wake(cx.waker());
        if IS_WATCHING && !self.waker.as_ref().is_some_and(is_known) {
            self.waker = Some(cx.waker().clone());
            let waker = cx.waker().clone();
            let _replaced = (self.ticket.registry.0)
                .with(|state| state.slots.get_mut(self.slot)?.waker.replace(waker));
        }
    }

    pub(crate) fn begin_closing(&mut self) {
        if IS_WATCHING {
            let before = mem::replace(&mut self.role, Role::Closing);
            self.ticket.count(|counts| {
                counts.open[before as usize] -= 1;
                counts.open[Role::Closing as usize] += 1;
            });
        }
    }

    pub(crate) fn is_shutting_down(&self) -> bool {
        IS_WATCHING && self.ticket.registry.0.is_shutting_down()
    }

    /// The reset of a stream or a connection that may not go on.
    pub(crate) fn check(&self) -> Result<(), Reset> {
        self.ticket.check()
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
        let shared = &self.ticket.registry.0;
        let woken = shared.with(|state| {
            // Saturating, for the target on which a registry remembers nothing.
            let open = &mut state.counts.open[self.role as usize];
            *open = open.saturating_sub(1);
            state.lingering_bytes = state.lingering_bytes.saturating_sub(self.unsent);
            IS_WATCHING.then(|| (state.free_slot(self.slot), mem::take(&mut state.waiting)))
        });
        if let Some((_own_waker, shutdowns)) = woken {
            shutdowns.iter().for_each(Waker::wake_by_ref);
        }
    }
}
