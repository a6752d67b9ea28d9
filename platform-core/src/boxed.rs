//! A platform that is chosen at run time.

mod handles;

use alloc::{boxed::Box, sync::Arc};
use core::{fmt, pin::Pin, time::Duration};

pub use handles::{BoxedConnection, BoxedStream};

use crate::{
    Address, AddressKind, Clock, ConnectError, ConnectErrorKind, DialOptions, Entropy, Instant,
    Limits, MessageNetwork, Network, Platform, Request, Spawn, future::ConnectWith,
};

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Dial<T> = Boxed<Result<T, ConnectError>>;

/// Any [`Platform`] as one type, so that a program can pick its backend without generics.
///
/// Each dial, stream, timer and task costs one more allocation, and each call is indirect.
///
/// ```
/// use platform_core::{BoxedPlatform, BoxedStream, MessageNetwork, Platform};
///
/// struct Wallet {
///     platform: BoxedPlatform,
///     server: Option<BoxedStream>,
/// }
///
/// fn wallet(a: impl Platform + MessageNetwork, b: Option<impl Platform + MessageNetwork>) -> Wallet {
///     let platform = b.map_or_else(|| BoxedPlatform::new(a), BoxedPlatform::new);
///     Wallet { platform, server: None }
/// }
/// ```
#[derive(Clone)]
pub struct BoxedPlatform(Arc<dyn Erased>);

impl BoxedPlatform {
    /// Boxes `platform`.
    pub fn new<P: Platform + MessageNetwork>(platform: P) -> Self {
        Self(Arc::new(Backend {
            platform,
            connect_frames: P::connect_frames,
        }))
    }

    /// Boxes a platform that is no [`MessageNetwork`]. A dial for messages fails as `Unsupported`.
    pub fn without_messages(platform: impl Platform) -> Self {
        Self(Arc::new(Backend {
            platform,
            connect_frames: |_, _, _| {
                let cause = "this platform cannot keep messages apart";
                Err(ConnectError::new(ConnectErrorKind::Unsupported, cause)).into()
            },
        }))
    }
}

impl fmt::Debug for BoxedPlatform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoxedPlatform").finish_non_exhaustive()
    }
}

struct Backend<P: Platform> {
    platform: P,
    connect_frames: fn(&P, &Address, Request) -> ConnectWith<P::ConnectStream>,
}

/// Every method of a platform, with no generics.
trait Erased: Send + Sync {
    fn supports(&self, kind: AddressKind) -> bool;
    fn limits(&self) -> Limits;
    fn connect_stream(&self, address: &Address, options: DialOptions) -> Dial<BoxedStream>;
    fn connect_with(&self, address: &Address, request: Request) -> Dial<BoxedStream>;
    fn connect_frames(&self, address: &Address, request: Request) -> Dial<BoxedStream>;
    fn connect_multistream(&self, address: &Address, options: DialOptions)
    -> Dial<BoxedConnection>;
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
) -> Dial<U> {
    Box::pin(async move { dial.await.map(erase) })
}

impl<P: Platform> Erased for Backend<P> {
    fn supports(&self, kind: AddressKind) -> bool {
        self.platform.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.platform.limits()
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> Dial<BoxedStream> {
        boxed(
            self.platform.connect_stream(address, options),
            BoxedStream::new,
        )
    }

    fn connect_with(&self, address: &Address, request: Request) -> Dial<BoxedStream> {
        boxed(
            self.platform.connect_with(address, request),
            BoxedStream::new,
        )
    }

    fn connect_frames(&self, address: &Address, request: Request) -> Dial<BoxedStream> {
        boxed(
            (self.connect_frames)(&self.platform, address, request),
            BoxedStream::new,
        )
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Dial<BoxedConnection> {
        boxed(
            self.platform.connect_multistream(address, options),
            BoxedConnection::new,
        )
    }

    fn now(&self) -> Instant {
        self.platform.now()
    }

    fn unix_time(&self) -> Duration {
        self.platform.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Boxed<()> {
        Box::pin(self.platform.sleep_until(deadline))
    }

    fn sleep(&self, duration: Duration) -> Boxed<()> {
        Box::pin(self.platform.sleep(duration))
    }

    fn yield_now(&self) -> Boxed<()> {
        Box::pin(self.platform.yield_now())
    }

    fn spawn(&self, name: &str, task: Boxed<()>) {
        self.platform.spawn(name, task);
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.platform.fill_random(buffer);
    }
}

#[deny(
    clippy::missing_trait_methods,
    reason = "a default would hide the backend's own"
)]
impl Network for BoxedPlatform {
    type Stream = BoxedStream;
    type Connection = BoxedConnection;
    type ConnectStream = Dial<BoxedStream>;
    type ConnectMultistream = Dial<BoxedConnection>;

    fn supports(&self, kind: AddressKind) -> bool {
        self.0.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> Self::ConnectStream {
        self.0.connect_stream(address, options)
    }

    fn connect_with(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream> {
        Ok(self.0.connect_with(address, request)).into()
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Self::ConnectMultistream {
        self.0.connect_multistream(address, options)
    }
}

impl MessageNetwork for BoxedPlatform {
    fn connect_frames(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream> {
        Ok(self.0.connect_frames(address, request)).into()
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
