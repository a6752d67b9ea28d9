//! Messages as a futures `Stream` and `Sink`.

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::Sink;

use super::{Message, Messages, framed::Framed};
use crate::{
    ReadError, SendError, Stream,
    stream::{
        wait::{check_closed, check_flushed},
        waiters::{Side, Waiters},
    },
};

/// Makes [`Messages`] a [`futures::Stream`] and a [`Sink`]. Split across two tasks, it wakes both.
///
/// The stream ends at the peer's clean end, after one error, or once the sink is being closed.
/// Closing the sink is [`Messages::close`].
///
/// ```
/// use futures::{SinkExt, StreamExt};
/// use platform_core::{MessageIo, Messages, Stream};
///
/// async fn echo(socket: Messages<impl Stream>) -> Result<(), Box<dyn core::error::Error>> {
///     let (mut sink, mut incoming) = MessageIo::new(socket).split();
///     while let Some(message) = incoming.next().await {
///         sink.send(message?).await?;
///     }
///     Ok(sink.close().await?)
/// }
/// ```
pub struct MessageIo<S> {
    messages: Messages<S>,
    waiters: Waiters,
    has_ended: bool,
}

// The stream is never pinned.
impl<S> Unpin for MessageIo<S> {}

impl<S: Stream> MessageIo<S> {
    /// Wraps `messages`.
    pub fn new(messages: Messages<S>) -> Self {
        Self {
            messages,
            waiters: Waiters::new(),
            has_ended: false,
        }
    }

    /// The socket.
    pub fn get_ref(&self) -> &Messages<S> {
        &self.messages
    }

    /// Gives the socket back. The adapter holds no message of its own.
    pub fn into_inner(self) -> Messages<S> {
        self.messages
    }

    fn wait_to_send(
        &mut self,
        cx: &mut Context<'_>,
        check: fn(&Framed<S>) -> Poll<Result<(), SendError>>,
    ) -> Poll<Result<(), SendError>> {
        let framed = &mut self.messages.0;
        (self.waiters).wait(Side::Writer, framed, cx, |framed| check(framed))
    }
}

impl<S: Stream> futures::Stream for MessageIo<S> {
    type Item = Result<Message, ReadError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if this.has_ended {
            return Poll::Ready(None);
        }
        let framed = &mut this.messages.0;
        let next = ready!((this.waiters).wait(Side::Reader, framed, cx, Framed::check_message));
        this.has_ended = !matches!(next, Ok(Some(_)));
        Poll::Ready(match next {
            Err(ReadError::Discarding) => None,
            next => next.transpose(),
        })
    }
}

impl<S: Stream> Sink<Message> for MessageIo<S> {
    type Error = SendError;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        self.wait_to_send(cx, Framed::check_ready)
    }

    fn start_send(mut self: Pin<&mut Self>, message: Message) -> Result<(), SendError> {
        Ok(self.messages.try_send(message)?)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        self.wait_to_send(cx, check_flushed)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        self.messages.0.begin_close();
        self.wait_to_send(cx, check_closed)
    }
}

impl<S: Stream> fmt::Debug for MessageIo<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MessageIo").field(&self.messages).finish()
    }
}
