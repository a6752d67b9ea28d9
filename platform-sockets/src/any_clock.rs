//! A platform's clock without its runtime's type, which streams do not carry.

use std::{sync::Arc, time::Duration};

use platform_core::{Clock, Instant, future::YieldNow};

use crate::clock::{ORIGIN, Sleep};

#[derive(Clone)]
pub(crate) struct AnyClock(Arc<dyn Clock<Sleep = Sleep, Yield = YieldNow> + Send + Sync>);

impl AnyClock {
    pub(crate) fn new(
        clock: impl Clock<Sleep = Sleep, Yield = YieldNow> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(clock))
    }
}

impl Clock for AnyClock {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        self.0.now()
    }

    fn unix_time(&self) -> Duration {
        self.0.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        self.0.sleep_until(deadline)
    }

    fn yield_now(&self) -> YieldNow {
        self.0.yield_now()
    }
}

/// A time of this clock, for libraries that count in the standard type.
pub(crate) fn to_std(instant: Instant) -> std::time::Instant {
    *ORIGIN + instant.since_origin()
}

pub(crate) fn from_std(instant: std::time::Instant) -> Instant {
    Instant::from_origin(instant.saturating_duration_since(*ORIGIN))
}
