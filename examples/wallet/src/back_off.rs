//! How long to wait before the next try.

use std::time::Duration;

use platform_core::Entropy;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(16);

/// Pauses that double.
pub(crate) struct BackOff(Duration);

impl BackOff {
    pub(crate) fn new() -> Self {
        Self(FIRST)
    }

    /// Up to half of each pause is left out at random, so that a node's clients do not all come back at once.
    pub(crate) fn next(&mut self, entropy: &impl Entropy) -> Duration {
        let mut random = [0];
        entropy.fill_random(&mut random);
        let pause = self.0 - self.0 / 2 * random[0].into() / u8::MAX.into();
        self.0 = LONGEST.min(2 * self.0);
        pause
    }
}
