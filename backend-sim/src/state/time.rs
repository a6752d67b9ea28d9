//! Simulated time.

use std::{num::NonZero, time::Duration};

/// Time since the run began. The largest value stands for never.
pub(crate) type Nanos = u64;

/// An entry's place in the agenda: its time, and then the order of entry.
pub(crate) type Slot = (Nanos, NonZero<u64>);

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
