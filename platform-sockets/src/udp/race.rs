//! Racing a name's addresses over UDP, on the terms of [the race for TCP](crate::dial::race).
//!
//! A connection exists before its peer is reached (rule 18), so this race is no future: the connection
//! drives it.

use std::{
    net::SocketAddr,
    ops::{Deref, DerefMut},
    time::Instant,
    vec,
};

use platform_core::{ConnectError, Reset, ResetKind, Ticket};

use super::unreachable;
use crate::dial::race::{HEAD_START, MAX_ATTEMPTS, interleave};

type Start<T> = Box<dyn Fn(SocketAddr, Instant) -> Result<T, ConnectError> + Send>;

/// The attempts that are running, as a slice that is never empty.
pub(crate) struct Race<T> {
    running: Vec<T>,
    waiting: vec::IntoIter<SocketAddr>,
    start: Start<T>,
    ticket: Ticket,
    /// `None` until the first attempt is driven, since nothing is sent before that.
    next_start: Option<Instant>,
    /// The failure that says most, so far.
    failure: Option<Reset>,
}

impl<T> Race<T> {
    /// Makes the first attempt that can be made.
    pub(crate) fn new(
        addresses: &[SocketAddr],
        ticket: Ticket,
        now: Instant,
        start: impl Fn(SocketAddr, Instant) -> Result<T, ConnectError> + Send + 'static,
    ) -> Result<Self, ConnectError> {
        let canonical = |address: &SocketAddr| (address.ip().to_canonical(), address.port()).into();
        let mut ordered = interleave(addresses.iter().map(canonical).collect());
        ordered.truncate(MAX_ATTEMPTS);
        let mut race = Self {
            running: Vec::new(),
            waiting: ordered.into_iter(),
            start: Box::new(start),
            ticket,
            next_start: None,
            failure: None,
        };
        race.start_next(now)?;
        race.next_start = None;
        Ok(race)
    }

    /// Passes over the addresses for which no socket can be had.
    fn start_next(&mut self, now: Instant) -> Result<(), ConnectError> {
        self.next_start = Some(now + HEAD_START);
        let mut failure = unreachable("cannot reach the peer", "it has no address");
        for address in &mut self.waiting {
            self.ticket.log_attempt(address);
            match (self.start)(address, now) {
                Ok(attempt) => {
                    self.running.push(attempt);
                    return Ok(());
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// When to call [`pass_time`](Self::pass_time), if an address is left.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.next_start.filter(|_| self.waiting.len() > 0)
    }

    /// Adds an attempt if the one before has had its head start.
    pub(crate) fn pass_time(&mut self, now: Instant) {
        self.next_start.get_or_insert(now + HEAD_START);
        if self.due().is_some_and(|due| due <= now) {
            // If none can be made, those that are running go on.
            let _ = self.start_next(now);
        }
    }

    /// Drops an attempt, and adds the next at the end. If it was the last one, it stays, and the race is
    /// lost.
    pub(crate) fn fail(&mut self, index: usize, reset: Reset, now: Instant) -> Result<(), Reset> {
        // A peer that answered, as with a wrong certificate, says more than the system's errors do.
        let earlier = self
            .failure
            .take()
            .filter(|earlier| earlier.kind() != ResetKind::Io);
        let failure = earlier.unwrap_or(reset);
        if self.start_next(now).is_err() && self.running.len() == 1 {
            return Err(failure);
        }
        self.failure = Some(failure);
        self.running.remove(index);
        Ok(())
    }

    /// Ends the race, and closes the sockets of all but the winner.
    pub(crate) fn win(&mut self, index: usize) {
        self.running = vec![self.running.swap_remove(index)];
        self.waiting = vec::IntoIter::default();
    }
}

impl<T> Deref for Race<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.running
    }
}

impl<T> DerefMut for Race<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.running
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each attempt is its port. No socket can be had for port 0.
    fn race(addresses: &[&str], now: Instant) -> Result<Race<u16>, ConnectError> {
        let addresses: Vec<_> = addresses.iter().map(|text| text.parse().unwrap()).collect();
        let ticket = platform_core::Registry::default().ticket();
        Race::new(&addresses, ticket, now, |address, _| match address.port() {
            0 => Err(unreachable("no socket", address)),
            port => Ok(port),
        })
    }

    #[test]
    fn the_families_take_turns_each_after_a_head_start_or_a_failure() {
        let began = Instant::now();
        let addresses = [
            "[::1]:1",
            "[::1]:3",
            "[::1]:5",
            "127.0.0.1:2",
            "127.0.0.1:0",
        ];
        let mut race = race(&addresses, began).unwrap();
        let first_poll = began + 10 * HEAD_START;
        race.pass_time(first_poll);
        assert_eq!(
            (&*race, race.due()),
            (&[1][..], Some(first_poll + HEAD_START))
        );
        let now = first_poll + HEAD_START;
        race.pass_time(now);
        assert_eq!(*race, [1, 2]);
        race.fail(0, Reset::local(), now).unwrap();
        assert_eq!(*race, [2, 3]);
        race.pass_time(now + HEAD_START);
        assert_eq!((&*race, race.due()), (&[2, 3, 5][..], None));
    }

    #[test]
    fn a_winner_ends_it_and_the_attempts_are_bounded() {
        let now = Instant::now();
        for has_winner in [false, true] {
            let mut race = race(&["127.0.0.1:1"; 100], now).unwrap();
            if has_winner {
                race.win(0);
            }
            (0..200).for_each(|step| race.pass_time(now + step * HEAD_START));
            assert_eq!(race.len(), if has_winner { 1 } else { MAX_ATTEMPTS });
        }
    }

    #[test]
    fn a_lost_race_gives_the_failure_that_says_most() {
        let now = Instant::now();
        assert!(race(&["127.0.0.1:0"], now).is_err());
        let mut race = race(&["127.0.0.1:1"; 3], now).unwrap();
        let refused = Reset::new(ResetKind::Io, "refused");
        let wrong = Reset::new(ResetKind::Protocol, "a wrong certificate");
        race.fail(0, refused.clone(), now).unwrap();
        race.fail(0, wrong.clone(), now).unwrap();
        assert_eq!(race.fail(0, refused, now), Err(wrong));
    }
}
