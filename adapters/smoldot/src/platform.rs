//! `PlatformRef`, for every platform.

use alloc::{borrow::Cow, boxed::Box, string::String, sync::Arc};
use core::{
    fmt::{self, Write},
    future::{Ready, ready},
    panic::UnwindSafe,
    pin::Pin,
    time::Duration,
};

use platform_core::{DialOptions, Framing, Instant, Platform, prelude::*};
use smoldot_light::platform::{
    Address, ConnectionType, LogLevel, MultiStreamAddress, MultiStreamWebRtcConnection, PlatformRef,
};

use crate::{Access, Connection, NextSubstream, Stream, StreamError, Wait, address, tasks::Tasks};

/// smoldot's layers each want room for a header, and would wait for ever on a tiny buffer.
const LEAST_SEND_BUFFER: usize = 1024;

/// smoldot's [`PlatformRef`], on the platform `P`.
#[derive(Clone, Debug)]
pub struct SmoldotPlatform<P> {
    platform: P,
    name: Arc<str>,
    version: Arc<str>,
    tasks: Tasks,
}

// A platform is a handle to settings and to its runtime, which a caller's panic leaves intact.
impl<P> UnwindSafe for SmoldotPlatform<P> {}

impl<P: Platform> SmoldotPlatform<P> {
    /// Wraps `platform`.
    pub fn new(platform: P) -> Self {
        Self {
            platform,
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            tasks: Tasks::default(),
        }
    }

    /// Sets what smoldot tells peers and JSON-RPC callers about itself. The default is this
    /// crate's name and version.
    #[must_use]
    pub fn with_client(mut self, name: &str, version: &str) -> Self {
        self.name = name.into();
        self.version = version.into();
        self
    }

    /// The platform that it wraps.
    pub fn platform(&self) -> &P {
        &self.platform
    }

    fn dial_options(&self) -> DialOptions {
        let limits = self.platform.limits();
        let raised = limits.with_send_buffer(limits.send_buffer().max(LEAST_SEND_BUFFER));
        DialOptions::default().with_limits(raised.unwrap_or(limits))
    }
}

impl<P: Platform> PlatformRef for SmoldotPlatform<P> {
    type Delay = P::Sleep;
    type Instant = Instant;
    type MultiStream = Connection<P>;
    type Stream = Stream<P>;
    type ReadWriteAccess<'a> = Access<'a, P>;
    type StreamErrorRef<'a> = StreamError;
    type StreamConnectFuture = Ready<Stream<P>>;
    type MultiStreamConnectFuture =
        Pin<Box<dyn Future<Output = MultiStreamWebRtcConnection<Connection<P>>> + Send>>;
    type StreamUpdateFuture<'a> = Wait<'a, P>;
    type NextSubstreamFuture<'a> = NextSubstream<'a, P>;

    fn now_from_unix_epoch(&self) -> Duration {
        self.platform.unix_time()
    }

    fn now(&self) -> Instant {
        self.platform.now()
    }

    fn fill_random_bytes(&self, buffer: &mut [u8]) {
        self.platform.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) -> P::Sleep {
        self.platform.sleep(duration)
    }

    fn sleep_until(&self, when: Instant) -> P::Sleep {
        self.platform.sleep_until(when)
    }

    fn spawn_task(&self, name: Cow<'_, str>, task: impl Future<Output = ()> + Send + 'static) {
        self.platform.spawn(&name, self.tasks.join(task));
    }

    fn log<'a>(
        &self,
        level: LogLevel,
        target: &'a str,
        message: &'a str,
        key_values: impl Iterator<Item = (&'a str, &'a dyn fmt::Display)>,
    ) {
        let level = match level {
            LogLevel::Error => log::Level::Error,
            LogLevel::Warn => log::Level::Warn,
            LogLevel::Info => log::Level::Info,
            LogLevel::Debug => log::Level::Debug,
            LogLevel::Trace => log::Level::Trace,
        };
        if log::log_enabled!(target: target, level) {
            let mut details = String::new();
            for (key, value) in key_values {
                let _ = write!(details, " {key}={value}");
            }
            log::log!(target: target, level, "{message}{details}");
        }
    }

    fn client_name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn client_version(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.version)
    }

    fn supports_connection_type(&self, connection_type: ConnectionType) -> bool {
        self.platform.supports(address::kind(connection_type))
    }

    fn connect_stream(&self, address: Address<'_>) -> Self::StreamConnectFuture {
        let dial = address::stream(address)
            .map(|address| self.platform.connect_stream(&address, self.dial_options()));
        ready(Stream::dialling(self.platform.clone(), dial))
    }

    fn connect_multistream(
        &self,
        address: MultiStreamAddress<'_>,
    ) -> Self::MultiStreamConnectFuture {
        // All of smoldot's networking waits for this future, which by rule 18 waits neither for the
        // peer nor for a look-up.
        // smoldot writes and reads the libp2p frames itself.
        let options = self.dial_options().with_framing(Framing::Unframed);
        let dial = address::multistream(address)
            .map(|address| self.platform.connect_multistream(&address, options));
        let platform = self.platform.clone();
        Box::pin(async move {
            let outcome = async { dial?.await }.await;
            MultiStreamWebRtcConnection {
                // Without a connection there is no handshake to use it in.
                local_tls_certificate_sha256: outcome
                    .as_ref()
                    .ok()
                    .and_then(|connection| connection.fingerprints())
                    .map_or([0; 32], |fingerprints| fingerprints.local),
                connection: Connection::new(platform, outcome),
            }
        })
    }

    fn open_out_substream(&self, connection: &mut Connection<P>) {
        connection.open_substream();
    }

    fn next_substream<'a>(&self, connection: &'a mut Connection<P>) -> NextSubstream<'a, P> {
        NextSubstream(connection)
    }

    fn read_write_access<'a>(
        &self,
        stream: Pin<&'a mut Stream<P>>,
    ) -> Result<Access<'a, P>, StreamError> {
        stream.access()
    }

    fn wait_read_write_again<'a>(&self, stream: Pin<&'a mut Stream<P>>) -> Wait<'a, P> {
        stream.wait()
    }
}
