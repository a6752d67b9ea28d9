//! A wire that does as the test says, and fails the test when `Buffered` misuses it.

#![allow(
    missing_docs,
    missing_debug_implementations,
    reason = "only our own tests use it"
)]

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use platform_core::{
    Limits, Reset, ResetKind, Stream,
    wire::{Buffered, Inbox, Received, SendFailure, Wire},
};

pub enum Arrival {
    Copied(Vec<u8>),
    Read(Vec<u8>),
    Owned(Vec<u8>),
    /// Progress with no bytes, as a ping is.
    Nothing,
    End,
    Failure(Reset),
}

#[derive(Default)]
pub struct Script {
    pub arrivals: VecDeque<Arrival>,
    /// How many more bytes `poll_send` takes.
    pub room: usize,
    /// The most that it takes at once, unless zero.
    pub bite: usize,
    /// Whether `send_vectored` takes several slices, and more than the credit.
    pub writes_through: bool,
    /// While set, taken bytes stay unflushed.
    pub holding: bool,
    pub held: usize,
    pub send_failure: Option<SendFailure>,
    pub awaiting_acknowledgement: bool,
    /// What a faulty wire says of each send, and of what it holds.
    pub false_count: Option<usize>,
    pub false_held: usize,

    pub unacknowledged: Option<usize>,

    pub written: Vec<u8>,
    pub end_sent: bool,
    pub close_sent: bool,
    pub resets_if_killed: bool,
    pub aborted: bool,
    pub dropped: bool,

    receive_over: bool,
    stop_told: bool,
    death_told: bool,
    verdict_told: bool,
    receive_waker: Option<Waker>,
    send_waker: Option<Waker>,
}

impl Script {
    fn tell(&mut self, reset: &Reset) {
        match reset.kind() {
            ResetKind::Peer | ResetKind::Io | ResetKind::ConnectionLost => self.death_told = true,
            _ => self.verdict_told = true,
        }
    }

    fn failure(&mut self, cx: &Context<'_>) -> Result<(), SendFailure> {
        self.send_waker = Some(cx.waker().clone());
        let failure = self.send_failure.clone();
        match &failure {
            Some(SendFailure::Reset(reset)) => self.tell(reset),
            Some(_) => self.stop_told = true,
            None => {}
        }
        failure.map_or(Ok(()), Err)
    }
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Script>>);

impl Shared {
    /// A test that fails with the script in hand still drops its wire.
    fn lock(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct ScriptedWire(Shared);

impl ScriptedWire {
    fn live(&self) -> MutexGuard<'_, Script> {
        let script = self.0.lock();
        assert!(!script.aborted, "touched after its abort");
        assert!(!script.verdict_told, "polled where an abort was due");
        script
    }

    fn sending(&self) -> MutexGuard<'_, Script> {
        let script = self.live();
        assert!(!script.death_told, "asked to send after a reset");
        script
    }
}

/// Reaches the default `send_vectored`, which calls only `poll_send`.
struct NotVectored<'a>(&'a mut ScriptedWire);

impl Wire for NotVectored<'_> {
    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.0.poll_send(cx, data)
    }

    fn signals_half_close(&self) -> bool {
        unreachable!()
    }

    fn poll_receive(
        &mut self,
        _: &mut Context<'_>,
        _: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        unreachable!()
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        unreachable!()
    }

    fn abort(&mut self, _: &Reset) {
        unreachable!()
    }
}

impl Wire for ScriptedWire {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let mut script = self.live();
        assert!(!script.receive_over, "read after its end");
        assert!(inbox.room() > 0, "read with no room");
        let (bytes, taken) = match script.arrivals.pop_front() {
            None => {
                script.receive_waker = Some(cx.waker().clone());
                return inbox
                    .read_with(|_| Poll::Pending)
                    .map_ok(|_| Received::Progress);
            }
            Some(Arrival::End) => {
                script.receive_over = true;
                return Poll::Ready(Ok(Received::End));
            }
            Some(Arrival::Failure(reset)) => {
                script.receive_over = true;
                script.tell(&reset);
                return Poll::Ready(Err(reset));
            }
            Some(Arrival::Nothing) => (Vec::new(), 0),
            Some(Arrival::Owned(bytes)) => {
                inbox.hand_over(bytes);
                (Vec::new(), 0)
            }
            Some(Arrival::Copied(bytes)) => {
                let taken = inbox.copy_from(&bytes);
                (bytes, taken)
            }
            Some(Arrival::Read(bytes)) => {
                let mut taken = 0;
                let _ = inbox.read_with::<Reset>(|space| {
                    taken = space.len().min(bytes.len());
                    space[..taken].copy_from_slice(&bytes[..taken]);
                    Poll::Ready(Ok(taken))
                });
                (bytes, taken)
            }
        };
        if taken < bytes.len() {
            script
                .arrivals
                .push_front(Arrival::Read(bytes[taken..].to_vec()));
        }
        Poll::Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        let mut script = self.sending();
        assert!(!data.is_empty(), "asked to send nothing");
        assert!(!script.end_sent && !script.stop_told, "sent after the end");
        script.failure(cx)?;
        if let Some(count) = script.false_count {
            return Poll::Ready(Ok(count));
        }
        let bite = if script.bite == 0 {
            usize::MAX
        } else {
            script.bite
        };
        let taken = data.len().min(script.room).min(bite);
        if taken == 0 {
            return Poll::Pending;
        }
        script.room -= taken;
        script.written.extend(&data[..taken]);
        if script.holding {
            script.held += taken;
        }
        Poll::Ready(Ok(taken))
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, SendFailure> {
        if !self.0.lock().writes_through {
            return NotVectored(self).send_vectored(cx, slices, credit);
        }
        let mut script = self.sending();
        script.failure(&Context::from_waker(Waker::noop()))?;
        let data = slices.concat();
        let taken = data.len().min(script.room);
        script.room -= taken;
        script.written.extend(&data[..taken]);
        Ok(taken)
    }

    fn unflushed(&self) -> usize {
        let script = self.0.lock();
        script.held + script.false_held
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.0.lock().unacknowledged
    }

    fn reset_if_killed(&mut self) {
        self.live().resets_if_killed = true;
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let mut script = self.sending();
        script.failure(cx)?;
        match script.held {
            0 => Poll::Ready(Ok(())),
            _ => Poll::Pending,
        }
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let mut script = self.sending();
        assert!(!script.end_sent && !script.stop_told, "ended twice");
        assert_eq!(script.held, 0, "the end overtook data");
        script.failure(cx)?;
        script.end_sent = true;
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let mut script = self.sending();
        assert!(script.end_sent || script.stop_told, "closed while sending");
        assert!(!script.close_sent, "closed twice");
        script.close_sent = true;
        Poll::Ready(Ok(()))
    }

    fn poll_finish(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let script = self.sending();
        assert!(script.receive_over && (script.end_sent || script.stop_told));
        match script.awaiting_acknowledgement {
            true => Poll::Pending,
            false => Poll::Ready(Ok(())),
        }
    }

    fn abort(&mut self, _: &Reset) {
        let mut script = self.0.lock();
        assert!(!script.aborted, "aborted twice");
        assert!(!script.death_told, "aborted after the peer's reset");
        script.aborted = true;
    }
}

impl Drop for ScriptedWire {
    fn drop(&mut self) {
        self.0.lock().dropped = true;
    }
}

/// The test's end of a scripted wire.
pub struct Peer(Shared);

impl Peer {
    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock()
    }

    /// Wakes only a reader that is waiting, so that a lost wake-up shows.
    pub fn deliver(&self, arrival: Arrival) {
        let mut script = self.script();
        script.arrivals.push_back(arrival);
        script
            .receive_waker
            .take()
            .into_iter()
            .for_each(Waker::wake);
    }

    pub fn say(&self, bytes: &[u8]) {
        self.deliver(Arrival::Read(bytes.to_vec()));
    }

    /// Changes the sending side.
    pub fn change(&self, change: impl FnOnce(&mut Script)) {
        let mut script = self.script();
        change(&mut script);
        script.send_waker.take().into_iter().for_each(Waker::wake);
    }

    pub fn grant(&self, room: usize) {
        self.change(|script| script.room += room);
    }

    pub fn fail_sends(&self, failure: impl Into<SendFailure>) {
        self.change(|script| script.send_failure = Some(failure.into()));
    }
}

pub type TestStream = Buffered<ScriptedWire>;

/// A stream whose wire has nothing to give, and no room.
pub fn pair(read_buffer: usize, send_buffer: usize) -> (TestStream, Peer) {
    let limits = Limits::default().with_read_buffer(read_buffer).unwrap();
    let limits = limits.with_send_buffer(send_buffer).unwrap();
    let script = Shared::default();
    let stream = Buffered::new(ScriptedWire(script.clone()), &limits);
    (stream, Peer(script))
}

pub fn reason(kind: ResetKind) -> Reset {
    Reset::new(kind, "scripted")
}

/// A waker that remembers being woken.
#[derive(Default)]
pub struct Task(Arc<Flag>);

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Task {
    pub fn take_wake(&self) -> bool {
        self.0.0.swap(false, Ordering::Relaxed)
    }

    pub fn with<T>(&self, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        poll(&mut Context::from_waker(&self.0.clone().into()))
    }

    pub fn poll<F: Future>(&self, future: F) -> Poll<F::Output> {
        self.with(|cx| std::pin::pin!(future).poll(cx))
    }

    /// Polls until the stream is idle, and says whether it has ended.
    pub fn settle(&self, stream: &mut impl Stream) -> bool {
        for _ in 0..1000 {
            self.take_wake();
            match self.with(|cx| stream.poll_update(cx)) {
                Poll::Ready(Err(_)) => return true,
                Poll::Pending if !self.take_wake() => return false,
                _ => {}
            }
        }
        panic!("the stream never became idle");
    }
}
