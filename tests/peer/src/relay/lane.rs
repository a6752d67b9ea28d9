//! Decides whether and when each packet arrives. It does no I/O.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use fastrand::Rng;
use tokio::{sync::watch, time::Instant};

use super::{Conditions, Counters, Rate};

/// The payload of a TCP segment on Ethernet. A read is lost if any of its segments is.
const SEGMENT: usize = 1448;
const SHORTEST_RETRANSMISSION: Duration = Duration::from_millis(10);

/// What a relay's thread shares with its handle.
#[derive(Debug)]
pub(super) struct Network {
    pub(super) conditions: watch::Sender<Conditions>,
    counters: Mutex<Counters>,
}

impl Network {
    pub(super) fn new(conditions: Conditions) -> Self {
        Self {
            conditions: watch::Sender::new(conditions),
            counters: Mutex::default(),
        }
    }

    pub(super) fn counters(&self) -> MutexGuard<'_, Counters> {
        self.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The two directions of a new dialler.
    pub(super) fn lanes(self: &Arc<Self>) -> [Lane; 2] {
        let mut counters = self.counters();
        counters.diallers += 1;
        let seed = Rng::with_seed(self.conditions.borrow().seed).u64(..);
        let mut seeds = Rng::with_seed(seed ^ counters.diallers);
        let now = Instant::now();
        [(); 2].map(|()| Lane {
            network: self.clone(),
            rng: seeds.fork(),
            busy_until: now,
            last_arrival: now,
        })
    }

    pub(super) async fn outage_over(&self) {
        let mut conditions = self.conditions.subscribe();
        // The sender is in `self`, so the wait cannot fail.
        let _ = conditions.wait_for(|now| !now.outage).await;
    }
}

/// One direction of one dialler.
pub(super) struct Lane {
    network: Arc<Network>,
    rng: Rng,
    /// When the bottleneck will have passed all that waits for it.
    busy_until: Instant,
    last_arrival: Instant,
}

impl Lane {
    /// When each copy of a datagram arrives.
    pub(super) fn datagram(&mut self, length: usize, now: Instant) -> [Option<Instant>; 2] {
        let conditions = self.count(length);
        // Always the same draws, so that one datagram's fate does not shift the next one's.
        let [loss, duplication, jitter, second_jitter] = [(); 4].map(|()| self.rng.f64());
        if conditions.outage {
            return [None; 2];
        }
        if self.has_room_at(now) > now {
            self.network.counters().overflowed += 1;
            return [None; 2];
        }
        if loss < conditions.loss {
            self.network.counters().lost += 1;
            return [None; 2];
        }
        let earliest = self.pass(length, now, &conditions);
        let arrival = earliest + conditions.jitter.mul_f64(jitter);
        let copy = (duplication < conditions.duplication)
            .then(|| earliest + conditions.jitter.mul_f64(second_jitter));
        let mut counters = self.network.counters();
        counters.duplicated += u64::from(copy.is_some());
        counters.reordered += u64::from(arrival < self.last_arrival);
        self.last_arrival = self.last_arrival.max(arrival);
        [Some(arrival), copy]
    }

    /// When a read of a TCP stream arrives, unless an earlier one or an outage holds it up.
    pub(super) fn segments(&mut self, length: usize, now: Instant) -> Instant {
        let conditions = self.count(length);
        let mut arrival = self.pass(length, now, &conditions);
        arrival += conditions.jitter.mul_f64(self.rng.f64());
        if (0..length.div_ceil(SEGMENT)).any(|_| self.rng.f64() < conditions.loss) {
            self.network.counters().lost += 1;
            arrival += conditions.round_trip.max(SHORTEST_RETRANSMISSION);
        }
        arrival
    }

    /// When the bottleneck's queue is no longer over its bound.
    pub(super) fn has_room_at(&self, now: Instant) -> Instant {
        let Some(rate) = self.network.conditions.borrow().rate else {
            return now;
        };
        let backlog = self.busy_until.saturating_duration_since(now);
        now + backlog.saturating_sub(time_for(rate.queue, rate))
    }

    /// The most to read at once, so that a slow link gives a trickle and not rare bursts.
    pub(super) fn burst(&self) -> usize {
        let rate = self.network.conditions.borrow().rate;
        let in_10_ms = rate.and_then(|rate| usize::try_from(rate.bytes_per_second / 100).ok());
        in_10_ms.unwrap_or(usize::MAX).max(SEGMENT)
    }

    fn count(&self, length: usize) -> Conditions {
        let conditions = *self.network.conditions.borrow();
        let mut counters = self.network.counters();
        counters.packets += 1;
        counters.bytes += length as u64;
        counters.cut_off += u64::from(conditions.outage);
        conditions
    }

    /// Takes a packet through the bottleneck and the fixed delay.
    fn pass(&mut self, length: usize, now: Instant, conditions: &Conditions) -> Instant {
        self.busy_until = match conditions.rate {
            Some(rate) => self.busy_until.max(now) + time_for(length as u64, rate),
            None => now,
        };
        self.busy_until + conditions.round_trip / 2
    }
}

fn time_for(bytes: u64, rate: Rate) -> Duration {
    Duration::try_from_secs_f64(bytes as f64 / rate.bytes_per_second as f64)
        .unwrap_or(Duration::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delays of `count` datagrams of 1,000 bytes that are all sent at once.
    fn fates(conditions: Conditions, count: usize) -> (Vec<Vec<Duration>>, Counters) {
        let network = Arc::new(Network::new(conditions));
        let ([mut lane, _], now) = (network.lanes(), Instant::now());
        let delays = |_| {
            let arrivals = lane.datagram(1000, now).into_iter().flatten();
            arrivals.map(|arrival| arrival - now).collect()
        };
        ((0..count).map(delays).collect(), *network.counters())
    }

    #[test]
    fn chances_follow_the_seed_and_are_counted() {
        let ms = Duration::from_millis;
        let bad = Conditions::default().round_trip(ms(20)).jitter(ms(5));
        let bad = bad.loss(0.1).duplication(0.2);
        let (delays, counters) = fates(bad, 10_000);
        assert_eq!(delays, fates(bad, 10_000).0);
        assert_ne!(delays, fates(bad.seed(1), 10_000).0);
        let with = |copies| delays.iter().filter(|all| all.len() == copies).count() as u64;
        assert_eq!((with(0), with(2)), (counters.lost, counters.duplicated));
        assert!((900..1100).contains(&counters.lost), "{counters:?}");
        assert!((1650..1950).contains(&counters.duplicated), "{counters:?}");
        assert!(counters.reordered > 0);
        let allowed = ms(10)..=ms(15);
        assert!(delays.iter().flatten().all(|d| allowed.contains(d)));
    }

    #[test]
    fn a_bottleneck_spaces_datagrams_and_bounds_its_queue() {
        let (delays, counters) = fates(Conditions::default().rate(1000, 2500), 10);
        assert_eq!(delays.concat(), [1, 2, 3].map(Duration::from_secs));
        assert_eq!(counters.overflowed, 7);
    }
}
