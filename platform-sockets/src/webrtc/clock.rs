//! A platform's clock without its runtime's type, which streams do not carry.

use std::{sync::Arc, time::Duration};

use platform_core::{Clock, Instant, future::YieldNow};

use crate::clock::Sleep;

#[derive(Clone)]
pub(crate) struct AnyClock(Arc<dyn Clock<Sleep = Sleep, Yield = YieldNow> + Send + Sync>);

impl AnyClock {
    pub(super) fn new(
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
