//! The platform handle.

use std::time::Duration;

use platform_core::{
    Address, AddressKind, Clock, DialOptions, Entropy, Instant, Limits, Network, Policy, Spawn,
    future::YieldNow,
};

use crate::{
    WasmStream, abi,
    connection::{ConnectMultistream, WasmConnection},
    dial::{self, ConnectStream, Dial},
    executor, settings,
    socket::Socket,
    time::{self, Sleep},
};

/// The [`Platform`](platform_core::Platform) inside a WebAssembly module.
///
/// Each handle has its own limits and policy. All share the module's one executor.
#[derive(Clone, Debug)]
pub struct WasmPlatform {
    pub(crate) limits: Limits,
    pub(crate) policy: Policy,
}

impl WasmPlatform {
    /// A handle with the limits and the policy that the host was given.
    ///
    /// # Panics
    ///
    /// On any target but wasm, where there is no host.
    pub fn new() -> Self {
        Self {
            // With senseless limits, `platform_start` has refused to start.
            limits: settings::limits().unwrap_or_default(),
            policy: settings::narrow(Policy::default()),
        }
    }

    /// Replaces the limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Replaces the module's policy. What the host forbids stays forbidden.
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        Self {
            policy: settings::narrow(policy),
            ..self
        }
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
        self.policy.allows(kind.transport) && dial::host_supports(kind)
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> ConnectStream {
        ConnectStream(Dial::start(self, address, &options, false, Socket::connect))
    }

    fn connect_multistream(&self, address: &Address, options: DialOptions) -> ConnectMultistream {
        ConnectMultistream::start(self, address, &options)
    }
}

impl Clock for WasmPlatform {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        time::now()
    }

    fn unix_time(&self) -> Duration {
        time::unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        Sleep::until(deadline)
    }

    fn yield_now(&self) -> YieldNow {
        YieldNow::default()
    }
}

impl Spawn for WasmPlatform {
    fn spawn(&self, _: &str, task: impl Future<Output = ()> + Send + 'static) {
        executor::spawn_local(task);
    }
}

impl Entropy for WasmPlatform {
    fn fill_random(&self, buffer: &mut [u8]) {
        abi::random(buffer);
    }
}
