//! The example of `docs/writing-a-backend.md`: a platform round a wire of its own, under the suite.

mod tcp_wire;

use std::{io, time::Duration};

use backend_tokio::{Tokio, TokioPlatform};
use futures::future::{BoxFuture, Ready, ready};
use platform_conformance::Backend;
use platform_core::{
    AddressKind, Clock, ConnectError, ConnectErrorKind, Details, Dial, Entropy, Host, Instant,
    Limits, Needs, Network, NoConnection, Registry, Spawn, Transport,
    wire::{Buffered, Closer},
};
use tcp_wire::TcpWire;
use tokio::{net::TcpStream, time::timeout};

#[derive(Clone)]
struct Example {
    /// Lends its clock, its executor and its randomness.
    base: TokioPlatform,
    registry: Registry,
}

impl Network for Example {
    type Stream = Buffered<TcpWire>;
    type Connection = NoConnection<Self::Stream>;
    type ConnectStream = BoxFuture<'static, Result<Self::Stream, ConnectError>>;
    type ConnectMultistream = Ready<Result<Self::Connection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        kind.transport == Transport::Tcp
    }

    fn limits(&self) -> Limits {
        Limits::default()
    }

    fn honours(&self, _: Transport) -> Needs {
        Needs::NONE
    }

    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        let (address, limits) = (dial.address(), *dial.limits());
        // A resolver must never be asked for a name under `.onion` or `.i2p` (rule 28).
        if matches!(address.host(), Host::Name(name, _) if name.needs_proxy()) {
            return Box::pin(ready(Err(self.refusal(address))));
        }
        let connect = TcpStream::connect((address.host().to_string(), address.port()));
        let linger = |base: &TokioPlatform, name: &str, task| base.spawn(name, task);
        let closer = Closer::new(self.base.clone(), linger, dial.ticket());
        Box::pin(async move {
            let dial = async { TcpWire::new(timeout(limits.connect_timeout(), connect).await??) };
            let wire = dial.await.map_err(failed)?;
            let mut details = Details::default();
            details.peer_address = wire.socket.peer_addr().ok();
            let stream = Buffered::new(wire, &limits).with_closer(closer);
            Ok(stream.with_details(details))
        })
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        ready(Err(self.refusal(dial.address())))
    }
}

fn failed(error: io::Error) -> ConnectError {
    let kind = match error.kind() {
        io::ErrorKind::ConnectionRefused => ConnectErrorKind::Refused,
        io::ErrorKind::TimedOut => ConnectErrorKind::TimedOut,
        _ => ConnectErrorKind::Unreachable,
    };
    ConnectError::new(kind, error.to_string())
}

impl Clock for Example {
    type Sleep = <TokioPlatform as Clock>::Sleep;
    type Yield = <TokioPlatform as Clock>::Yield;

    fn now(&self) -> Instant {
        self.base.now()
    }

    fn unix_time(&self) -> Duration {
        self.base.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        self.base.sleep_until(deadline)
    }

    fn yield_now(&self) -> Self::Yield {
        self.base.yield_now()
    }
}

impl Entropy for Example {
    fn fill_random(&self, buffer: &mut [u8]) {
        self.base.fill_random(buffer);
    }
}

impl Spawn for Example {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.base.spawn(name, self.registry.task(task));
    }
}

#[test]
fn the_other_transports_are_reported() {
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    let output = tests.arg("platform::supports_agrees").output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    let lacks = |name| notes.contains(&format!("not applicable: the backend has no {name}\n"));
    let lacking = ["tcp", "ws", "wss", "webrtc"].map(lacks);
    assert_eq!(lacking, [false, true, true, true], "{notes}");
}

platform_conformance::suite! {
    transports: [tcp],
    block_on: |case| tokio::runtime::Runtime::new().unwrap().block_on(case),
    backend: |_| Backend::new(Example {
        base: TokioPlatform::new(Tokio::current().unwrap()),
        registry: Registry::default(),
    }),
}
