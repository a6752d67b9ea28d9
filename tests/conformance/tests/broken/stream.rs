//! Faults of a backend that implements `Stream` by itself.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use platform_core::{
    ConsumeError, Details, Ended, ReadBuffer, ReceiveState, Reset, SendError, SendState, Status,
    Stream,
};
use tokio::task::coop::unconstrained;

use crate::Fault;

/// Passes wake-ups on, unless it is muted.
struct Relay {
    task: Waker,
    muted: Arc<AtomicBool>,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        if !self.muted.load(Ordering::SeqCst) {
            self.task.wake_by_ref();
        }
    }
}

pub(crate) struct FaultyStream {
    fault: Fault,
    /// `None` only while it is being dropped.
    sound: Option<Box<dyn Stream>>,
    /// The socket, for the fault that asks it behind the state machine's back.
    pub(crate) socket: Option<socket2::Socket>,
    first_waker: Option<Waker>,
    muted: Arc<AtomicBool>,
    /// A reset that only the fault knows of.
    own_reset: Option<Reset>,
    sends: usize,
    gave_ended: bool,
}

impl FaultyStream {
    pub(crate) fn new(fault: Fault, sound: impl Stream + 'static) -> Self {
        Self {
            fault,
            sound: Some(Box::new(sound)),
            socket: None,
            first_waker: None,
            muted: Arc::default(),
            own_reset: None,
            sends: 0,
            gave_ended: false,
        }
    }

    fn get(&self) -> &dyn Stream {
        self.sound.as_deref().unwrap()
    }

    fn sound(&mut self) -> &mut dyn Stream {
        self.sound.as_deref_mut().unwrap()
    }

    fn muted_by<T>(&mut self, fault: Fault, call: impl FnOnce(&mut dyn Stream) -> T) -> T {
        self.muted.store(self.fault == fault, Ordering::SeqCst);
        let result = call(self.sound());
        self.muted.store(false, Ordering::SeqCst);
        result
    }

    fn unread(&self) -> usize {
        self.get().read_buffer().bytes().len()
    }

    fn is_full(&self) -> bool {
        self.unread() == self.get().status().read_capacity
    }
}

impl Stream for FaultyStream {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        let task = match self.fault {
            Fault::KeepsTheFirstWaker => self.first_waker.get_or_insert(cx.waker().clone()),
            _ => cx.waker(),
        };
        let (task, muted) = (task.clone(), self.muted.clone());
        let relay = Waker::from(Arc::new(Relay { task, muted }));
        let cx = &mut Context::from_waker(&relay);
        if self.fault == Fault::ResetWaitsForAPoll && self.own_reset.take().is_some() {
            self.sound().reset();
        }
        let unread = self.unread();
        let update = self.sound().poll_update(cx);
        let (status, full) = (self.get().status(), self.is_full());
        match (self.fault, &update) {
            (Fault::SpinsWhilePending, Poll::Pending) => relay.wake_by_ref(),
            (Fault::SpinsWhenFull, Poll::Pending) if full => relay.wake_by_ref(),
            (Fault::SpinsWhileDiscarding, Poll::Pending)
                if status.receive == ReceiveState::Discarding =>
            {
                relay.wake_by_ref();
            }
            (Fault::NeverYields, Poll::Pending) => {
                // The stream yields, and so do the socket beneath it and tokio's budget.
                let mut update = pin!(unconstrained(poll_fn(|cx| self.sound().poll_update(cx))));
                let mut updates = (0..3).map(|_| update.as_mut().poll(cx));
                return updates.find(Poll::is_ready).unwrap_or(Poll::Pending);
            }
            (Fault::DoesNotReportCredit, Poll::Ready(Ok(()))) if unread == self.unread() => {
                relay.wake_by_ref();
                return Poll::Pending;
            }
            (Fault::GivesEndedOnce, Poll::Ready(Err(_))) if self.gave_ended => {
                return Poll::Pending;
            }
            (Fault::ClosesAtThePeersFin, _) if status.receive != ReceiveState::Open => {
                self.sound().close_send();
            }
            (Fault::ResetDiscardsTheReply, _) if status.reset.is_some() => self.sound().reset(),
            _ => {}
        }
        self.gave_ended = matches!(update, Poll::Ready(Err(_)));
        update
    }

    fn status(&self) -> Status<'_> {
        let mut status = self.get().status();
        match self.fault {
            Fault::TakesAFullBufferForTheEnd if self.is_full() => {
                status.receive = ReceiveState::Draining;
            }
            Fault::CloseDoesNotWait => {
                status.finished |=
                    (status.send, status.receive) == (SendState::Closed, ReceiveState::Discarding);
            }
            Fault::KeepsTheLastReason | Fault::ResetsAFinishedStream => {
                status.reset = self.own_reset.as_ref().or(status.reset);
            }
            _ => {}
        }
        status
    }

    fn details(&self) -> &Details {
        self.get().details()
    }

    fn signals_half_close(&self) -> bool {
        self.fault == Fault::ClaimsHalfClose || self.get().signals_half_close()
    }

    fn read_buffer(&self) -> ReadBuffer<'_> {
        match (self.fault, self.get().read_buffer()) {
            (Fault::ShowsClosedEarly, _) if self.status().receive == ReceiveState::Draining => {
                ReadBuffer::Closed
            }
            (Fault::TakesAnyCloseAsClean, ReadBuffer::Reset(r)) if r.close_code().is_some() => {
                ReadBuffer::Closed
            }
            (Fault::TakesACutForTheEnd, ReadBuffer::Reset(_)) => ReadBuffer::Closed,
            (_, buffer) => buffer,
        }
    }

    fn consume(&mut self, mut bytes: usize) -> Result<(), ConsumeError> {
        if self.fault == Fault::ClampsAConsume {
            bytes = bytes.min(self.unread());
        }
        self.muted_by(Fault::ConsumeDoesNotWake, |sound| sound.consume(bytes))
    }

    fn writable_bytes(&self) -> usize {
        let writable = self.get().writable_bytes();
        match (self.fault, &self.socket) {
            (Fault::AsksTheSocketInAGetter, Some(socket)) if socket.peer_addr().is_err() => 0,
            (Fault::ChargesForFrameHeaders, _) => writable.saturating_sub(2 * self.sends),
            _ => writable,
        }
    }

    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        let (wanted, writable) = (data.len(), self.writable_bytes());
        self.sends += usize::from(wanted > 0);
        match self.fault {
            Fault::TakesPartOfASend if wanted > writable => {
                self.sound().send(&data[..writable])?;
                Err(SendError::NoRoom { wanted, writable })
            }
            Fault::PanicsAboveTheCredit if wanted > writable => panic!("send buffer overflow"),
            Fault::DropsDataAfterClose if self.status().send != SendState::Open => Ok(()),
            _ => self.muted_by(Fault::SendDoesNotWake, |sound| sound.send(data)),
        }
    }

    fn send_last(&mut self, slices: &[&[u8]]) {
        self.sound().send_last(slices);
    }

    fn set_mid_send(&mut self, is_waiting: bool) {
        if self.fault != Fault::PassesACutOffForTheWhole {
            self.sound().set_mid_send(is_waiting);
        }
    }

    fn close_send(&mut self) {
        match self.fault {
            Fault::CloseSendWritesAClose => self.sound().begin_close(),
            _ => self.sound().close_send(),
        }
    }

    fn begin_close(&mut self) {
        match self.fault {
            Fault::CloseKeepsInput => self.sound().close_send(),
            _ => self.sound().begin_close(),
        }
    }

    fn reset(&mut self) {
        self.own_reset = Some(Reset::local());
        if self.fault != Fault::ResetWaitsForAPoll {
            self.sound().reset();
        }
    }
}

impl Drop for FaultyStream {
    fn drop(&mut self) {
        match self.fault {
            Fault::DropAlwaysAborts | Fault::DropDiscardsTheQueue => self.sound().reset(),
            Fault::AbortsAtADropAfterItsFin if self.status().send == SendState::Closed => {
                self.sound().reset();
            }
            Fault::DropLeaksTheSocket => std::mem::forget(self.sound.take()),
            _ => {}
        }
    }
}
