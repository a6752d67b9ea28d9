//! Tells a deadlock from a wait when only the timers of keep-alives are set.
//!
//! Pings that are answered change nothing, and would go on to the time limit. But a ping that is not
//! answered ends a wait. A waker that is registered does not tell which it will be, since its future may
//! have been dropped. So both ends are woken, with no time passing, to see who reads again.

use crate::state::{connection::EndId, time::Nanos, world::World};

#[derive(Default)]
pub(super) struct RollCall {
    is_under_way: bool,
    /// The last one found a ping that will get no answer, and is due then.
    not_before: Nanos,
}

pub(super) enum Finding {
    /// Tasks have been woken. Ask again once they all wait.
    Called,
    /// Nothing but pings and pongs can ever happen.
    Deadlock,
    TimeMayHelp,
}

impl RollCall {
    /// Call it whenever every task waits.
    pub(super) fn take(&mut self, world: &mut World) -> Finding {
        let was_under_way = std::mem::take(&mut self.is_under_way);
        if !world.agenda.has_only_keep_alives() || world.agenda.now < self.not_before {
            return Finding::TimeMayHelp;
        }
        if !was_under_way {
            self.is_under_way = true;
            world.call_roll();
            return Finding::Called;
        }
        let unanswered = (world.agenda.keep_alives()).filter(|&(_, key)| !world.will_answer(key));
        let Some(last) = unanswered.map(|(at, _)| at).max() else {
            return Finding::Deadlock;
        };
        self.not_before = last;
        Finding::TimeMayHelp
    }
}

impl World {
    /// A timer that is still awaited sets itself again.
    fn call_roll(&mut self) {
        for (key, waiter) in self.agenda.take_keep_alives() {
            self.wakers.wake(&mut Some(waiter));
            let connection = self.network.connections.get_mut(key);
            for end in connection.into_iter().flat_map(|both| &mut both.ends) {
                end.is_reading = false;
                self.wakers.wake(&mut end.waiter);
            }
        }
    }

    fn will_answer(&self, key: usize) -> bool {
        self.network.connections.get(key).is_some_and(|both| {
            let mut ends = both.ends.iter();
            ends.all(|end| end.answers_pings && end.is_reading) && !self.has_outage(EndId(key, 0))
        })
    }
}
