//! Faults of dialling, clocks, randomness and spawning.

use std::{cell::Cell, future::poll_fn, mem::ManuallyDrop, time::Duration};

use backend_tokio::{Builder, Tokio, TokioPlatform};
use futures::{
    FutureExt,
    future::{LocalBoxFuture, Ready, ready},
};
use platform_core::{
    Address, AddressKind, Clock, ConnectError, ConnectErrorKind, Details, Dial, DialOptions,
    Entropy, Instant, KeepAlive, Limits, Mode, Need, Needs, Network, NoConnection, Registry, Spawn,
    Ticket, Transport,
    future::Connect,
    wire::{Buffered, Closer},
};
use socket2::SockRef;

use crate::{
    Fault, frames::Frames, reach, stream::FaultyStream, tcp_wire::TcpWire, wire::FaultyWire,
};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(crate) struct Faulty {
    fault: Fault,
    sound: TokioPlatform,
    readings: Cell<u32>,
}

impl Faulty {
    pub(crate) fn new(fault: Fault, authority: &str) -> Self {
        let builder = Builder::new(Tokio::current().unwrap()).without_system_roots();
        Self {
            fault,
            sound: builder.add_roots_pem(authority).unwrap().build(),
            readings: Cell::new(0),
        }
    }
}

/// The same future, which holds on to everything when it is dropped.
fn leaking<T: 'static>(future: impl Future<Output = T> + 'static) -> LocalBoxFuture<'static, T> {
    let mut future = ManuallyDrop::new(Box::pin(future));
    poll_fn(move |cx| future.poll_unpin(cx)).boxed_local()
}

async fn dial_tcp(
    fault: Fault,
    address: Address,
    limits: Limits,
    sound: TokioPlatform,
    ticket: Ticket,
) -> std::io::Result<FaultyStream> {
    let target = (address.host().to_string(), address.port());
    let wire = TcpWire::new(tokio::net::TcpStream::connect(target).await?)?;
    let asks = fault == Fault::AsksTheSocketInAGetter;
    let socket = asks.then(|| SockRef::from(&wire.socket).try_clone());
    let mut details = Details::default();
    details.peer_address = Some(wire.socket.peer_addr()?);
    let buffered = Buffered::new(FaultyWire::new(fault, wire), &limits).with_details(details);
    let buffered = match fault {
        Fault::CloseWaitsForEver | Fault::ForgetsToRegister | Fault::OutlastsANetworkChange => {
            buffered
        }
        Fault::StopsLingeringAtAShutdown => buffered.with_closer(Closer::new(
            sound,
            |sound, name, task| sound.spawn(name, task),
            &ticket,
        )),
        Fault::NeverLingers | Fault::ClosesTheSocketAtADrop => {
            buffered.with_closer(Closer::without_spawn(sound, &ticket))
        }
        _ => buffered.with_closer(Closer::new(
            sound,
            |_, _, task| drop(tokio::spawn(task)),
            &ticket,
        )),
    };
    let mut stream = FaultyStream::new(fault, Frames::new(fault, buffered));
    stream.socket = socket.transpose()?;
    Ok(stream)
}

impl Network for Faulty {
    type Stream = FaultyStream;
    type Connection = NoConnection<FaultyStream>;
    type ConnectStream = LocalBoxFuture<'static, Result<FaultyStream, ConnectError>>;
    type ConnectMultistream = Ready<Result<Self::Connection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        self.fault == Fault::ClaimsEveryTransport || !kind.transport.is_multistream()
    }

    fn limits(&self) -> Limits {
        self.sound.limits()
    }

    fn honours(&self, transport: Transport) -> Needs {
        match self.fault {
            Fault::DialsPastWhatItLacks | Fault::StopsClaimingAPin | Fault::HonoursOnlyAlpn => {
                [Need::Alpn].into()
            }
            _ => self.sound.honours(transport),
        }
    }

    /// Only a backend that replaces this method can get round the core's checks.
    fn connect_stream(
        &self,
        address: &Address,
        mut options: DialOptions,
    ) -> Connect<Self::ConnectStream> {
        if matches!(self.fault, Fault::IgnoresAPin | Fault::DialsPastWhatItLacks) {
            options = DialOptions::default().with_limits(options.limits.unwrap());
        }
        // A reference has the provided method.
        <&Self as Network>::connect_stream(&self, address, options)
    }

    fn registry(&self) -> &Registry {
        self.sound.registry()
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        let (fault, mut address) = (self.fault, dial.address().clone());
        let (options, mut limits) = (dial.options().clone(), *dial.limits());
        let own = self.limits();
        match fault {
            Fault::IgnoresTheDialsLimits => limits = own,
            Fault::IgnoresTheDialsTimeout => {
                limits = limits.with_connect_timeout(own.connect_timeout()).unwrap();
            }
            Fault::ClampsTheSendBuffer if limits.send_buffer() > own.send_buffer() => {
                limits = limits.with_send_buffer(own.send_buffer()).unwrap();
            }
            Fault::ClampsTheReadBuffer if limits.read_buffer() > own.read_buffer() => {
                limits = limits.with_read_buffer(own.read_buffer()).unwrap();
            }
            Fault::QueuesMessagesWithoutBound => limits = limits.with_send_buffer(1 << 30).unwrap(),
            Fault::NeverTimesOut => limits = limits.with_connect_timeout(HOUR).unwrap(),
            Fault::DropsThePath => address = address.with_path("/").unwrap(),
            _ => {}
        }
        let is_plain = options.proxy().is_none() && dial.keep_alive() == Some(KeepAlive::default());
        if address.transport() == Transport::Tcp && is_plain {
            let refused =
                |e: std::io::Error| ConnectError::new(ConnectErrorKind::Refused, e.to_string());
            let dial = dial_tcp(
                fault,
                address,
                limits,
                self.sound.clone(),
                dial.ticket().clone(),
            );
            return dial
                .map(move |dialled| dialled.map_err(refused))
                .boxed_local();
        }
        let options = options.with_limits(limits);
        let dial = match dial.mode() {
            Mode::Bytes => reach::dial(fault, self.sound.clone(), address, options).boxed_local(),
            Mode::Messages => {
                let dial = Dial::for_stream(&self.sound, &address, options, Mode::Messages);
                self.sound.dial_stream(dial.unwrap()).boxed_local()
            }
        };
        let dial = dial.map(move |dialled| match dialled {
            Ok(stream) => Ok(FaultyStream::new(fault, Frames::new(fault, stream))),
            Err(error) if fault == Fault::KeepsOnlyTheWords => {
                Err(ConnectError::new(error.kind(), error.to_string()))
            }
            Err(error) if fault == Fault::HidesWhyADialFailed => Err(ConnectError::new(
                ConnectErrorKind::Unreachable,
                error.to_string(),
            )),
            Err(error) => Err(error),
        });
        match fault {
            Fault::DialOutlivesItsFuture => leaking(dial),
            _ => dial.boxed_local(),
        }
    }

    fn dial_multistream(&self, _: Dial) -> Self::ConnectMultistream {
        ready(Err(ConnectError::new(
            ConnectErrorKind::Unsupported,
            "no WebRTC",
        )))
    }
}

impl Clock for Faulty {
    type Sleep = LocalBoxFuture<'static, ()>;
    type Yield = LocalBoxFuture<'static, ()>;

    fn now(&self) -> Instant {
        let (now, reading) = (self.sound.now(), self.readings.get());
        self.readings.set(reading + 1);
        match self.fault {
            Fault::FollowsTheWallClock if reading < 1000 => now + HOUR,
            Fault::TakesMillisForMicros => Instant::from_origin(now.since_origin() / 1000),
            _ => now,
        }
    }

    fn unix_time(&self) -> Duration {
        match self.fault {
            Fault::GivesUptimeAsUnixTime => self.now().since_origin(),
            _ => self.sound.unix_time(),
        }
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        let millis = (deadline - self.now()).as_millis();
        match self.fault {
            Fault::RoundsATimerDown if millis < 10 => ready(()).boxed_local(),
            Fault::TimerOverflows if millis > i32::MAX as u128 => ready(()).boxed_local(),
            Fault::TimerOutlivesItsFuture => leaking(self.sound.sleep_until(deadline)),
            _ => self.sound.sleep_until(deadline).boxed_local(),
        }
    }

    fn yield_now(&self) -> Self::Yield {
        match self.fault {
            Fault::YieldDoesNothing => ready(()).boxed_local(),
            _ => self.sound.yield_now().boxed_local(),
        }
    }
}

impl Entropy for Faulty {
    fn fill_random(&self, buffer: &mut [u8]) {
        let length = buffer.len();
        match self.fault {
            Fault::FillsOnly64Kib => self.sound.fill_random(&mut buffer[..length.min(65_536)]),
            Fault::SeedsEachCallAlike => fastrand::Rng::with_seed(0).fill(buffer),
            _ => self.sound.fill_random(buffer),
        }
    }
}

impl Spawn for Faulty {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        match self.fault {
            Fault::SpawnsPastTheRegistry => drop(tokio::spawn(task)),
            Fault::PollsATaskOnce => drop(task.now_or_never()),
            _ => self.sound.spawn(name, task),
        }
    }
}
