//! A transport and a clock that a test moves by hand. The transport fails the test if it is used
//! against the rules of [`DataChannels`].

use alloc::{
    boxed::Box,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    task::Wake,
    vec::Vec,
};
use core::{
    future::Ready,
    mem,
    pin::Pin,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    task::{Context, Poll, Waker},
    time::Duration,
};
use std::sync::{Mutex, MutexGuard, PoisonError};

use platform_core::{
    Clock, Connection, ConnectionExt, Direction, Fingerprints, Framing, Instant, Limits, Registry,
    Reset, ResetKind, Spawn, Stream,
    wire::{Buffered, Closer},
};

use crate::webrtc::{
    ChannelEvent, ChannelId, DataChannels, MAX_FRAME, Setup, SubstreamWire, WebRtcConnection,
    frame::{self, Flag},
};

pub(super) const HANDSHAKE: ChannelId = ChannelId(u64::MAX);
/// The channel of the substream that [`Peer::connect`] gives. Later ones count from 1.
pub(super) const FIRST: ChannelId = ChannelId(0);

pub(super) type Substream = Buffered<SubstreamWire<Transport>>;
pub(super) type Dialled = WebRtcConnection<Transport, Substream>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Call {
    Send(ChannelId, Vec<u8>),
    Close(ChannelId),
    Drop,
}

pub(super) fn flag(id: ChannelId, flag: Flag) -> Call {
    Call::Send(id, flag.frame().to_vec())
}

pub(super) fn data(id: ChannelId, payload: &[u8]) -> Call {
    Call::Send(id, frame::encode(payload))
}

#[derive(Default)]
pub(super) struct Script {
    events: VecDeque<ChannelEvent>,
    waker: Option<Waker>,
    calls: Vec<Call>,
    /// `true` once a channel has opened, and `false` once it has closed.
    open: BTreeMap<ChannelId, bool>,
    last_id: u64,
    /// Messages that are still accepted, if that is limited.
    room: Option<usize>,
    pub(super) holds_messages: bool,
    now: Duration,
    pub(super) timers: usize,
    timer_wakers: Vec<Waker>,
    /// What the transport says is unacknowledged, on any channel.
    pub(super) in_flight: Option<usize>,
    tasks: Vec<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

/// The test's end of a [`Transport`].
#[derive(Clone, Default)]
pub(super) struct Peer(Arc<Mutex<Script>>);

impl Peer {
    pub(super) fn dial(limits: Limits, framing: Framing) -> (Self, Dialled) {
        Self::dial_after(Duration::ZERO, limits, framing)
    }

    /// A dial whose earlier steps, such as a look-up, have taken `delay`.
    pub(super) fn dial_after(delay: Duration, limits: Limits, framing: Framing) -> (Self, Dialled) {
        Self::dial_with(delay, |setup| {
            (setup.limits, setup.framing) = (limits, framing)
        })
    }

    pub(super) fn dial_with(delay: Duration, set: impl FnOnce(&mut Setup)) -> (Self, Dialled) {
        let peer = Self::default();
        let fingerprints = Fingerprints {
            local: [1; 32],
            remote: [2; 32],
        };
        let (transport, clock) = (Transport(peer.clone()), peer.clone());
        let mut setup = Setup::new(HANDSHAKE, fingerprints, peer.now());
        set(&mut setup);
        peer.pass(delay);
        let connection = Dialled::new(transport, clock, setup, Buffered::new);
        (peer, connection)
    }

    /// A connection whose handshake channel is done with, and an ordinary substream.
    pub(super) fn connect_with(limits: Limits, framing: Framing) -> (Self, Dialled, Substream) {
        Self::connect_to(true, limits, framing)
    }

    pub(super) fn connect_to(
        knows_fin_ack: bool,
        limits: Limits,
        framing: Framing,
    ) -> (Self, Dialled, Substream) {
        let (peer, mut connection) = Self::dial(limits, framing);
        connection.open_substream().unwrap();
        peer.emit(ChannelEvent::Opened(HANDSHAKE));
        if knows_fin_ack {
            peer.signal(HANDSHAKE, Flag::FinAck);
        }
        next(&mut connection).unwrap().unwrap().0.reset();
        peer.calls();
        peer.emit(ChannelEvent::Incoming(FIRST));
        let (stream, _) = next(&mut connection).unwrap().unwrap();
        (peer, connection, stream)
    }

    pub(super) fn connect() -> (Self, Dialled, Substream) {
        Self::connect_with(Limits::default(), Framing::Libp2p)
    }

    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Script)) {
        change(&mut self.script());
        let waker = self.script().waker.take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(super) fn emit(&self, event: ChannelEvent) {
        self.change(|script| script.events.push_back(event));
    }

    /// Queues an event and wakes nobody.
    pub(super) fn emit_quietly(&self, event: ChannelEvent) {
        self.script().events.push_back(event);
    }

    pub(super) fn say(&self, id: ChannelId, payload: &[u8]) {
        self.emit(ChannelEvent::Message(id, frame::encode(payload)));
    }

    pub(super) fn signal(&self, id: ChannelId, flag: Flag) {
        self.emit(ChannelEvent::Message(id, flag.frame().to_vec()));
    }

    /// Opens a channel from the peer's side.
    pub(super) fn offer(&self) -> ChannelId {
        let id = Transport::fresh_id(&mut self.script());
        self.emit(ChannelEvent::Incoming(id));
        id
    }

    pub(super) fn accept(&self, connection: &mut Dialled) -> (ChannelId, Substream) {
        let id = self.offer();
        (id, next(connection).unwrap().unwrap().0)
    }

    pub(super) fn set_room(&self, room: Option<usize>) {
        self.change(|script| script.room = room);
    }

    pub(super) fn pass(&self, time: Duration) {
        self.script().now += time;
        let wakers = mem::take(&mut self.script().timer_wakers);
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Lets `stream` linger when it is dropped. The others are as on a platform that cannot spawn.
    pub(super) fn let_linger(&self, stream: Substream) -> Substream {
        let ticket = Registry::default().ticket();
        stream.with_closer(Closer::new(
            self.clone(),
            |platform, name, task| platform.spawn(name, task),
            &ticket,
        ))
    }

    /// Runs the dropped substreams until they rest, and says how many still linger.
    pub(super) fn run_tasks(&self) -> usize {
        let mut tasks = mem::take(&mut self.script().tasks);
        tasks.retain_mut(|task| {
            Arc::<Task>::default()
                .run(|cx| task.as_mut().poll(cx))
                .is_none()
        });
        self.script().tasks.append(&mut tasks);
        self.script().tasks.len()
    }

    /// The calls since this was last asked.
    pub(super) fn calls(&self) -> Vec<Call> {
        mem::take(&mut self.script().calls)
    }
}

pub(super) struct Transport(Peer);

impl Transport {
    fn fresh_id(script: &mut Script) -> ChannelId {
        script.last_id += 1;
        ChannelId(script.last_id)
    }
}

impl DataChannels for Transport {
    type Clock = Peer;

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        let script = &mut *self.0.script();
        let Some(event) = script.events.pop_front() else {
            script.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        match event {
            ChannelEvent::Opened(id) | ChannelEvent::Incoming(id) => {
                script.open.entry(id).or_insert(true);
            }
            ChannelEvent::Closed(id) | ChannelEvent::Broken(id, _) => {
                script.open.insert(id, false);
            }
            _ => {}
        }
        Poll::Ready(event)
    }

    fn open(&mut self) -> ChannelId {
        Self::fresh_id(&mut self.0.script())
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        let script = &mut *self.0.script();
        assert_eq!(
            script.open.get(&id),
            Some(&true),
            "sent on {id:?}, which is not open"
        );
        assert!((1..=MAX_FRAME).contains(&message.len()));
        match &mut script.room {
            Some(0) => return false,
            Some(room) => *room -= 1,
            None => {}
        }
        script.calls.push(Call::Send(id, message.to_vec()));
        if !script.holds_messages {
            script
                .events
                .push_back(ChannelEvent::Drained(id, message.len()));
        }
        true
    }

    fn unacknowledged(&self, _: ChannelId) -> Option<usize> {
        self.0.script().in_flight
    }

    fn close(&mut self, id: ChannelId) {
        let script = &mut *self.0.script();
        assert_ne!(
            script.open.insert(id, false),
            Some(false),
            "{id:?} was closed already"
        );
        script.calls.push(Call::Close(id));
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        self.0.script().calls.push(Call::Drop);
    }
}

impl Clock for Peer {
    type Sleep = Sleep;
    type Yield = Ready<()>;

    fn now(&self) -> Instant {
        Instant::from_origin(self.script().now)
    }

    fn unix_time(&self) -> Duration {
        Duration::ZERO
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        self.script().timers += 1;
        Sleep(self.clone(), deadline)
    }

    fn yield_now(&self) -> Ready<()> {
        core::future::ready(())
    }
}

impl Spawn for Peer {
    fn spawn(&self, _: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.script().tasks.push(Box::pin(task));
    }
}

pub(super) struct Sleep(Peer, Instant);

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.0.now() >= self.1 {
            return Poll::Ready(());
        }
        self.0.script().timer_wakers.push(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.0.script().timers -= 1;
    }
}

/// A task that remembers being woken.
#[derive(Default)]
pub(super) struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Task {
    pub(super) fn was_woken(&self) -> bool {
        self.0.load(SeqCst)
    }

    /// Polls as an executor would: until `poll` is ready, or pending with no wake-up.
    pub(super) fn run<T>(
        self: &Arc<Self>,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        let waker = self.clone().into();
        for _ in 0..10_000 {
            self.0.store(false, SeqCst);
            match poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(value) => return Some(value),
                Poll::Pending if self.was_woken() => {}
                Poll::Pending => return None,
            }
        }
        panic!("the task never comes to rest");
    }
}

/// Updates `stream` until nothing more happens, and gives the task that it leaves waiting.
pub(super) fn settle(stream: &mut Substream) -> Arc<Task> {
    let task = Arc::<Task>::default();
    while let Some(Ok(())) = task.run(|cx| stream.poll_update(cx)) {}
    task
}

pub(super) fn next(connection: &mut Dialled) -> Option<Result<(Substream, Direction), Reset>> {
    Arc::<Task>::default().run(|cx| connection.poll_next_substream(cx))
}

/// Consumes all that can be read now.
pub(super) fn read(stream: &mut Substream) -> Vec<u8> {
    let mut all = Vec::new();
    loop {
        settle(stream);
        let bytes = stream.read_buffer().bytes();
        if bytes.is_empty() {
            return all;
        }
        all.extend_from_slice(bytes);
        stream.consume(bytes.len()).unwrap();
    }
}

pub(super) fn reset_kind(stream: &mut Substream) -> Option<ResetKind> {
    settle(stream);
    stream.status().reset.map(Reset::kind)
}

pub(super) fn channel_count(connection: &Dialled) -> usize {
    connection.shared.run(|_| ());
    connection.shared.peek(|all| all.table.count())
}
