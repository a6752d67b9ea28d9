//! A platform that is chosen at run time.

mod handles;

use alloc::{boxed::Box, sync::Arc};
use core::{fmt, pin::Pin, time::Duration};

pub use handles::BoxedStream;

use crate::{
    Address, AddressKind, BoxedConnection, Clock, ConnectError, Dial, Entropy, Instant, Limits,
    Needs, Network, Platform, Registry, Restriction, Spawn, Transport,
};

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Dialling<T> = Boxed<Result<T, ConnectError>>;

/// Any [`Platform`] as one type, so that a program can pick its backend without generics.
///
/// Each dial, stream, timer and task costs one more allocation, and each call is indirect.
///
/// ```
/// use platform_core::{BoxedPlatform, BoxedStream, Platform};
///
/// struct Wallet {
///     platform: BoxedPlatform,
///     server: Option<BoxedStream>,
/// }
///
/// fn wallet(a: impl Platform, b: Option<impl Platform>) -> Wallet {
///     let platform = b.map_or_else(|| BoxedPlatform::new(a), BoxedPlatform::new);
///     Wallet { platform, server: None }
/// }
/// ```
#[derive(Clone)]
pub struct BoxedPlatform(Arc<dyn Erased>);

impl BoxedPlatform {
    /// Boxes `platform`.
    pub fn new(platform: impl Platform) -> Self {
        Self(Arc::new(Backend(platform)))
    }
}

impl fmt::Debug for BoxedPlatform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoxedPlatform").finish_non_exhaustive()
    }
}

struct Backend<P>(P);

/// Every method of a platform, with no generics.
trait Erased: Send + Sync {
    fn supports(&self, kind: AddressKind) -> bool;
    fn limits(&self) -> Limits;
    fn restriction(&self) -> Restriction;
    fn honours(&self, transport: Transport) -> Needs;
    fn refusal(&self, address: &Address) -> ConnectError;
    fn registry(&self) -> &Registry;
    fn dial_stream(&self, dial: Dial) -> Dialling<BoxedStream>;
    fn dial_multistream(&self, dial: Dial) -> Dialling<BoxedConnection<BoxedStream>>;
    fn fetch(&self) -> Option<crate::Fetch>;
    fn dial_fetch(&self, dial: Dial) -> Option<Dialling<BoxedStream>>;
    fn now(&self) -> Instant;
    fn unix_time(&self) -> Duration;
    fn sleep_until(&self, deadline: Instant) -> Boxed<()>;
    fn sleep(&self, duration: Duration) -> Boxed<()>;
    fn yield_now(&self) -> Boxed<()>;
    fn spawn(&self, name: &str, task: Boxed<()>);
    fn fill_random(&self, buffer: &mut [u8]);
}

fn boxed<T: 'static, U: 'static>(
    dial: impl Future<Output = Result<T, ConnectError>> + Send + 'static,
    erase: fn(T) -> U,
) -> Dialling<U> {
    Box::pin(async move { dial.await.map(erase) })
}

impl<P: Platform> Erased for Backend<P> {
    fn supports(&self, kind: AddressKind) -> bool {
        self.0.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn restriction(&self) -> Restriction {
        self.0.restriction()
    }

    fn honours(&self, transport: Transport) -> Needs {
        self.0.honours(transport)
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        self.0.refusal(address)
    }

    fn registry(&self) -> &Registry {
        self.0.registry()
    }

    fn dial_stream(&self, dial: Dial) -> Dialling<BoxedStream> {
        boxed(self.0.dial_stream(dial), BoxedStream::new)
    }

    fn dial_multistream(&self, dial: Dial) -> Dialling<BoxedConnection<BoxedStream>> {
        boxed(self.0.dial_multistream(dial), |connection| {
            BoxedConnection::new(handles::BoxingSubstreams(connection))
        })
    }

    fn fetch(&self) -> Option<crate::Fetch> {
        self.0.fetch()
    }

    fn dial_fetch(&self, dial: Dial) -> Option<Dialling<BoxedStream>> {
        Some(boxed(self.0.dial_fetch(dial)?, BoxedStream::new))
    }

    fn now(&self) -> Instant {
        self.0.now()
    }

    fn unix_time(&self) -> Duration {
        self.0.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Boxed<()> {
        Box::pin(self.0.sleep_until(deadline))
    }

    fn sleep(&self, duration: Duration) -> Boxed<()> {
        Box::pin(self.0.sleep(duration))
    }

    fn yield_now(&self) -> Boxed<()> {
        Box::pin(self.0.yield_now())
    }

    fn spawn(&self, name: &str, task: Boxed<()>) {
        self.0.spawn(name, task);
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.0.fill_random(buffer);
    }
}

impl Network for BoxedPlatform {
    type Stream = BoxedStream;
    type Connection = BoxedConnection<BoxedStream>;
    type ConnectStream = Dialling<BoxedStream>;
    type ConnectMultistream = Dialling<BoxedConnection<BoxedStream>>;

    fn supports(&self, kind: AddressKind) -> bool {
        self.0.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn restriction(&self) -> Restriction {
        self.0.restriction()
    }

    fn honours(&self, transport: Transport) -> Needs {
        self.0.honours(transport)
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        self.0.refusal(address)
    }

    fn registry(&self) -> &Registry {
        self.0.registry()
    }

    fn dial_stream(&self, dial: Dial) -> Dialling<BoxedStream> {
        self.0.dial_stream(dial)
    }

    fn dial_multistream(&self, dial: Dial) -> Dialling<BoxedConnection<BoxedStream>> {
        self.0.dial_multistream(dial)
    }

    fn fetch(&self) -> Option<crate::Fetch> {
        self.0.fetch()
    }

    fn dial_fetch(&self, dial: Dial) -> Option<Self::ConnectStream> {
        self.0.dial_fetch(dial)
    }
}

impl Clock for BoxedPlatform {
    type Sleep = Boxed<()>;
    type Yield = Boxed<()>;

    fn now(&self) -> Instant {
        self.0.now()
    }

    fn unix_time(&self) -> Duration {
        self.0.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        self.0.sleep_until(deadline)
    }

    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.0.sleep(duration)
    }

    fn yield_now(&self) -> Self::Yield {
        self.0.yield_now()
    }
}

impl Spawn for BoxedPlatform {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(name, Box::pin(task));
    }
}

impl Entropy for BoxedPlatform {
    fn fill_random(&self, buffer: &mut [u8]) {
        self.0.fill_random(buffer);
    }
}
