//! Faults of a TCP wire, beneath a sound `Buffered`.

use std::{
    net::Shutdown,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use platform_core::{
    Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, ReadBuf},
    time::{Sleep, sleep},
};

use crate::{Fault, tcp_wire::TcpWire};

const LIBRARY_BUFFER: usize = 64 * 1024;
const HIDDEN_BUFFER: usize = 1 << 20;

/// The time that a trickling wire takes for each byte.
pub(crate) const TRICKLE: Duration = Duration::from_millis(250);

pub(crate) struct FaultyWire {
    fault: Fault,
    sound: TcpWire,
    /// Queues that the faults hide from `Buffered`.
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    blocked: bool,
    fin_sent: bool,
    timer: Option<Pin<Box<Sleep>>>,
}

impl FaultyWire {
    pub(crate) fn new(fault: Fault, sound: TcpWire) -> Self {
        Self {
            fault,
            sound,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            blocked: false,
            fin_sent: false,
            timer: None,
        }
    }

    fn drain(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        while !self.outgoing.is_empty() {
            let taken = ready!(self.sound.poll_send(cx, &self.outgoing))?;
            self.outgoing.drain(..taken);
        }
        Poll::Ready(Ok(()))
    }

    fn hold(&mut self, data: &[u8], most: usize) -> Poll<Result<usize, SendFailure>> {
        let taken = data.len().min(most);
        self.outgoing.extend_from_slice(&data[..taken]);
        Poll::Ready(Ok(taken))
    }

    fn read_ahead(&mut self, cx: &mut Context<'_>) {
        let mut space = vec![0; LIBRARY_BUFFER];
        let mut space = ReadBuf::new(&mut space);
        let _ = Pin::new(&mut self.sound.socket).poll_read(cx, &mut space);
        if !space.filled().is_empty() {
            self.incoming.extend_from_slice(space.filled());
            cx.waker().wake_by_ref();
        }
    }

    fn socket(&self) -> SockRef<'_> {
        SockRef::from(&self.sound.socket)
    }
}

impl Wire for FaultyWire {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        if !self.incoming.is_empty() {
            inbox.hand_over(std::mem::take(&mut self.incoming));
            return Poll::Ready(Ok(Received::Progress));
        }
        match self.fault {
            Fault::ReadsOnlyWhenFlushed if self.blocked => return Poll::Pending,
            Fault::SpinsAndNeverReads => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            Fault::SwallowsSendsAfterAReset => return Poll::Pending,
            Fault::PollsOnATimer => {
                let timer = Box::pin(sleep(Duration::from_millis(20)));
                if self.timer.insert(timer).as_mut().poll(cx).is_ready() {
                    cx.waker().wake_by_ref();
                }
            }
            Fault::ForgetsAFailedSend => self.sound.failure = None,
            _ => {}
        }
        match ready!(self.sound.poll_receive(cx, inbox)) {
            Err(_) if self.fault == Fault::ShowsAResetAsTheEnd => Poll::Ready(Ok(Received::End)),
            received => Poll::Ready(received),
        }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        match self.fault {
            Fault::QueuesWithoutBound => self.hold(data, usize::MAX),
            Fault::SwallowsSendsAfterAReset => Poll::Ready(Ok(data.len())),
            Fault::Trickles => {
                let timer = self.timer.get_or_insert_with(|| Box::pin(sleep(TRICKLE)));
                ready!(timer.as_mut().poll(cx));
                self.timer = None;
                self.sound.poll_send(cx, &data[..1])
            }
            Fault::HidesABuffer => {
                if self.outgoing.len() == HIDDEN_BUFFER {
                    ready!(self.drain(cx))?;
                }
                self.hold(data, HIDDEN_BUFFER - self.outgoing.len())
            }
            Fault::LeavesBytesInALibrary | Fault::FinOvertakesData => {
                ready!(self.drain(cx))?;
                self.hold(data, LIBRARY_BUFFER)
            }
            Fault::SwapsTheHalvesOfItsRing => {
                let (front, back) = data.split_at(data.len() / 2);
                self.sound.poll_send(cx, &[back, front].concat())
            }
            _ => {
                let sent = self.sound.poll_send(cx, data);
                self.blocked = sent.is_pending();
                sent
            }
        }
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        match self.fault {
            Fault::QueuesWithoutBound => drop(self.drain(cx)),
            Fault::HidesABuffer => return self.drain(cx),
            Fault::SpinsAfterItsFin if self.fin_sent => cx.waker().wake_by_ref(),
            Fault::ReadsWithoutBound | Fault::NeverOverflows => self.read_ahead(cx),
            _ => {}
        }
        Poll::Ready(Ok(()))
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        match self.fault {
            Fault::SendsNoFin => return Poll::Ready(Ok(())),
            Fault::ShutsDownBothWays => drop(self.socket().shutdown(Shutdown::Both)),
            _ => {}
        }
        self.fin_sent = true;
        self.sound.poll_end_send(cx)
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        if self.fault == Fault::AbortsWhenFinished {
            self.sound.abort(&Reset::local());
        }
        self.sound.poll_finish(cx)
    }

    fn abort(&mut self, reason: &Reset) {
        match self.fault {
            Fault::ResetSendsFin | Fault::AbortDoesNothing => {}
            _ => self.sound.abort(reason),
        }
    }
}
