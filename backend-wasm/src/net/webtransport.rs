//! A WebTransport session of the host (rules 16 to 18). Each substream is one of the host's streams,
//! with its own credit and its own ends.

mod substream;

use std::{
    collections::{BTreeSet, VecDeque},
    mem,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use platform_core::{
    Connection, Direction, Fingerprints, Instant, Limits, OpenError, Reset, ResetKind,
};

use self::substream::Substream;
use crate::{
    WasmStream,
    host::{
        abi,
        event::{Event, Violation},
        handle::{self, Handle, Listener, lock, wake},
    },
    net::socket::Socket,
    time::{self, Sleep},
};

/// With this many substreams, no more is opened.
const MAX_SUBSTREAMS: usize = 8192;

/// Shared by every handle. Dropping the last closes the session.
#[derive(Clone)]
pub(crate) struct Session(Arc<Owner>);

struct Owner {
    /// `None` once the session is reset.
    handle: Mutex<Option<Handle>>,
    state: Arc<Events>,
}

#[derive(Default)]
struct Events(Mutex<State>);

#[derive(Default)]
struct State {
    is_established: bool,
    reset: Option<Reset>,
    /// Opens that wait for the session.
    unstarted: usize,
    outbound: VecDeque<Socket>,
    inbound: VecDeque<Socket>,
    /// How many may be in `inbound`.
    backlog: usize,
    /// The handles of the substreams that have been yielded.
    yielded: BTreeSet<u32>,
    waker: Option<Waker>,
}

impl State {
    fn start_opens(&mut self, session: u32) {
        while self.is_established && self.unstarted > 0 {
            self.unstarted -= 1;
            let open = |id| abi::channel_open(session, id, 0);
            self.outbound.push_back(Socket::connect(open));
        }
    }

    fn drop_unclaimed(&mut self) {
        (self.unstarted, self.backlog) = (0, 0);
        self.outbound.clear();
        self.inbound.clear();
    }
}

impl Events {
    /// The host's one event stands for every substream, so each is told from here.
    fn fail(&self, reset: Reset) {
        let mut state = lock(&self.0);
        if state.reset.is_some() {
            return;
        }
        let lost = match reset.kind() {
            ResetKind::Local | ResetKind::ConnectionLost => reset.clone(),
            _ => Reset::new(ResetKind::ConnectionLost, reset.to_string()),
        };
        state.reset = Some(reset);
        state.drop_unclaimed();
        let yielded = mem::take(&mut state.yielded);
        wake(state, |state| &mut state.waker);
        for id in yielded {
            handle::deliver(id, Some(Event::Failed(lost.clone().into())));
        }
    }
}

impl Listener for Events {
    fn on_event(&self, session: u32, event: Event) -> Result<(), Violation> {
        let mut state = lock(&self.0);
        match (event, state.is_established) {
            _ if state.reset.is_some() => {}
            (Event::Open { .. }, false) => {
                state.is_established = true;
                state.start_opens(session);
            }
            (Event::Channel, true) if state.inbound.len() < state.backlog => {
                let accept = |id| abi::channel_accept(session, id);
                state.inbound.push_back(Socket::connect(accept));
            }
            // The host refuses it.
            (Event::Channel, true) => {}
            (Event::Failed(failure), _) => {
                drop(state);
                self.fail(failure.reset);
                return Ok(());
            }
            _ => {
                drop(state);
                self.fail(Reset::new(ResetKind::Protocol, Violation::ORDER.0));
                return Err(Violation::ORDER);
            }
        }
        wake(state, |state| &mut state.waker);
        Ok(())
    }
}

impl Session {
    pub(crate) fn connect(target: &abi::Target<'_>) -> Self {
        let state = Arc::<Events>::default();
        let handle = Handle::new(state.clone());
        abi::connect(handle.id, target);
        let handle = Mutex::new(Some(handle));
        Self(Arc::new(Owner { handle, state }))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        lock(&self.0.state.0)
    }

    fn fail(&self, reset: Reset) {
        self.0.state.fail(reset);
        drop(lock(&self.0.handle).take());
    }
}

pub(crate) struct WebTransportConnection {
    session: Session,
    limits: Limits,
    dial_deadline: Instant,
    /// Of each open that has not been yielded.
    deadlines: VecDeque<Instant>,
    timer: Option<(Instant, Sleep)>,
}

impl WebTransportConnection {
    pub(crate) fn new(session: Session, began: Instant, limits: Limits) -> Self {
        session.state().backlog = limits.inbound_substreams();
        Self {
            session,
            limits,
            dial_deadline: began + limits.connect_timeout(),
            deadlines: VecDeque::new(),
            timer: None,
        }
    }

    /// A socket that failed before it opened is yielded too, and shows its reset.
    fn take_opened(&mut self, cx: &Context<'_>) -> Option<(Socket, Direction)> {
        let mut state = self.session.state();
        state.waker = Some(cx.waker().clone());
        let has_opened = |socket: &mut Socket| socket.poll_open(cx).is_ready();
        let next = match state.outbound.pop_front_if(has_opened) {
            Some(socket) => {
                self.deadlines.pop_front();
                (socket, Direction::Outbound)
            }
            None => (state.inbound.pop_front_if(has_opened)?, Direction::Inbound),
        };
        state.yielded.insert(next.0.id());
        Some(next)
    }

    fn watch_deadline(&mut self, cx: &mut Context<'_>) {
        let (deadline, cause) = match (self.session.state().is_established, self.deadlines.front())
        {
            (false, _) => (
                self.dial_deadline,
                "the peer did not answer the dial: UDP may be blocked",
            ),
            (true, Some(&deadline)) => (deadline, "the peer allows no more substreams"),
            (true, None) => return self.timer = None,
        };
        self.timer.take_if(|(set_for, _)| *set_for != deadline);
        let (_, sleep) = self
            .timer
            .get_or_insert_with(|| (deadline, Sleep::until(deadline)));
        if Pin::new(sleep).poll(cx).is_ready() {
            self.session.fail(Reset::new(ResetKind::TimedOut, cause));
        }
    }
}

impl Connection for WebTransportConnection {
    type Stream = WasmStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        let mut state = self.session.state();
        state.reset.clone().map_or(Ok(()), Err)?;
        if state.yielded.len() + self.deadlines.len() >= MAX_SUBSTREAMS {
            return Err(OpenError::TooMany);
        }
        self.deadlines
            .push_back(time::now() + self.limits.connect_timeout());
        state.unstarted += 1;
        if let Some(handle) = &*lock(&self.session.0.handle) {
            state.start_opens(handle.id);
        }
        wake(state, |state| &mut state.waker);
        Ok(())
    }

    fn poll_next_substream(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(WasmStream, Direction), Reset>> {
        if let Some((socket, direction)) = self.take_opened(cx) {
            let wire = Substream::new(socket, self.session.clone());
            return Poll::Ready(Ok((WasmStream::boxed(wire, &self.limits), direction)));
        }
        if self.session.state().reset.is_none() {
            self.watch_deadline(cx);
        }
        let Some(reset) = self.session.state().reset.clone() else {
            return Poll::Pending;
        };
        self.timer = None;
        Poll::Ready(Err(reset))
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
        self.session.state().drop_unclaimed();
    }
}
