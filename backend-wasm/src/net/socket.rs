//! A stream of the host, as a wire.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
};

use platform_core::{
    ConnectError, Details, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};

use crate::host::{
    abi,
    event::{Detail, Event, Failure, Violation},
    handle::{Handle, Listener, OnDrop, lock, wake},
};

/// Dropped before it is open, it gives up the connect.
pub(crate) struct Socket {
    handle: Handle,
    state: Arc<Mutex<State>>,
}

/// What the host has told, until the next poll takes it up.
#[derive(Default)]
struct State {
    phase: Phase,
    half_close: bool,
    /// Never more than the read buffer has room for, together with `credit`.
    arrived: Vec<u8>,
    credit: usize,
    /// What follows `arrived`.
    end: Option<Result<(), Reset>>,
    in_flight: usize,
    send_failure: Option<SendFailure>,
    transport: Health,
    details: Box<Details>,
    /// The server's answer to the upgrade, for the failure that follows it.
    refusal: Option<(u16, String)>,
    waker: Option<Waker>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Health {
    #[default]
    Alive,
    /// The peer has reset it or the host has given it up, so it must not be aborted.
    Gone,
}

#[derive(Default)]
enum Phase {
    #[default]
    Connecting,
    Refused(ConnectError),
    Open,
}

impl State {
    fn apply(&mut self, event: Event) -> Result<(), Violation> {
        match (&self.phase, event) {
            (_, Event::Failed(failure)) => {
                self.transport = Health::Gone;
                self.fail(failure);
            }
            (Phase::Connecting, Event::Detail(detail)) => match detail {
                Detail::PeerAddress(address) => self.details.peer_address = Some(address),
                Detail::Subprotocol(name) => self.details.subprotocol = Some(name),
                Detail::Alpn(protocol) => self.details.alpn = Some(protocol),
                Detail::Refusal(status, headers) => self.refusal = Some((status, headers)),
                Detail::Certificate(sha256) => self.details.certificate_sha256 = Some(sha256),
            },
            (Phase::Connecting, Event::Open { half_close, .. }) => {
                self.phase = Phase::Open;
                self.half_close = half_close;
            }
            (Phase::Open, Event::Data(buffer)) if self.end.is_none() => {
                let size = buffer.append_to(&mut self.arrived, self.credit);
                self.credit -= size.map_err(|_| Violation::DATA)?;
            }
            (Phase::Open, Event::Drained(bytes)) => {
                self.in_flight = self
                    .in_flight
                    .checked_sub(bytes)
                    .ok_or(Violation::DRAINED)?;
            }
            (Phase::Open, Event::Stopped) => {
                self.send_failure.get_or_insert(SendFailure::Stopped);
            }
            (Phase::Open, Event::SendFailed(Failure { reset, .. })) => {
                if reset.kind() == ResetKind::Peer {
                    self.transport = Health::Gone;
                }
                self.fail_send(&reset);
            }
            (Phase::Open, Event::End) if self.end.is_none() => self.end = Some(Ok(())),
            _ => return Err(Violation::ORDER),
        }
        Ok(())
    }

    fn fail(&mut self, failure: Failure) {
        if let Phase::Connecting = self.phase {
            let error = match self.refusal.take() {
                Some((status, headers)) => ConnectError::http_refusal(status, headers),
                None => failure.connect_error(),
            };
            self.phase = Phase::Refused(match self.details.certificate_sha256 {
                Some(sha256) => error.with_certificate_sha256(sha256),
                None => error,
            });
        }
        self.fail_send(&failure.reset);
        self.end.get_or_insert(Err(failure.reset));
    }

    fn fail_send(&mut self, reset: &Reset) {
        if !matches!(self.send_failure, Some(SendFailure::Reset(_))) {
            self.send_failure = Some(reset.clone().into());
        }
    }
}

impl Listener for Mutex<State> {
    fn on_event(&self, _: u32, event: Event) -> Result<(), Violation> {
        let mut state = lock(self);
        let outcome = state.apply(event);
        if let Err(violation) = outcome {
            state.fail(violation.into());
        }
        wake(state, |state| &mut state.waker);
        outcome
    }
}

impl Socket {
    /// `start` asks the host to connect the handle that it is given.
    pub(crate) fn connect(start: impl FnOnce(u32)) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let mut handle = Handle::new(state.clone());
        handle.on_drop = OnDrop::Abort;
        start(handle.id);
        Self { handle, state }
    }

    pub(crate) fn id(&self) -> u32 {
        self.handle.id
    }

    /// Whether the peer's end has arrived, and the peer has our end or takes no more.
    pub(crate) fn has_ended_both_ways(&self) -> bool {
        let state = lock(&self.state);
        matches!(state.end, Some(Ok(())))
            && matches!(state.send_failure, Some(SendFailure::Stopped))
    }

    /// Has the host hand over so many more bytes than the read buffer has room for.
    pub(crate) fn grant(&self, bytes: usize) {
        lock(&self.state).credit += bytes;
        abi::stream_credit(self.handle.id, bytes);
    }

    pub(crate) fn poll_open(
        &mut self,
        cx: &Context<'_>,
    ) -> Poll<Result<Box<Details>, ConnectError>> {
        let mut state = self.watch(cx);
        let details = match &state.phase {
            Phase::Connecting => return Poll::Pending,
            Phase::Refused(error) => return Poll::Ready(Err(error.clone())),
            Phase::Open => mem::take(&mut state.details),
        };
        drop(state);
        self.handle.on_drop = OnDrop::Release;
        Poll::Ready(Ok(details))
    }

    /// The state, with the next event set to wake `cx`.
    fn watch(&self, cx: &Context<'_>) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.waker = Some(cx.waker().clone());
        state
    }

    /// Does `act` unless sending has failed. `act` says whether it is done.
    fn poll_sending(
        &self,
        cx: &Context<'_>,
        act: &dyn Fn(&mut State) -> bool,
    ) -> Poll<Result<(), SendFailure>> {
        let mut state = self.watch(cx);
        match state.send_failure.clone() {
            Some(failure) => Poll::Ready(Err(failure)),
            None if act(&mut state) => Poll::Ready(Ok(())),
            None => Poll::Pending,
        }
    }
}

impl Wire for Socket {
    fn signals_half_close(&self) -> bool {
        lock(&self.state).half_close
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let mut state = self.watch(cx);
        if !state.arrived.is_empty() {
            inbox.hand_over(mem::take(&mut state.arrived));
            return Poll::Ready(Ok(Received::Progress));
        }
        if let Some(end) = state.end.clone() {
            return Poll::Ready(end.map(|()| Received::End));
        }
        let more = inbox.room().saturating_sub(state.credit);
        if more > 0 {
            state.credit += more;
            abi::stream_credit(self.handle.id, more);
        }
        Poll::Pending
    }

    /// It takes everything: what is in flight counts against the stream's bound.
    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        let sent = self.poll_sending(cx, &|state| {
            state.in_flight += data.len();
            abi::stream_send(self.handle.id, data);
            true
        });
        sent.map_ok(|()| data.len())
    }

    fn unflushed(&self) -> usize {
        lock(&self.state).in_flight
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll_sending(cx, &|state| state.in_flight == 0)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll_sending(cx, &|state| {
            if state.half_close {
                abi::stream_end_send(self.handle.id);
            }
            true
        })
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll_sending(cx, &|state| {
            if !state.half_close {
                abi::stream_close(self.handle.id);
            }
            true
        })
    }

    fn abort(&mut self, _: &Reset) {
        self.handle.on_drop = OnDrop::Abort;
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // The caller may not have polled since the peer's reset, and so not know of it.
        if lock(&self.state).transport == Health::Gone {
            self.handle.on_drop = OnDrop::Release;
        }
    }
}
