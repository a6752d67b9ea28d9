//! The platform handle.

use std::{fmt, sync::Arc};

use platform_core::{
    Address, AddressKind, DialOptions, Entropy, HostKind, Limits, Network, Spawn, Transport,
};

use crate::{
    Builder, Connecting, Runtime, SocketConnection, SocketStream, builder::Settings, dial::Dial,
};

/// A [`Platform`](platform_core::Platform) on the sockets of `R`. Clones share its settings.
pub struct SocketPlatform<R> {
    pub(crate) settings: Arc<Settings<R>>,
}

impl<R: Runtime> SocketPlatform<R> {
    /// A platform on `runtime` with the default settings. [`Builder::new`] gives others.
    pub fn new(runtime: R) -> Self {
        Builder::new(runtime).build()
    }

    /// Sets up a platform on a runtime that needs no handle.
    pub fn builder() -> Builder<R>
    where
        R: Default,
    {
        Builder::new(R::default())
    }

    /// The runtime.
    pub fn runtime(&self) -> &R {
        &self.settings.runtime
    }
}

impl<R: Runtime + Default> Default for SocketPlatform<R> {
    fn default() -> Self {
        Self::builder().build()
    }
}

impl<R> Clone for SocketPlatform<R> {
    fn clone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
        }
    }
}

impl<R> fmt::Debug for SocketPlatform<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.describe("SocketPlatform", f)
    }
}

/// Whether this build can dial `transport`.
pub(crate) fn is_built(transport: Transport) -> bool {
    match transport {
        Transport::Tcp | Transport::WebSocket | Transport::SecureWebSocket => true,
        other => other == Transport::WebRtcDirect && cfg!(feature = "webrtc"),
    }
}

impl<R: Runtime> Network for SocketPlatform<R> {
    type Stream = SocketStream;
    type Connection = SocketConnection;
    type ConnectStream = Connecting<SocketStream>;
    type ConnectMultistream = Connecting<SocketConnection>;

    fn supports(&self, kind: AddressKind) -> bool {
        matches!(kind.host, HostKind::Ipv4 | HostKind::Ipv6 | HostKind::Name)
            && is_built(kind.transport)
            && self.settings.policy.allows(kind.transport)
    }

    fn limits(&self) -> Limits {
        self.settings.limits
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> Self::ConnectStream {
        Connecting::new(Dial::new(self, address, options).stream())
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Self::ConnectMultistream {
        Connecting::new(Dial::new(self, address, options).multistream())
    }
}

impl<R: Runtime> Spawn for SocketPlatform<R> {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        match &self.settings.spawner {
            Some(spawner) => spawner(name, Box::pin(task)),
            None => self.runtime().spawn(name, Box::pin(task)),
        }
    }
}

impl<R> Entropy for SocketPlatform<R> {
    fn fill_random(&self, buffer: &mut [u8]) {
        getrandom::fill(buffer).expect("the system has no secure source of random bytes");
    }
}
