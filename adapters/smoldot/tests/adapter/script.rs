//! A platform whose peer and clock move only when a test says so.

use std::{
    collections::VecDeque,
    future::{Ready, poll_fn, ready},
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
    time::Duration,
};

use platform_core::{
    Address, AddressKind, Clock, ConnectError, Connection, Dial, DialOptions, Direction, Entropy,
    Fingerprints, Instant, Limits, Needs, Network, OpenError, Registry, Reset, Spawn, Transport,
    wire::{Buffered, Inbox, Received, SendFailure, Wire},
};

pub(crate) const FINGERPRINTS: Fingerprints = Fingerprints {
    local: [1; 32],
    remote: [2; 32],
};

#[derive(Debug, Default)]
pub(crate) struct World {
    pub(crate) now: Duration,
    pub(crate) limits: Limits,
    pub(crate) is_https_page: bool,
    /// How a dial ends. Until it is set, a stream's dial is pending.
    pub(crate) answer: Option<Result<(), ConnectError>>,
    pub(crate) dialled: Vec<(Address, DialOptions)>,
    pub(crate) arriving: VecDeque<u8>,
    /// What follows `arriving`.
    pub(crate) end: Option<Result<Received, Reset>>,
    /// How many more bytes the peer takes.
    pub(crate) window: usize,
    pub(crate) sent: Vec<u8>,
    pub(crate) sent_end: bool,
    pub(crate) aborted: bool,
    pub(crate) connection_is_reset: bool,
    pub(crate) refuses_opens: bool,
    /// Substreams that the peer has opened, and that are not yet accepted.
    pub(crate) inbound: usize,
    pub(crate) timers_made: usize,
    waiting: Vec<Waker>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Script(Arc<Mutex<World>>, Registry);

impl Script {
    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    /// Changes the world, and wakes whoever was left waiting on it.
    pub(crate) fn change(&self, change: impl FnOnce(&mut World)) {
        let mut world = self.world();
        change(&mut world);
        world.waiting.drain(..).for_each(Waker::wake);
    }

    fn poll<T>(&self, cx: &Context<'_>, step: impl FnOnce(&mut World) -> Option<T>) -> Poll<T> {
        let mut world = self.world();
        step(&mut world).map(Poll::Ready).unwrap_or_else(|| {
            world.waiting.push(cx.waker().clone());
            Poll::Pending
        })
    }

    fn dial(&self, address: &Address, options: DialOptions) -> Limits {
        let limits = options.limits.unwrap_or(self.limits());
        self.world().dialled.push((address.clone(), options));
        limits
    }
}

impl Wire for Script {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        self.poll(cx, |world| {
            if world.arriving.is_empty() {
                return world.end.clone();
            }
            let taken = inbox.copy_from(world.arriving.make_contiguous());
            world.arriving.drain(..taken);
            Some(Ok(Received::Progress))
        })
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.poll(cx, |world| {
            let taken = data.len().min(world.window);
            world.window -= taken;
            world.sent.extend(&data[..taken]);
            (taken > 0).then_some(Ok(taken))
        })
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.world().sent_end = true;
        Poll::Ready(Ok(()))
    }

    fn abort(&mut self, _: &Reset) {
        self.world().aborted = true;
    }
}

#[derive(Debug)]
pub(crate) struct Channels {
    script: Script,
    limits: Limits,
    wanted: usize,
}

impl Connection for Channels {
    type Stream = Buffered<Script>;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        if self.script.world().refuses_opens {
            return Err(OpenError::TooMany);
        }
        self.wanted += 1;
        Ok(())
    }

    fn pending_opens(&self) -> usize {
        self.wanted
    }

    fn drive(&mut self, _: &mut Context<'_>) -> Result<(), Reset> {
        if self.script.world().connection_is_reset {
            return Err(Reset::local());
        }
        Ok(())
    }

    fn take_substream(&mut self, direction: Direction) -> Option<Self::Stream> {
        match direction {
            Direction::Outbound => self.wanted = self.wanted.checked_sub(1)?,
            Direction::Inbound => {
                let mut world = self.script.world();
                world.inbound = world.inbound.checked_sub(1)?;
            }
        }
        Some(Buffered::new(self.script.clone(), &self.limits))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        Some(&FINGERPRINTS)
    }

    fn reset(&mut self) {
        self.script.world().connection_is_reset = true;
    }
}

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

impl Network for Script {
    type Stream = Buffered<Self>;
    type Connection = Channels;
    type ConnectStream = Boxed<Result<Self::Stream, ConnectError>>;
    type ConnectMultistream = Ready<Result<Channels, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        match kind.transport {
            _ if !self.world().is_https_page => true,
            Transport::Tcp => false,
            Transport::WebSocket => kind.local,
            _ => true,
        }
    }

    fn limits(&self) -> Limits {
        self.world().limits
    }

    fn honours(&self, _: Transport) -> Needs {
        Needs::NONE
    }

    fn registry(&self) -> &Registry {
        &self.1
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        let (script, limits) = (
            self.clone(),
            self.dial(dial.address(), dial.options().clone()),
        );
        Box::pin(async move {
            poll_fn(|cx| script.poll(cx, |world| world.answer.clone())).await?;
            Ok(Buffered::new(script, &limits))
        })
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        let limits = self.dial(dial.address(), dial.options().clone());
        let answer = self.world().answer.clone().unwrap_or(Ok(()));
        ready(answer.map(|()| Channels {
            script: self.clone(),
            limits,
            wanted: 0,
        }))
    }
}

impl Clock for Script {
    type Sleep = Boxed<()>;
    type Yield = Ready<()>;

    fn now(&self) -> Instant {
        Instant::from_origin(self.world().now)
    }

    fn unix_time(&self) -> Duration {
        self.world().now
    }

    fn sleep_until(&self, deadline: Instant) -> Boxed<()> {
        self.world().timers_made += 1;
        let script = self.clone();
        Box::pin(poll_fn(move |cx| {
            script.poll(cx, |world| {
                (world.now >= deadline.since_origin()).then_some(())
            })
        }))
    }

    fn yield_now(&self) -> Ready<()> {
        ready(())
    }
}

impl Spawn for Script {
    fn spawn(&self, name: &str, _: impl Future<Output = ()> + Send + 'static) {
        panic!("the adapter spawned `{name}`");
    }
}

impl Entropy for Script {
    fn fill_random(&self, _: &mut [u8]) {
        panic!("the adapter has no use for randomness");
    }
}
