//! The platform handle.

use std::{sync::Mutex, time::Duration};

use platform_core::{
    Address, AddressKind, Clock, ConnectError, ConnectErrorKind, Dial, Entropy, Instant, Limits,
    Needs, Network, Policy, Registry, Restriction, Spawn, Transport, future::YieldNow,
};

use crate::{
    WasmStream, executor,
    host::{
        abi,
        handle::lock,
        settings::{self, Settings},
    },
    net::{
        connection::{ConnectMultistream, WasmConnection},
        dial::{self, ConnectStream},
        request,
    },
    time::{HostClock, Sleep},
};

/// The [`Platform`](platform_core::Platform) inside a WebAssembly module.
///
/// Each handle has its own limits and policy. All share the module's one executor.
#[derive(Clone, Debug)]
pub struct WasmPlatform {
    settings: Settings,
    registry: Registry,
}

/// One for the module, so that every `WasmPlatform::new` is a handle on the same platform.
static REGISTRY: Mutex<Option<Registry>> = Mutex::new(None);

impl WasmPlatform {
    /// A handle with the limits and the policy that the host was given.
    ///
    /// # Panics
    ///
    /// On any target but wasm, where there is no host.
    pub fn new() -> Self {
        let settings = Settings {
            // With senseless limits, `platform_start` has refused to start.
            limits: settings::limits().unwrap_or_default(),
            policy: settings::narrow(Policy::default()),
        };
        let registry = lock(&REGISTRY).get_or_insert_default().clone();
        Self { settings, registry }
    }

    /// Replaces the limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Replaces the module's policy. What the host forbids stays forbidden.
    #[must_use]
    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.settings.policy = settings::narrow(policy);
        self
    }

    /// Makes this handle a platform of its own, with its own counts, network changes and shutdown. Otherwise
    /// all the module's handles are one platform, which stays stopped once it is shut down.
    #[must_use]
    pub fn isolated(mut self) -> Self {
        self.registry = Registry::default();
        self
    }
}

impl Default for WasmPlatform {
    fn default() -> Self {
        Self::new()
    }
}

impl Network for WasmPlatform {
    type Stream = WasmStream;
    type Connection = WasmConnection;
    type ConnectStream = ConnectStream;
    type ConnectMultistream = ConnectMultistream;

    fn supports(&self, kind: AddressKind) -> bool {
        self.settings.policy.allows(kind.transport) && dial::host_supports(kind)
    }

    fn limits(&self) -> Limits {
        self.settings.limits
    }

    fn honours(&self, transport: Transport) -> Needs {
        request::host_honours(transport)
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        if let Err(forbidden) = self.settings.policy.check(address) {
            return forbidden;
        }
        let transport = address.transport();
        let cause = format!("the host cannot reach this address over {transport}");
        ConnectError::new(ConnectErrorKind::Unsupported, cause)
    }

    fn restriction(&self) -> Restriction {
        self.settings.policy.restriction()
    }

    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn dial_stream(&self, dial: Dial) -> ConnectStream {
        ConnectStream::start(&self.settings, &dial)
    }

    fn dial_multistream(&self, dial: Dial) -> ConnectMultistream {
        ConnectMultistream::start(&self.settings, &dial)
    }

    fn fetch(&self) -> Option<platform_core::Fetch> {
        Some(platform_core::Fetch::Host(self.settings.policy.clone()))
    }

    fn dial_fetch(&self, dial: Dial) -> Option<ConnectStream> {
        ConnectStream::start_fetch(&self.settings, &dial)
    }
}

impl Clock for WasmPlatform {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        HostClock.now()
    }

    fn unix_time(&self) -> Duration {
        HostClock.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        HostClock.sleep_until(deadline)
    }

    fn yield_now(&self) -> YieldNow {
        HostClock.yield_now()
    }
}

impl Spawn for WasmPlatform {
    fn spawn(&self, _: &str, task: impl Future<Output = ()> + Send + 'static) {
        executor::spawn_local(self.registry.task(task));
    }
}

impl Entropy for WasmPlatform {
    fn fill_random(&self, buffer: &mut [u8]) {
        abi::random(buffer);
    }
}
