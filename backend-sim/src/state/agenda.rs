//! What is due, in the order of time and then of entry.

use std::{
    collections::{BTreeMap, VecDeque},
    num::NonZero,
    time::Duration,
};

use super::{
    connection::EndId,
    fault::Fault,
    time::{Nanos, Slot, nanos},
    wakers::Waiter,
};

pub(crate) enum Due {
    Wake(Waiter),
    /// The same for the WebSocket of the connection with this key. It must not hide a deadlock.
    KeepAlive(usize, Waiter),
    /// The first packet that this end has in flight arrives.
    Arrival(EndId),
    /// This end has been cut off for too long.
    GiveUp(EndId),
    Inject(Box<Fault>),
    Heal(Box<Fault>),
    /// A fault of the stock mix begins, and lasts so long.
    Mix(Nanos),
}

#[derive(Default)]
pub(crate) struct Agenda {
    pub(crate) now: Nanos,
    /// Entries that came in their order, as those with equal delays do. They need no search. Packets
    /// have a lane of their own, since each would overtake every long timer.
    lanes: [VecDeque<(Slot, Due)>; 2],
    others: BTreeMap<Slot, Due>,
    entered: u64,
    /// How many entries are [`Due::KeepAlive`].
    keep_alives: usize,
}

/// The order of entry is odd for a packet.
fn lane_of((_, order): Slot) -> usize {
    (order.get() % 2) as usize
}

impl Agenda {
    /// What is due never is not entered, so that it hides no deadlock.
    #[inline(always)]
    pub(crate) fn enter(&mut self, at: Nanos, due: Due) -> Option<Slot> {
        self.entered += 1;
        let order = NonZero::new(2 * self.entered + u64::from(matches!(due, Due::Arrival(_))))?;
        let slot = (at < Nanos::MAX).then_some((at.max(self.now), order))?;
        let lane = &mut self.lanes[lane_of(slot)];
        while let Some((later, due)) = lane.pop_back_if(|(last, _)| *last > slot) {
            self.others.insert(later, due);
        }
        self.keep_alives += usize::from(matches!(due, Due::KeepAlive(..)));
        lane.push_back((slot, due));
        Some(slot)
    }

    pub(crate) fn enter_after(&mut self, delay: Duration, due: Due) -> Option<Slot> {
        self.enter(self.now.saturating_add(nanos(delay)), due)
    }

    pub(crate) fn cancel(&mut self, slot: &mut Option<Slot>) -> Option<Due> {
        let slot = slot.take()?;
        // Moving each entry once is cheaper than closing a gap each time.
        let lane = &mut self.lanes[lane_of(slot)];
        while let Some((earlier, due)) = lane.pop_front_if(|(first, _)| *first <= slot) {
            self.others.insert(earlier, due);
        }
        let due = self.others.remove(&slot)?;
        Some(self.count_out(due))
    }

    #[inline(always)]
    fn count_out(&mut self, due: Due) -> Due {
        self.keep_alives -= usize::from(matches!(due, Due::KeepAlive(..)));
        due
    }

    /// Whether there are timers of keep-alives, and nothing else.
    #[inline(always)]
    pub(crate) fn has_only_keep_alives(&self) -> bool {
        let [timers, packets] = &self.lanes;
        self.keep_alives > 0 && self.keep_alives == timers.len() + packets.len() + self.others.len()
    }

    /// When each keep-alive's timer is due, and its connection's key.
    pub(crate) fn keep_alives(&self) -> impl Iterator<Item = (Nanos, usize)> {
        let lanes = self.lanes.iter().flatten().map(|(slot, due)| (slot, due));
        lanes
            .chain(&self.others)
            .filter_map(|(slot, due)| match due {
                Due::KeepAlive(key, _) => Some((slot.0, *key)),
                _ => None,
            })
    }

    /// Empties an agenda that [has only keep-alives](Self::has_only_keep_alives), and gives those.
    pub(crate) fn take_keep_alives(&mut self) -> Vec<(usize, Waiter)> {
        self.keep_alives = 0;
        let lanes = self.lanes.iter_mut().flat_map(|lane| lane.drain(..));
        let all = lanes.chain(std::mem::take(&mut self.others));
        all.filter_map(|(_, due)| match due {
            Due::KeepAlive(key, waiter) => Some((key, waiter)),
            _ => None,
        })
        .collect()
    }

    #[inline(always)]
    fn first_in_lanes(&self) -> Option<Slot> {
        match self.lanes.each_ref().map(VecDeque::front) {
            [Some(a), Some(b)] => Some(a.0.min(b.0)),
            [a, b] => Some(a.or(b)?.0),
        }
    }

    pub(crate) fn next_time(&self) -> Option<Nanos> {
        let firsts = self.others.keys().next().copied().into_iter();
        Some(firsts.chain(self.first_in_lanes()).min()?.0)
    }

    #[inline(always)]
    pub(crate) fn pop_due(&mut self) -> Option<Due> {
        let next = self.first_in_lanes();
        let due = match self.others.first_entry() {
            Some(other) if next.is_none_or(|next| *other.key() < next) => {
                (other.key().0 <= self.now).then(|| other.remove())?
            }
            _ => {
                let slot = next.filter(|slot| slot.0 <= self.now)?;
                self.lanes[lane_of(slot)].pop_front()?.1
            }
        };
        Some(self.count_out(due))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::random::Random;

    #[test]
    fn entries_leave_in_order_however_they_come_and_go() {
        let (mut agenda, mut random) = (Agenda::default(), Random::new(1, 0));
        let mut expected = Vec::new();
        for _ in 0..20_000 {
            match random.below(4) {
                0 | 1 => {
                    let at = agenda.now + random.below(4) * 10;
                    let due = [Due::Arrival, Due::GiveUp][random.index(2)](EndId::default());
                    expected.extend(agenda.enter(at, due));
                    expected.sort_unstable();
                }
                2 if !expected.is_empty() => {
                    let slot = expected.remove(random.index(expected.len()));
                    assert!(agenda.cancel(&mut Some(slot)).is_some());
                }
                _ => {
                    agenda.now += random.below(3);
                    let due = expected
                        .first()
                        .filter(|slot| slot.0 <= agenda.now)
                        .copied();
                    assert_eq!(agenda.pop_due().is_some(), due.is_some());
                    assert!(agenda.cancel(&mut due.clone()).is_none(), "another left");
                    expected.retain(|slot| Some(*slot) != due);
                }
            }
            assert_eq!(agenda.next_time(), expected.first().map(|slot| slot.0));
        }
    }
}
