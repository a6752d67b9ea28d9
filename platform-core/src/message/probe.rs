//! A keep-alive that sends a message of the caller's, for a host that cannot ping (rule 29).

use alloc::{boxed::Box, format};
use core::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use sync_wrapper::SyncWrapper;

use super::{Message, writer::Writer};
use crate::{
    Clock, Details, Instant, KeepAlive, ReceiveState, Reset, ResetKind, SendState, Stream,
    keep_alive::{Action, Prober},
};

type Sleep = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A clock without its type, which a message socket does not carry.
pub(super) trait AnyClock: Send + Sync {
    fn time(&self) -> Instant;
    fn alarm(&self, deadline: Instant) -> Sleep;
}

impl<C: Clock<Sleep: Send> + Send + Sync> AnyClock for C {
    fn time(&self) -> Instant {
        self.now()
    }

    fn alarm(&self, deadline: Instant) -> Sleep {
        Box::pin(self.sleep_until(deadline))
    }
}

pub(super) struct Probe {
    message: Message,
    prober: Prober,
    clock: Box<dyn AnyClock>,
    sleep: Option<(Instant, SyncWrapper<Sleep>)>,
    /// Whether a probe waits for the end of the caller's message.
    is_due: bool,
    /// The probe that the send buffer has had no room for yet. It does not take the place of the caller's
    /// message, which `ready` may have promised.
    pub(super) writer: Option<Box<Writer>>,
    /// The stream's as of its last update, with this keep-alive.
    pub(super) details: Details,
}

impl Probe {
    pub(super) fn new(
        clock: Box<dyn AnyClock>,
        message: Message,
        times: KeepAlive,
        mut details: Details,
    ) -> Self {
        details.keep_alive = Some(times);
        Self {
            message,
            prober: Prober::new(times, clock.time()),
            clock,
            sleep: None,
            is_due: false,
            writer: None,
            details,
        }
    }

    /// Notes what an update of `stream` has moved.
    pub(super) fn observe(&mut self, stream: &impl Stream) {
        let details = stream.details();
        let is_full = stream.read_buffer().bytes().len() >= stream.status().read_capacity;
        if is_full || details.bytes_received > self.details.bytes_received {
            self.prober.heard();
        }
        self.details.bytes_received = details.bytes_received;
        self.details.bytes_sent = details.bytes_sent;
    }

    /// Ready when a probe has become due, and with an error when its answer is overdue. Poll it only when
    /// an update of `stream` has found nothing.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        stream: &impl Stream,
    ) -> Poll<Result<(), Reset>> {
        let status = stream.status();
        // A close has its own deadline, and a full buffer is woken when it has room.
        if (status.receive, status.send) != (ReceiveState::Open, SendState::Open)
            || stream.read_buffer().bytes().len() >= status.read_capacity
        {
            self.sleep = None;
            return Poll::Pending;
        }
        loop {
            let delivered = || self.details.bytes_sent;
            match self.prober.next(self.clock.time(), delivered) {
                Action::WaitUntil(then) => ready!(self.poll_sleep(cx, then)),
                Action::Probe => {
                    self.is_due = true;
                    return Poll::Ready(Ok(()));
                }
                Action::GiveUp => {
                    let answer = self.prober.times().answer;
                    let cause = format!("the peer did not answer a probe within {answer:?}");
                    return Poll::Ready(Err(Reset::new(ResetKind::ConnectionLost, cause)));
                }
            }
        }
    }

    /// Ready at `deadline` or earlier, so that a deadline that keeps moving away needs no new timer.
    fn poll_sleep(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        self.sleep.take_if(|(set_for, _)| *set_for > deadline);
        let start = || (deadline, SyncWrapper::new(self.clock.alarm(deadline)));
        let (_, sleep) = self.sleep.get_or_insert_with(start);
        ready!(sleep.get_mut().as_mut().poll(cx));
        self.sleep = None;
        Poll::Ready(())
    }

    /// Begins the probe if one is due. Call it only between the caller's messages.
    pub(super) fn begin_if_due(&mut self, stream: &impl Stream) {
        let status = stream.status();
        if self.is_due && self.writer.is_none() && status.send == SendState::Open {
            self.is_due = false;
            let accepted = stream.details().bytes_sent + status.unflushed as u64;
            self.prober.probe_follows(accepted);
            self.writer = Some(Writer::of(self.message.clone()));
        }
    }
}
