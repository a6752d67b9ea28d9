//! The adapter's side of `PlatformRef`, in orders of events that a real peer cannot be made to keep.

mod channels;
mod dialling;
mod ending;
mod script;
mod streams;

use std::{
    net::Ipv4Addr,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use adapter_smoldot::{SmoldotPlatform, Stream, StreamError};
use platform_core::{Instant, Limits};
use script::Script;
use smoldot_light::platform::{Address, MultiStreamAddress, PlatformRef, read_write::ReadWrite};

const CAPACITY: usize = 1024;
const TCP: Address<'_> = Address::TcpIp {
    ip: std::net::IpAddr::V4(Ipv4Addr::LOCALHOST),
    port: 1,
};
const WEBRTC: MultiStreamAddress<'_> = MultiStreamAddress::WebRtc {
    ip: std::net::IpAddr::V4(Ipv4Addr::LOCALHOST),
    port: 1,
    remote_certificate_sha256: &[2; 32],
};

fn platform() -> (Script, SmoldotPlatform<Script>) {
    let script = Script::default();
    let limits = Limits::default().with_read_buffer(CAPACITY).unwrap();
    script.world().limits = limits.with_send_buffer(CAPACITY).unwrap();
    (script.clone(), SmoldotPlatform::new(script))
}

fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("the future is pending"),
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Stands for smoldot's connection task. Once its wait is pending, only a wake-up resumes it.
struct Task {
    script: Script,
    platform: SmoldotPlatform<Script>,
    stream: Pin<Box<Stream<Script>>>,
    woken: Arc<Woken>,
}

impl Task {
    fn new(script: Script, platform: SmoldotPlatform<Script>, stream: Stream<Script>) -> Self {
        Self {
            script,
            platform,
            stream: Box::pin(stream),
            woken: Arc::new(Woken(true.into())),
        }
    }

    fn dialling() -> Self {
        let (script, platform) = platform();
        let stream = at_once(platform.connect_stream(TCP));
        Self::new(script, platform, stream)
    }

    fn connected() -> Self {
        let task = Self::dialling();
        task.script.world().answer = Some(Ok(()));
        task
    }

    fn channel() -> Self {
        Self::channel_on(platform())
    }

    fn channel_on((script, platform): (Script, SmoldotPlatform<Script>)) -> Self {
        let mut connection = at_once(platform.connect_multistream(WEBRTC)).connection;
        platform.open_out_substream(&mut connection);
        let (stream, _) = at_once(platform.next_substream(&mut connection)).unwrap();
        Self::new(script, platform, stream)
    }

    /// Waits and accesses in turn, until the task is asleep or the stream gives an error.
    fn run(&mut self, mut step: impl FnMut(&mut ReadWrite<Instant>)) -> Result<(), StreamError> {
        let waker = Waker::from(self.woken.clone());
        for _ in 0..100_000 {
            if !self.woken.0.swap(false, Ordering::SeqCst) {
                return Ok(());
            }
            let wait = self.platform.wait_read_write_again(self.stream.as_mut());
            if pin!(wait).poll(&mut Context::from_waker(&waker)).is_ready() {
                waker.wake_by_ref();
                step(&mut *self.platform.read_write_access(self.stream.as_mut())?);
            }
        }
        panic!("the task spins");
    }

    /// The same, after a message from smoldot's coordinator, which leads to an access at once.
    fn prompt(&mut self, mut step: impl FnMut(&mut ReadWrite<Instant>)) -> Result<(), StreamError> {
        self.woken.0.store(true, Ordering::SeqCst);
        step(&mut *self.platform.read_write_access(self.stream.as_mut())?);
        self.run(step)
    }
}
