//! Faults of a stream in message mode, in its keep-alive and in its details.

use std::{
    pin::Pin,
    sync::LazyLock,
    task::{Context, Poll},
    time::Duration,
};

use futures::FutureExt;
use platform_core::{ConsumeError, Details, Ended, ReadBuffer, SendError, Status, Stream};

use crate::Fault;

pub(crate) struct Frames<S> {
    fault: Fault,
    inner: S,
    first_details: Details,
    /// When a faulty keep-alive gives up.
    deadline: Pin<Box<tokio::time::Sleep>>,
}

impl<S: Stream> Frames<S> {
    pub(crate) fn new(fault: Fault, inner: S) -> Self {
        Self {
            fault,
            first_details: inner.details().clone(),
            deadline: Box::pin(tokio::time::sleep(Duration::from_secs(3))),
            inner,
        }
    }
}

impl<S: Stream> Stream for Frames<S> {
    /// With room to spare, a header comes in a call of its own.
    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        match (self.fault, data) {
            (Fault::SendsTextAsBinary, &[0x81, length]) => self.inner.send(&[0x82, length]),
            (Fault::DropsEmptyMessages, [0x81 | 0x82, 0]) => Ok(()),
            _ => self.inner.send(data),
        }
    }

    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        let is_full = self.read_buffer().bytes().len() == self.status().read_capacity;
        let hears_nothing = self.fault == Fault::GivesUpWithNoProbe
            || (self.fault == Fault::TakesAFullBufferForSilence && is_full);
        if hears_nothing && self.deadline.poll_unpin(cx).is_ready() {
            self.inner.reset();
        }
        self.inner.poll_update(cx)
    }

    fn status(&self) -> Status<'_> {
        self.inner.status()
    }

    fn details(&self) -> &Details {
        static BLANK: LazyLock<Details> = LazyLock::new(Details::default);
        match self.fault {
            Fault::HidesTheSubprotocol | Fault::HidesThePeersAddress => &BLANK,
            Fault::CountsOnlyAtTheDial => &self.first_details,
            _ => self.inner.details(),
        }
    }

    fn signals_half_close(&self) -> bool {
        self.inner.signals_half_close()
    }

    fn read_buffer(&self) -> ReadBuffer<'_> {
        self.inner.read_buffer()
    }

    fn consume(&mut self, bytes: usize) -> Result<(), ConsumeError> {
        self.inner.consume(bytes)
    }

    fn writable_bytes(&self) -> usize {
        self.inner.writable_bytes()
    }

    fn send_last(&mut self, slices: &[&[u8]]) {
        match self.fault {
            Fault::ForgetsTheCloseCode => {
                let is_header = |slice: &&[u8]| matches!(slice, [0x88, _]);
                let close = slices.iter().rposition(is_header).unwrap_or(slices.len());
                self.inner.send_last(&slices[..close]);
            }
            _ => self.inner.send_last(slices),
        }
    }

    fn set_mid_send(&mut self, is_waiting: bool) {
        self.inner.set_mid_send(is_waiting);
    }

    fn close_send(&mut self) {
        self.inner.close_send();
    }

    fn begin_close(&mut self) {
        self.inner.begin_close();
    }

    fn reset(&mut self) {
        self.inner.reset();
    }
}
