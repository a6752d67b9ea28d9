//! Any backend behind trait objects, so that the cases are compiled once for all of them.
//!
//! `BoxedPlatform` does the same for clients, but needs `Send` and `Spawn`, and the suite needs neither.

use std::{task::Context, time::Duration};

use futures::{FutureExt, TryFutureExt, future::LocalBoxFuture};
use platform_core::{
    Address, AddressKind, Clock, ConnectError, Connection, Counts, Dial, DialOptions, Direction,
    Entropy, Fingerprints, Instant, Limits, Mode, Needs, Network, OpenError, Reset, Stream,
    Transport,
};

pub(crate) type AnyStream = Box<dyn Stream>;
pub(crate) type AnyConnection = Box<dyn Connection<Stream = AnyStream>>;
pub(crate) type Dialling<T> = LocalBoxFuture<'static, Result<T, ConnectError>>;
pub(crate) type Wait = LocalBoxFuture<'static, ()>;

/// The methods of `Network`, `Clock` and `Entropy`.
pub(crate) trait AnyPlatform {
    fn supports(&self, kind: AddressKind) -> bool;
    fn honours(&self, transport: Transport) -> Needs;
    fn limits(&self) -> Limits;
    fn connect_stream(&self, address: &Address, options: DialOptions) -> Dialling<AnyStream>;
    /// The stream beneath `connect_messages`, whose `Messages` could not be boxed afterwards.
    fn connect_frames(&self, address: &Address, options: DialOptions) -> Dialling<AnyStream>;
    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Dialling<AnyConnection>;
    fn counts(&self) -> Counts;
    fn network_changed(&self);
    fn shutdown(&self, grace: Duration) -> Wait;
    fn now(&self) -> Instant;
    fn unix_time(&self) -> Duration;
    fn sleep(&self, duration: Duration) -> Wait;
    fn sleep_until(&self, deadline: Instant) -> Wait;
    fn yield_now(&self) -> Wait;
    fn fill_random(&self, buffer: &mut [u8]);
}

impl<P: Network + Clock + Entropy> AnyPlatform for P {
    fn supports(&self, kind: AddressKind) -> bool {
        Network::supports(self, kind)
    }

    fn honours(&self, transport: Transport) -> Needs {
        Network::honours(self, transport)
    }

    fn limits(&self) -> Limits {
        Network::limits(self)
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> Dialling<AnyStream> {
        let dial = Network::connect_stream(self, address, options);
        dial.map_ok(erase_stream::<P::Stream>).boxed_local()
    }

    fn connect_frames(&self, address: &Address, options: DialOptions) -> Dialling<AnyStream> {
        let checked = Dial::for_stream(self, address, options, Mode::Messages);
        let dial = checked.map(|dial| self.dial_stream(dial));
        async { Ok(erase_stream(dial?.await?)) }.boxed_local()
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Dialling<AnyConnection> {
        let dial = Network::connect_multistream(self, address, options);
        dial.map_ok(erase_connection::<P::Connection>).boxed_local()
    }

    fn counts(&self) -> Counts {
        Network::counts(self)
    }

    fn network_changed(&self) {
        Network::network_changed(self);
    }

    fn shutdown(&self, grace: Duration) -> Wait {
        Network::shutdown(self, grace).boxed_local()
    }

    fn now(&self) -> Instant {
        Clock::now(self)
    }

    fn unix_time(&self) -> Duration {
        Clock::unix_time(self)
    }

    fn sleep(&self, duration: Duration) -> Wait {
        Clock::sleep(self, duration).boxed_local()
    }

    fn sleep_until(&self, deadline: Instant) -> Wait {
        Clock::sleep_until(self, deadline).boxed_local()
    }

    fn yield_now(&self) -> Wait {
        Clock::yield_now(self).boxed_local()
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        Entropy::fill_random(self, buffer);
    }
}

fn erase_stream<S: Stream + 'static>(stream: S) -> AnyStream {
    Box::new(stream)
}

fn erase_connection<C: Connection<Stream: 'static> + 'static>(connection: C) -> AnyConnection {
    Box::new(Boxing(connection))
}

struct Boxing<C>(C);

impl<C: Connection<Stream: 'static>> Connection for Boxing<C> {
    type Stream = AnyStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.0.open_substream()
    }

    fn pending_opens(&self) -> usize {
        self.0.pending_opens()
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        self.0.drive(cx)
    }

    fn take_substream(&mut self, direction: Direction) -> Option<AnyStream> {
        self.0.take_substream(direction).map(erase_stream)
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        self.0.fingerprints()
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}
