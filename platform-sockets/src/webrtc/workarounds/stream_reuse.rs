//! The SCTP stream numbers of the channels that we open.
//!
//! A channel closes by a reset of each direction. sctp-proto 0.11.0 frees the number once the peer
//! has answered our reset, though the peer's own may have been lost and be yet to come again. A new
//! channel under that number would be ignored, or closed by the late reset. So a number rests before
//! it is used again.
//!
//! str0m gives the lowest free number to the next channel. That is why we use the three libraries that it
//! is made of, and choose the numbers here.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// In seconds. It is longer than any silence that a connection survives.
const FULL_REST: u32 = 60;
/// Where the peer has too few streams for that: js-libp2p has 1,024. It covers several repeats.
const SHORT_REST: u32 = 5;

/// One of ours that never has a channel, so to reset it does nothing.
pub(crate) const SPARE: u16 = 2;

pub(crate) struct Numbers {
    began: Instant,
    /// The lowest that was never used. DTLS clients take the even ones, and 0 is the handshake's.
    fresh: u32,
    /// How many streams the peer has.
    pub(crate) limit: u16,
    /// Each with the second in which it was closed.
    resting: VecDeque<(u16, u32)>,
}

impl Numbers {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            began: now,
            fresh: u32::from(SPARE) + 2,
            limit: u16::MAX,
            resting: VecDeque::new(),
        }
    }

    fn second(&self, now: Instant) -> u32 {
        now.saturating_duration_since(self.began).as_secs() as u32
    }

    pub(crate) fn was_ours(&self, number: u16) -> bool {
        number != 0 && number.is_multiple_of(2) && u32::from(number) < self.fresh
    }

    pub(crate) fn take(&mut self, now: Instant) -> Option<u16> {
        let has_fresh = self.fresh < self.limit.into();
        let rest = if has_fresh { FULL_REST } else { SHORT_REST };
        let second = self.second(now);
        if let Some((number, _)) = self
            .resting
            .pop_front_if(|(_, since)| *since + rest <= second)
        {
            return Some(number);
        }
        has_fresh.then(|| {
            self.fresh += 2;
            (self.fresh - 2) as u16
        })
    }

    pub(crate) fn give_back(&mut self, number: u16, now: Instant) {
        if self.was_ours(number) {
            self.resting.push_back((number, self.second(now)));
        }
    }

    /// When [`take`](Self::take) will next give one, after it has given none.
    pub(crate) fn next_free(&self) -> Option<Instant> {
        let (_, since) = self.resting.front()?;
        Some(self.began + Duration::from_secs((since + SHORT_REST).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_rests_as_long_as_the_peers_streams_allow() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut numbers = Numbers::new(start);
        numbers.limit = 10;
        assert_eq!(numbers.take(start), Some(4));
        numbers.give_back(4, start);
        numbers.give_back(3, start);
        assert_eq!(numbers.take(at(59)), Some(6));
        assert_eq!(numbers.take(at(60)), Some(4));
        assert_eq!(numbers.take(at(60)), Some(8));
        numbers.give_back(6, at(60));
        assert_eq!(numbers.take(at(64)), None);
        assert_eq!(numbers.next_free(), Some(at(65)));
        assert_eq!(numbers.take(at(65)), Some(6));
    }
}
