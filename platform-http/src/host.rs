//! The platform with no generics, so that the client is one type and is compiled once.
//!
//! `BoxedPlatform` would also link WebRTC and WebTransport into a wasm module.

use std::sync::Arc;

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use platform_core::{
    Address, AddressKind, BoxedStream, ConnectError, ConnectErrorKind, Dial, DialOptions, Fetch,
    Instant, Limits, Needs, Network, Platform, Registry, Transport,
};

pub(crate) type Host = Arc<dyn AnyPlatform>;
pub(crate) type Dialling = BoxFuture<'static, Result<BoxedStream, ConnectError>>;

pub(crate) trait AnyPlatform: Send + Sync {
    fn now(&self) -> Instant;
    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()>;
    fn fetch(&self) -> Option<Fetch>;
    fn connect_fetch(&self, address: &Address, options: DialOptions) -> Dialling;
    #[cfg(feature = "streams")]
    fn supports(&self, address: &Address) -> bool;
    #[cfg(feature = "streams")]
    fn connect(&self, address: &Address, options: DialOptions) -> Dialling;
    #[cfg(feature = "streams")]
    fn honours(&self, transport: Transport) -> Needs;
    #[cfg(feature = "streams")]
    fn spawn(&self, name: &str, task: BoxFuture<'static, ()>);
}

pub(crate) fn erase(platform: impl Platform) -> Host {
    Arc::new(Erased(platform))
}

struct Erased<P>(P);

impl<P: Platform> AnyPlatform for Erased<P> {
    fn now(&self) -> Instant {
        self.0.now()
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        self.0.sleep_until(deadline).boxed()
    }

    fn fetch(&self) -> Option<Fetch> {
        self.0.fetch()
    }

    fn connect_fetch(&self, address: &Address, options: DialOptions) -> Dialling {
        ViaFetch(&self.0).connect_stream(address, options).boxed()
    }

    #[cfg(feature = "streams")]
    fn supports(&self, address: &Address) -> bool {
        self.0.supports(address.kind())
    }

    #[cfg(feature = "streams")]
    fn connect(&self, address: &Address, options: DialOptions) -> Dialling {
        let dial = self.0.connect_stream(address, options);
        dial.map_ok(BoxedStream::new).boxed()
    }

    #[cfg(feature = "streams")]
    fn honours(&self, transport: Transport) -> Needs {
        self.0.honours(transport)
    }

    #[cfg(feature = "streams")]
    fn spawn(&self, name: &str, task: BoxFuture<'static, ()>) {
        self.0.spawn(name, task);
    }
}

/// A platform's `fetch` as a network of its own, so that its dials pass the checks that all others do.
struct ViaFetch<'a, P>(&'a P);

impl<P: Platform> Network for ViaFetch<'_, P> {
    type Stream = BoxedStream;
    type Connection = platform_core::NoConnection<BoxedStream>;
    type ConnectStream = Dialling;
    type ConnectMultistream = std::future::Ready<Result<Self::Connection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        matches!(kind.transport, Transport::Tcp | Transport::Tls)
    }

    /// A browser takes no pin, proxy or keep-alive from a page.
    fn honours(&self, _: Transport) -> Needs {
        Needs::NONE
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn registry(&self) -> &Registry {
        self.0.registry()
    }

    fn dial_stream(&self, dial: Dial) -> Dialling {
        match self.0.dial_fetch(dial) {
            Some(dial) => dial.map_ok(BoxedStream::new).boxed(),
            None => std::future::ready(Err(no_fetch())).boxed(),
        }
    }

    fn dial_multistream(&self, _: Dial) -> Self::ConnectMultistream {
        std::future::ready(Err(no_fetch()))
    }
}

fn no_fetch() -> ConnectError {
    let cause = "this host has no TCP and no `fetch`: in JavaScript, add `fetchTransport` of \
                 backend-wasm-host/fetch to the option `transports`";
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}
