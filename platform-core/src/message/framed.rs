//! A stream of frames, with the one message that may be part of the way in or out.
//!
//! It is a [`Stream`] itself, so that a stream's waits serve for messages too.

mod incoming;
mod outgoing;

use alloc::{boxed::Box, vec::Vec};
use core::task::{Context, Poll, ready};

use self::incoming::Incoming;
use super::{
    Message,
    probe::{AnyClock, Probe},
    writer::Writer,
};
use crate::{
    ConsumeError, Details, Ended, KeepAlive, ReadBuffer, ReceiveState, Reset, SendError, SendState,
    Status, Stream,
    stream::is_panicking,
    wire::frame::{CLOSE, MAX_CONTROL, is_valid_close_code},
};

/// The code takes two bytes of a Close.
const MAX_REASON: usize = MAX_CONTROL - 2;

pub(super) struct Framed<S> {
    stream: S,
    /// The most bytes that an incoming message may have.
    limit: usize,
    incoming: Incoming,
    /// The frame that the stream has had no room for yet.
    writer: Option<Box<Writer>>,
    probe: Option<Box<Probe>>,
    /// Why the socket was reset here, which the stream knows only as a local reset. That would discard
    /// what is unread, so after a probe with no answer it waits until nothing is.
    failure: Option<Box<Reset>>,
    /// Made where `S` is known to be a stream, so that the types round this one need no bound.
    on_drop: fn(&mut Self),
}

impl<S> Drop for Framed<S> {
    fn drop(&mut self) {
        (self.on_drop)(self);
    }
}

impl<S: Stream> Framed<S> {
    pub(super) fn new(stream: S, limit: usize) -> Self {
        Self {
            stream,
            limit,
            incoming: Incoming::Nothing,
            writer: None,
            probe: None,
            failure: None,
            // The stream's own drop does the rest (rule 14).
            on_drop: |framed| {
                if !is_panicking() {
                    framed.begin_close();
                }
            },
        }
    }

    pub(super) fn set_probe(
        &mut self,
        clock: Box<dyn AnyClock>,
        message: Message,
        times: KeepAlive,
    ) {
        let details = self.stream.details();
        if details.keep_alive.is_none() {
            let mut probe = Probe::new(clock, message, times, details.clone());
            probe.writer = self.probe.take().and_then(|earlier| earlier.writer);
            self.probe = Some(probe.into());
        }
    }

    pub(super) fn begin_close_with(&mut self, code: u16, reason: &str) -> Result<(), SendError> {
        if !is_valid_close_code(code) || reason.len() > MAX_REASON {
            return Err(SendError::InvalidClose);
        }
        let payload = [&code.to_be_bytes(), reason.as_bytes()].concat();
        self.close_after(&Writer::new(CLOSE, payload).rest());
        Ok(())
    }

    /// Queues the rest of the last message and then `frame`, whatever the room, and closes the stream.
    fn close_after(&mut self, frame: &[&[u8]]) {
        if self.failure.is_some() {
            return self.reset();
        }
        // Otherwise the writer stays, to count its bytes as lost.
        if self.stream.status().send == SendState::Open {
            let probe = self.probe.as_mut().and_then(|probe| probe.writer.take());
            let writers = [probe, self.writer.take()];
            let rests = writers.iter().flatten().flat_map(|writer| writer.rest());
            let parts: Vec<_> = rests.chain(frame.iter().copied()).collect();
            self.stream.send_last(&parts);
        }
        self.incoming = Incoming::Nothing;
        self.stream.begin_close();
    }

    fn reset_once_read(&mut self) {
        if let Some(failure) = &self.failure
            && self.stream.read_buffer().bytes().is_empty()
        {
            self.stream.reset_with(Reset::clone(failure));
        }
    }
}

impl<S: Stream> Stream for Framed<S> {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        self.release();
        if let Some(failure) = &self.failure {
            return Poll::Ready(Err(Ended::Reset(Reset::clone(failure))));
        }
        let update = match &mut self.incoming {
            Incoming::Gathering(reader) => reader.poll_update(&mut self.stream, cx),
            _ => self.stream.poll_update(cx),
        };
        let update = match (update, &mut self.probe) {
            (update, None) => ready!(update),
            (Poll::Ready(update), Some(_)) => update,
            (Poll::Pending, Some(probe)) => {
                if let Err(lost) = ready!(probe.poll(cx, &self.stream)) {
                    self.failure = Some(lost.into());
                    self.reset_once_read();
                    return Poll::Ready(Ok(()));
                }
                Ok(())
            }
        };
        self.write(cx);
        if let Some(probe) = &mut self.probe {
            probe.observe(&self.stream);
        }
        Poll::Ready(update)
    }

    #[inline]
    fn status(&self) -> Status<'_> {
        let mut status = self.stream.status();
        status.unflushed += self.writer.as_ref().map_or(0, |writer| writer.left());
        if let Some(failure) = &self.failure {
            status.receive = match self.stream.read_buffer().bytes() {
                [] => ReceiveState::Reset,
                _ => ReceiveState::Resetting,
            };
            (status.send, status.reset) = (SendState::Reset, Some(&**failure));
        }
        status
    }

    fn details(&self) -> &Details {
        match &self.probe {
            Some(probe) => &probe.details,
            None => self.stream.details(),
        }
    }

    fn signals_half_close(&self) -> bool {
        false
    }

    // Bytes pass only as messages.

    fn read_buffer(&self) -> ReadBuffer<'_> {
        ReadBuffer::Open(&[])
    }

    fn consume(&mut self, wanted: usize) -> Result<(), ConsumeError> {
        let available = 0;
        Err(ConsumeError { wanted, available })
    }

    fn writable_bytes(&self) -> usize {
        0
    }

    fn send(&mut self, _: &[u8]) -> Result<(), SendError> {
        Err(SendError::Closed)
    }

    fn send_last(&mut self, _: &[&[u8]]) {
        self.begin_close();
    }

    /// A message is accepted whole or not at all, so none is ever cut off.
    fn set_mid_send(&mut self, _: bool) {}

    fn close_send(&mut self) {
        self.begin_close();
    }

    fn begin_close(&mut self) {
        self.close_after(&[]);
    }

    fn reset(&mut self) {
        if !self.stream.status().finished {
            self.stream.reset();
            self.incoming = Incoming::Nothing;
            self.writer = None;
        }
    }
}
