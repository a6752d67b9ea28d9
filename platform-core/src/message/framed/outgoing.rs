//! Gives messages to the stream. Small ones gather in its send buffer, and large ones may skip it.

use alloc::boxed::Box;
use core::task::{Context, Poll, Waker, ready};

use super::Framed;
use crate::{
    Message, MessageRef, SendError, Stream, TrySendError,
    message::writer::Writer,
    stream::wait::poll_until,
    wire::frame::{Header, MAX_HEADER},
};

/// Up to this size, a copy into the send buffer costs less than the system call that it may save.
const MAX_SMALL: usize = 16 * 1024;

impl<S: Stream> Framed<S> {
    #[inline]
    pub(in crate::message) fn check_ready(&self) -> Poll<Result<(), SendError>> {
        self.status().check_send()?;
        match self.writer {
            Some(_) => Poll::Pending,
            None => Poll::Ready(Ok(())),
        }
    }

    /// Call it only when [`check_ready`](Self::check_ready) allows. It fails if the network has changed.
    #[inline]
    pub(in crate::message) fn queue(&mut self, message: Message) -> Result<(), TrySendError> {
        if self.can_queue_small(message.as_bytes().len()) {
            let queued = self.queue_small((&message).into());
            return queued.map_err(|error| TrySendError { error, message });
        }
        self.writer = Some(Writer::of(message));
        // A send wakes the task that waits on the stream, which then leaves its own waker with the wire.
        self.write(&mut Context::from_waker(Waker::noop()));
        if let Err(error) = self.stream.status().check_send()
            && let Some(writer) = self.writer.take_if(|writer| !writer.has_begun())
        {
            let message = writer.into_message();
            return Err(TrySendError { error, message });
        }
        Ok(())
    }

    /// Whether a message of `length` is small, and can join those in the send buffer now.
    #[inline]
    pub(in crate::message) fn can_queue_small(&self, length: usize) -> bool {
        length <= MAX_SMALL && self.fits(length)
    }

    /// Call it only when [`can_queue_small`](Self::can_queue_small) allows.
    #[inline]
    pub(in crate::message) fn queue_small(
        &mut self,
        message: MessageRef<'_>,
    ) -> Result<(), SendError> {
        let payload = message.as_bytes();
        let (header, header_size) = Header::new(message.opcode(), payload.len()).format();
        self.stream.send(&header[..header_size])?;
        self.stream.send(payload)
    }

    /// Waits until the send buffer has room for `message`, or is empty, and then gives it to the stream.
    /// It keeps a copy of what that does not take.
    pub(in crate::message) fn poll_send_ref(
        &mut self,
        cx: &mut Context<'_>,
        message: MessageRef<'_>,
    ) -> Poll<Result<(), SendError>> {
        let payload = message.as_bytes();
        ready!(poll_until(self, cx, |framed| framed.check_room(payload.len())))?;
        let (header, header_size) = Header::new(message.opcode(), payload.len()).format();
        let taken = (self.stream).send_vectored(cx, &[&header[..header_size], payload])?;
        self.writer = Writer::of_rest(message, taken);
        Poll::Ready(Ok(()))
    }

    fn check_room(&self, length: usize) -> Poll<Result<(), SendError>> {
        let status = self.status();
        status.check_send()?;
        if self.fits(length) || (status.unflushed == 0 && !self.is_mid_frame()) {
            return Poll::Ready(Ok(()));
        }
        Poll::Pending
    }

    /// Gives the stream whole frames in turn: a probe that has begun, the caller's message, and a probe
    /// that is due.
    pub(super) fn write(&mut self, cx: &mut Context<'_>) {
        let mut finish = |place: &mut Option<Box<Writer>>, stream: &mut S| {
            if let Some(writer) = place {
                writer.write(stream, cx);
                place.take_if(|writer| writer.left() == 0);
            }
            place.is_none()
        };
        let Some(probe) = &mut self.probe else {
            finish(&mut self.writer, &mut self.stream);
            return;
        };
        if finish(&mut probe.writer, &mut self.stream) && finish(&mut self.writer, &mut self.stream)
        {
            probe.begin_if_due(&self.stream);
            finish(&mut probe.writer, &mut self.stream);
        }
    }

    /// Whether all of a message of `length` can be queued now.
    #[inline]
    fn fits(&self, length: usize) -> bool {
        MAX_HEADER + length <= self.stream.writable_bytes()
            && !self.is_mid_frame()
            && self.failure.is_none()
    }

    #[inline]
    fn is_mid_frame(&self) -> bool {
        self.writer.is_some() || (self.probe.as_ref()).is_some_and(|probe| probe.writer.is_some())
    }
}
