//! A WebTransport session of the host (rules 16 to 18). Each substream is one of the host's streams,
//! with its own credit, its own ends and its own waker, so no hub is needed to share the session.

mod substream;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Waker},
};

use platform_core::{
    Connection, Direction, Fingerprints, Limits, OpenError, Reset, ResetKind, Ticket,
};
use platform_proto::{
    Timer,
    substreams::{Entry, Table},
};

use self::substream::{SharedSocket, Substream};
use crate::{
    WasmStream,
    host::{
        abi,
        event::{Event, Violation},
        handle::{self, Handle, Listener, lock, wake},
    },
    spawn_local,
    time::{self, HostClock, Sleep},
};

/// More than a host holds for a substream that it has paused: 64 KiB, and one read.
const HELD_BY_HOST: usize = 1 << 28;

/// Shared by every handle. Dropping the last closes the session.
#[derive(Clone)]
pub(crate) struct Session(Arc<Owner>);

struct Owner {
    /// `None` once this side has reset the session.
    handle: Mutex<Option<Handle>>,
    events: Arc<Events>,
}

/// Takes the host's events for the session itself.
struct Events(Mutex<State>);

struct State {
    /// A substream's number is its socket's handle.
    table: Table<SharedSocket>,
    /// Of the task that waits on the connection.
    waker: Option<Waker>,
}

impl State {
    /// The host can open no stream before the session is established.
    fn start_opens(&mut self, session: u32) {
        while self.table.is_established() && self.table.unstarted_opens() > 0 {
            let (id, socket) = SharedSocket::connect(|new| abi::channel_open(session, new, 0));
            self.table.insert(id, socket);
            self.table.start_open(id);
        }
    }

    /// Makes the sockets that have opened ready to be taken, and has `cx` woken by the next in each
    /// direction. One that failed before it opened is yielded too, and shows its reset.
    fn collect_opened(&mut self, cx: &Context<'_>) {
        while let Some(id) = self.table.oldest_open()
            && self.has_opened(id, cx)
        {
            self.table.finish_open();
        }
        while let Some(id) = self.table.oldest_arrival()
            && self.has_opened(id, cx)
        {
            self.table.announce(id);
        }
    }

    fn has_opened(&self, id: u64, cx: &Context<'_>) -> bool {
        let socket = self.table.get(id);
        socket.is_some_and(|socket| socket.lock().poll_open(cx).is_ready())
    }

    fn abort_untaken(&mut self) {
        for id in self.table.abandon_untaken() {
            if let Some(socket) = self.table.remove(id) {
                socket.abort();
            }
        }
    }
}

/// Wakes the connection's task. Each socket wakes its own, so the table's list is not needed.
fn unlock_and_wake(mut state: MutexGuard<'_, State>) {
    state.table.take_changed();
    wake(state, |state| &mut state.waker);
}

impl Events {
    /// Resets the session, and gives each unfinished substream with the reset that it is to show.
    fn lose_substreams(&self, reset: Reset) -> Vec<(SharedSocket, Reset)> {
        let mut state = lock(&self.0);
        state.abort_untaken();
        let mut lost = Vec::new();
        state
            .table
            .fail(reset, |_, socket, loss| lost.push((socket.clone(), loss)));
        unlock_and_wake(state);
        lost
    }

    fn fail(&self, reset: Reset) {
        tell_lost(self.lose_substreams(reset));
    }

    /// The host may still hold a substream's last bytes and its end, for lack of credit. It hands those
    /// over before it next runs a task, so the loss is told from one.
    fn fail_after_input(&self, reset: Reset) {
        let lost = self.lose_substreams(reset);
        for (socket, _) in &lost {
            socket.lock().grant(HELD_BY_HOST);
        }
        spawn_local(async { tell_lost(lost) });
    }
}

/// The host's one event stands for every substream, so each is told from here. That wakes their tasks,
/// so no lock may be held.
fn tell_lost(lost: Vec<(SharedSocket, Reset)>) {
    for (socket, loss) in lost {
        if !socket.is_finished() {
            let id = socket.lock().id();
            handle::deliver(id, Some(Event::Failed(loss.into())));
        }
    }
}

impl Listener for Events {
    fn on_event(&self, session: u32, event: Event) -> Result<(), Violation> {
        let mut state = lock(&self.0);
        if state.table.check_reset().is_err() {
            return Ok(());
        }
        match event {
            Event::Open { .. } if !state.table.is_established() => {
                state.table.establish();
                state.start_opens(session);
            }
            Event::Channel if state.table.is_established() => {
                // The host refuses a stream that is not accepted during this event.
                let accept = || SharedSocket::connect(|new| abi::channel_accept(session, new));
                let _ = state.table.admit(accept);
            }
            Event::Failed(failure) => {
                drop(state);
                self.fail_after_input(failure.reset);
                return Ok(());
            }
            _ => {
                drop(state);
                self.fail(Reset::new(ResetKind::Protocol, Violation::ORDER.0));
                return Err(Violation::ORDER);
            }
        }
        unlock_and_wake(state);
        Ok(())
    }
}

impl Session {
    pub(crate) fn connect(target: &abi::Target<'_>, limits: &Limits) -> Self {
        let table = Table::new(limits, time::now());
        let events = Arc::new(Events(Mutex::new(State { table, waker: None })));
        let handle = Handle::new(events.clone());
        abi::connect(handle.id, target);
        let handle = Mutex::new(Some(handle));
        Self(Arc::new(Owner { handle, events }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.events.0)
    }

    fn fail(&self, reset: Reset) {
        self.0.events.fail(reset);
        drop(lock(&self.0.handle).take());
    }
}

pub(crate) struct WebTransportConnection {
    session: Session,
    limits: Limits,
    ticket: Ticket,
    timer: Timer<Sleep>,
}

impl WebTransportConnection {
    pub(crate) fn new(session: Session, limits: Limits, ticket: Ticket) -> Self {
        Self {
            session,
            limits,
            ticket,
            timer: Timer::default(),
        }
    }

    /// Fails the session if the dial or an open is out of time, and else has `cx` woken then.
    fn enforce_deadline(&mut self, cx: &mut Context<'_>) {
        let Some(deadline) = self.session.state().table.deadline() else {
            self.timer.clear();
            return;
        };
        if self.timer.poll_until(cx, &HostClock, deadline).is_ready() {
            let cause = if self.session.state().table.is_established() {
                "the peer allows no more substreams"
            } else {
                "the peer did not answer the dial: UDP may be blocked, or the browser may be \
                 throttling this page after failed handshakes"
            };
            self.session.fail(Reset::new(ResetKind::TimedOut, cause));
        }
    }
}

impl Connection for WebTransportConnection {
    type Stream = WasmStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        let mut state = self.session.state();
        state.table.request_open(time::now())?;
        if let Some(handle) = &*lock(&self.session.0.handle) {
            state.start_opens(handle.id);
        }
        // Only a poll sets the timer, and gives the new socket a waker.
        unlock_and_wake(state);
        Ok(())
    }

    fn pending_opens(&self) -> usize {
        self.session.state().table.pending_opens()
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        let mut state = self.session.state();
        state.waker = Some(cx.waker().clone());
        state.collect_opened(cx);
        // The caller is about to see what has changed, so it needs no wake-up.
        state.table.take_changed();
        drop(state);
        self.enforce_deadline(cx);
        self.session.state().table.check_reset()
    }

    fn take_substream(&mut self, direction: Direction) -> Option<WasmStream> {
        let mut state = self.session.state();
        let id = state.table.take(direction)?;
        let wire = Substream::new(state.table.get(id)?.clone(), self.session.clone());
        drop(state);
        Some(super::stream_on(wire, &self.limits, &self.ticket))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        None
    }

    fn reset(&mut self) {
        self.session.fail(Reset::local());
    }
}

impl Drop for WebTransportConnection {
    fn drop(&mut self) {
        self.session.state().abort_untaken();
    }
}
