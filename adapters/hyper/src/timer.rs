//! The platform's clock, told in std's instants as hyper wants it.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures::{FutureExt, future::BoxFuture};
use platform_core::Platform;
use sync_wrapper::SyncWrapper;

/// Gives hyper a platform's time, for its keep-alives and its pool.
#[derive(Clone, Debug)]
pub struct Timer<P> {
    platform: P,
    /// One moment on both clocks. A simulated one runs apart from std's.
    origin: (platform_core::Instant, Instant),
}

impl<P: Platform> Timer<P> {
    /// Waits on the clock of `platform`.
    pub fn new(platform: P) -> Self {
        let origin = (platform.now(), Instant::now());
        Self { platform, origin }
    }
}

impl<P: Platform> hyper::rt::Timer for Timer<P> {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        let sleep = self.platform.sleep(duration).boxed();
        Box::pin(Sleep(SyncWrapper::new(sleep)))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(deadline.saturating_duration_since(self.now()))
    }

    fn now(&self) -> Instant {
        self.origin.1 + (self.platform.now() - self.origin.0)
    }
}

struct Sleep(SyncWrapper<BoxFuture<'static, ()>>);

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.get_mut().poll_unpin(cx)
    }
}

impl hyper::rt::Sleep for Sleep {}
