//! A simulated stream, in the shapes that the reference peer's code takes.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

use backend_sim::SimStream;
use platform_core::{ReadBuffer, ReceiveState, SendState, Stream};
use platform_peer::{
    End,
    engine::{Input, Output, READ_SIZE, Sink, Source, end_of},
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::listeners::Machine;

/// Like the real peer's socket, it resets if it is dropped before both ends.
struct Owned(SimStream);

impl Drop for Owned {
    fn drop(&mut self) {
        let status = self.0.status();
        if (status.receive, status.send) != (ReceiveState::Closed, SendState::Closed) {
            self.0.reset();
        }
    }
}

/// All its clones belong to one task.
#[derive(Clone)]
pub(super) struct Socket {
    stream: Rc<RefCell<Owned>>,
    machine: Machine,
    has_given_end: bool,
}

impl Socket {
    pub(super) fn new(stream: SimStream, machine: Machine) -> Self {
        Self {
            stream: Rc::new(RefCell::new(Owned(stream))),
            machine,
            has_given_end: false,
        }
    }

    /// Polls the stream until `step` is done, or it is reset.
    fn poll<T>(
        &self,
        cx: &mut Context<'_>,
        mut step: impl FnMut(&mut SimStream) -> Option<T>,
    ) -> Poll<io::Result<T>> {
        let stream = &mut self.stream.borrow_mut().0;
        loop {
            if let Some(done) = step(stream) {
                return Poll::Ready(Ok(done));
            }
            if ready!(stream.poll_update(cx)).is_err() {
                return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
            }
            // The news may be for the other direction.
            cx.waker().wake_by_ref();
        }
    }

    /// Like `poll`, but a reset fails it though input is still unread.
    fn poll_sending<T>(
        &self,
        cx: &mut Context<'_>,
        mut step: impl FnMut(&mut SimStream) -> Option<T>,
    ) -> Poll<io::Result<T>> {
        let done = self.poll(cx, |stream| match stream.status().send {
            SendState::Reset => Some(None),
            _ => step(stream).map(Some),
        });
        done.map(|done| done?.ok_or(io::ErrorKind::ConnectionReset.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let must_not_end = self.has_given_end;
        let length = ready!(self.poll(cx, |stream| match stream.read_buffer() {
            // A read after the end still tells of a reset.
            ReadBuffer::Closed if must_not_end && stream.status().reset.is_some() => None,
            ReadBuffer::Closed => Some(0),
            ReadBuffer::Open([]) | ReadBuffer::Reset(_) => None,
            ReadBuffer::Open(bytes) => {
                let length = bytes.len().min(buffer.remaining());
                buffer.put_slice(&bytes[..length]);
                stream.consume(length).ok().map(|()| length)
            }
        }))?;
        self.get_mut().has_given_end |= length == 0;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_sending(cx, |stream| {
            let length = data.len().min(stream.writable_bytes());
            (length > 0 && stream.send(&data[..length]).is_ok()).then_some(length)
        })
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_sending(cx, |stream| (stream.status().unflushed == 0).then_some(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_sending(cx, |stream| {
            stream.close_send();
            (stream.status().send == SendState::Closed).then_some(())
        })
    }
}

impl Source for Socket {
    async fn next(&mut self) -> Option<Input> {
        if self.has_given_end {
            return None;
        }
        let mut data = Vec::with_capacity(READ_SIZE);
        let end = match self.read_buf(&mut data).await {
            Ok(1..) => return Some(Input::Data(data)),
            Ok(0) => End::Fin,
            Err(error) => end_of(&error),
        };
        self.has_given_end = true;
        Some(Input::End(end))
    }

    async fn late_reset(&mut self) {
        let is_reset = |stream: &mut SimStream| stream.status().reset.map(drop);
        if poll_fn(|cx| self.poll(cx, is_reset)).await.is_err() {
            std::future::pending().await
        }
    }
}

pub(super) struct Writer {
    pub(super) socket: Socket,
    /// On real TLS, raw bytes would be part of a record. The simulator has none.
    pub(super) has_records: bool,
}

impl Sink for Writer {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        match output {
            Output::Raw(_) if self.has_records => return Err(output.unsupported()),
            Output::Data(data) | Output::Raw(data) => self.socket.write_all(data).await?,
            Output::Finish => self.socket.shutdown().await?,
            other => return Err(other.unsupported()),
        }
        self.socket.flush().await
    }

    fn vanish(&mut self) -> io::Result<()> {
        self.socket.machine.vanish();
        Ok(())
    }
}
