//! The table of a connection's substreams: rules 16 to 18, once for every transport.
//!
//! It holds the backlog, the deadlines of the dial and of each open, the cap on their number, and
//! what the connection's reset does to each. A transport tells it what the peer has done.
//!
//! ```text
//! outbound   request_open -> start_open -> finish_open -> take
//! inbound                    admit      -> announce    -> take
//! ```

use alloc::{
    collections::{BTreeMap, VecDeque},
    string::ToString,
    vec::Vec,
};
use core::{mem, time::Duration};

use platform_core::{Direction, Instant, Limits, OpenError, Reset, ResetKind};

use crate::hub::Handle;

/// With this many substreams, no more is opened or admitted. It is well below the 32,768 streams
/// that SCTP has for each side.
pub const MAX_SUBSTREAMS: usize = 8192;

/// What a substream's [`Wire::unacknowledged`](platform_core::wire::Wire::unacknowledged) gives, when the
/// transport counts so many `bytes`.
///
/// A stream that has sent only its end, and has a count, is dropped at once: a system delivers that end
/// by itself. A connection does not, so such a substream gives no count until its end has arrived.
pub fn unacknowledged(bytes: usize, has_sent_data: bool) -> Option<usize> {
    (has_sent_data || bytes == 0).then_some(bytes)
}

/// What a transport keeps for each substream.
pub trait Entry {
    /// Whether both directions have ended in order. The connection's reset spares such a substream,
    /// whose caller may have yet to read the rest.
    fn is_finished(&self) -> bool;
}

/// The substreams of one connection, by a number that the transport chooses.
#[derive(Debug)]
pub struct Table<E> {
    entries: BTreeMap<u64, E>,
    reset: Option<Reset>,
    /// When the dial fails, until the peer has answered it.
    dial_deadline: Option<Instant>,
    open_timeout: Duration,

    /// When each open fails that the peer has yet to answer, the oldest first.
    open_deadlines: VecDeque<Instant>,
    /// The substreams of the oldest of those opens. The others have none yet.
    opening: VecDeque<u64>,
    outbound: VecDeque<u64>,

    /// The peer's substreams that are not ready to be taken.
    arriving: VecDeque<u64>,
    inbound: VecDeque<u64>,
    /// How many may be in `arriving` and `inbound` together.
    backlog: usize,

    changed: Vec<Handle>,
}

impl<E: Entry> Table<E> {
    /// The empty table of a dial that `began` then.
    pub fn new(limits: &Limits, began: Instant) -> Self {
        Self {
            entries: BTreeMap::new(),
            reset: None,
            dial_deadline: Some(began + limits.connect_timeout()),
            open_timeout: limits.connect_timeout(),
            open_deadlines: VecDeque::new(),
            opening: VecDeque::new(),
            outbound: VecDeque::new(),
            arriving: VecDeque::new(),
            inbound: VecDeque::new(),
            backlog: limits.inbound_substreams(),
            changed: Vec::new(),
        }
    }

    /// What counts toward [`MAX_SUBSTREAMS`]: the entries, and the opens that have none yet.
    pub fn count(&self) -> usize {
        self.entries.len() + self.unstarted_opens()
    }

    /// The entry of a substream.
    pub fn get(&self, id: u64) -> Option<&E> {
        self.entries.get(&id)
    }

    /// The entry of a substream, to change it.
    pub fn get_mut(&mut self, id: u64) -> Option<&mut E> {
        self.entries.get_mut(&id)
    }

    /// Every entry, with its number.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u64, &mut E)> {
        self.entries.iter_mut().map(|(id, entry)| (*id, entry))
    }

    /// Adds the entry of one of our own substreams, ahead of its [`start_open`](Self::start_open).
    pub fn insert(&mut self, id: u64, entry: E) {
        self.entries.insert(id, entry);
    }

    /// Forgets a substream that has been taken or abandoned, or that never got to be announced.
    pub fn remove(&mut self, id: u64) -> Option<E> {
        self.arriving.retain(|other| *other != id);
        self.entries.remove(&id)
    }

    /// Notes that the peer has answered the dial. No substream is taken before that.
    pub fn establish(&mut self) {
        if self.dial_deadline.take().is_some() {
            self.mark_changed(Handle::Connection);
        }
    }

    /// Whether the peer has answered the dial.
    pub fn is_established(&self) -> bool {
        self.dial_deadline.is_none()
    }

    /// Notes a call of `open_substream`, and starts its time.
    pub fn request_open(&mut self, now: Instant) -> Result<(), OpenError> {
        self.check_reset()?;
        if self.count() >= MAX_SUBSTREAMS {
            return Err(OpenError::TooMany);
        }
        self.open_deadlines.push_back(now + self.open_timeout);
        Ok(())
    }

    /// How many opens have yet to be taken.
    pub fn pending_opens(&self) -> usize {
        self.open_deadlines.len() + self.outbound.len()
    }

    /// How many opens wait for [`start_open`](Self::start_open).
    pub fn unstarted_opens(&self) -> usize {
        self.open_deadlines.len() - self.opening.len()
    }

    /// Gives the substream `id` to the oldest open that has none, if there is such an open.
    pub fn start_open(&mut self, id: u64) {
        if self.unstarted_opens() > 0 {
            self.opening.push_back(id);
        }
    }

    /// Has an open go on with the substream `new` in place of `old`. It keeps its place and deadline.
    pub(crate) fn restart_open(&mut self, old: u64, new: u64) {
        if let Some(id) = self.opening.iter_mut().find(|id| **id == old) {
            *id = new;
        }
    }

    /// The substream of the oldest open that is started and not finished.
    pub fn oldest_open(&self) -> Option<u64> {
        self.opening.front().copied()
    }

    /// Makes the [`oldest_open`](Self::oldest_open) ready to be taken, and stops its time. Opens
    /// finish in order, so the first to be taken is the one for the Noise handshake.
    pub fn finish_open(&mut self) {
        if let Some(id) = self.opening.pop_front() {
            self.open_deadlines.pop_front();
            self.outbound.push_back(id);
            self.mark_changed(Handle::Connection);
        }
    }

    /// Adds a substream of the peer's if there is room for it, and says whether there was. Only then
    /// is `accept` called, for its number and entry. Otherwise the transport must refuse it.
    #[must_use]
    pub fn admit(&mut self, accept: impl FnOnce() -> (u64, E)) -> bool {
        let waiting = self.arriving.len() + self.inbound.len();
        if waiting >= self.backlog || self.count() >= MAX_SUBSTREAMS {
            return false;
        }
        let (id, entry) = accept();
        self.entries.insert(id, entry);
        self.arriving.push_back(id);
        true
    }

    /// The oldest substream that is admitted and not announced.
    pub fn oldest_arrival(&self) -> Option<u64> {
        self.arriving.front().copied()
    }

    /// Makes an admitted substream ready to be taken.
    pub fn announce(&mut self, id: u64) {
        if let Some(place) = self.arriving.iter().position(|other| *other == id) {
            self.arriving.remove(place);
            self.inbound.push_back(id);
            self.mark_changed(Handle::Connection);
        }
    }

    /// Hands the oldest ready substream of `direction` to the caller. Its entry stays.
    pub fn take(&mut self, direction: Direction) -> Option<u64> {
        if self.reset.is_some() || !self.is_established() {
            return None;
        }
        match direction {
            Direction::Outbound => self.outbound.pop_front(),
            Direction::Inbound => self.inbound.pop_front(),
        }
    }

    /// For when nobody can take another substream: forgets the opens, and admits no more. It gives
    /// the substreams that were never taken, which the transport must end and remove.
    #[must_use]
    pub fn abandon_untaken(&mut self) -> Vec<u64> {
        self.backlog = 0;
        self.open_deadlines.clear();
        let ours = self.outbound.drain(..).chain(self.opening.drain(..));
        let theirs = self.inbound.drain(..).chain(self.arriving.drain(..));
        ours.chain(theirs).collect()
    }

    /// When the dial or the oldest open runs out of time.
    pub fn deadline(&self) -> Option<Instant> {
        if self.reset.is_some() {
            return None;
        }
        self.dial_deadline.or(self.open_deadlines.front().copied())
    }

    /// Whether the [`deadline`](Self::deadline) has passed, and so the connection must fail.
    pub fn is_overdue(&self, now: Instant) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= now)
    }

    /// Gives the connection's reset, if it has one.
    pub fn check_reset(&self) -> Result<(), Reset> {
        self.reset.clone().map_or(Ok(()), Err)
    }

    /// Resets the connection, unless it is reset already. `lose` is called for each substream that
    /// is not finished, with the reset that the substream is to show.
    pub fn fail(&mut self, reset: Reset, mut lose: impl FnMut(u64, &mut E, Reset)) {
        if self.reset.is_some() {
            return;
        }
        let loss = match reset.kind() {
            ResetKind::Local | ResetKind::ConnectionLost => reset.clone(),
            _ => Reset::new(ResetKind::ConnectionLost, reset.to_string()),
        };
        for (&id, entry) in &mut self.entries {
            if !entry.is_finished() {
                lose(id, entry, loss.clone());
                self.changed.push(Handle::Substream(id));
            }
        }
        self.reset = Some(reset);
        self.backlog = 0;
        self.mark_changed(Handle::Connection);
    }

    /// Notes that `handle` has something new to see.
    pub fn mark_changed(&mut self, handle: Handle) {
        self.changed.push(handle);
    }

    /// The handles to wake. The table's own methods mark those that they concern.
    pub fn take_changed(&mut self) -> Vec<Handle> {
        mem::take(&mut self.changed)
    }
}

#[cfg(test)]
mod tests;
