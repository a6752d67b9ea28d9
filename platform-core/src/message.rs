//! WebSocket as messages (rules 24 and 25).
//!
//! A backend carries messages as frames in an ordinary [`Stream`], so the bounds, the ends and the
//! reset state are that stream's. This module puts messages into frames and takes them out.

mod borrowed;
mod framed;
#[cfg(feature = "std")]
pub(crate) mod io;
mod probe;
mod reader;
mod writer;

use alloc::{boxed::Box, string::String, vec::Vec};
use core::{fmt, future::poll_fn, task::Poll};

pub use self::borrowed::MessageRef;
use self::framed::Framed;
use crate::{
    Clock, Details, DialOptions, KeepAlive, Limits, OptionError, ReadError, SendError, Status,
    Stream, StreamExt,
    stream::wait::{poll_until, push_output},
};

/// One WebSocket message. It may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Text, as JSON-RPC uses.
    Text(String),
    /// Bytes.
    Binary(Vec<u8>),
}

impl Message {
    /// Its bytes, which for text are UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Its bytes, with no copy.
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<u8>> for Message {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Binary(bytes)
    }
}

impl From<&[u8]> for Message {
    fn from(bytes: &[u8]) -> Self {
        Self::Binary(bytes.into())
    }
}

/// Why [`Messages::try_send`] refused a message, and that message. `Debug` does not show it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct TrySendError {
    /// The cause.
    pub error: SendError,
    /// The message, of which nothing was sent.
    pub message: Message,
}

impl From<TrySendError> for SendError {
    fn from(refusal: TrySendError) -> Self {
        refusal.error
    }
}

impl fmt::Debug for TrySendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrySendError")
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}

/// A WebSocket that keeps the boundaries and kinds of its messages.
///
/// Like a [`Stream`] it makes progress only while it is polled, every wait drives both directions,
/// and dropping it delivers what it has accepted and then a Close. Beside the stream's two buffers it holds
/// at most one message each way. Its futures keep no state, so they can be dropped and made anew.
///
/// ```
/// use platform_core::{DialOptions, Message, Network};
///
/// async fn block_number(network: impl Network, url: &str) -> Result<Message, Box<dyn core::error::Error>> {
///     let (address, options) = DialOptions::from_url(url)?;
///     let mut socket = network.connect_messages(&address, options).await?;
///     socket.send(r#"{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}"#).await?;
///     Ok(socket.receive().await?.ok_or("no reply")?)
/// }
/// ```
pub struct Messages<S>(Framed<S>);

impl<S: Stream> Messages<S> {
    /// For a backend or a test: the messages in `frames`, which is a stream in
    /// [`Mode::Messages`](crate::Mode::Messages). `limits` bounds an incoming message.
    pub fn new(frames: S, limits: &Limits) -> Self {
        Self(Framed::new(frames, limits.websocket_message()))
    }

    /// Gives a keep-alive to a socket that has none, as in a browser, which cannot ping. Where the host
    /// pings, this does nothing. [`details`](Self::details) has the times that are in force.
    ///
    /// After the silence of `times`, `probe` is sent between two of the caller's messages. Choose one that the
    /// server answers: any message from it will do, and [`receive`](Self::receive) gives that like the others.
    /// With none in time, the socket resets as `ConnectionLost`. It fails if a time is zero.
    ///
    /// ```
    /// use platform_core::{Address, DialOptions, KeepAlive, Platform};
    ///
    /// async fn dial(platform: impl Platform, address: &Address) -> Result<(), Box<dyn core::error::Error>> {
    ///     let mut socket = platform.connect_messages(address, DialOptions::default()).await?;
    ///     let probe = r#"{"jsonrpc":"2.0","id":"probe","method":"net_version"}"#;
    ///     socket.set_probe(platform, probe, KeepAlive::default())?;
    ///     assert!(socket.details().keep_alive.is_some());
    ///     Ok(())
    /// }
    /// ```
    pub fn set_probe(
        &mut self,
        clock: impl Clock<Sleep: Send> + Send + Sync + 'static,
        probe: impl Into<Message>,
        times: KeepAlive,
    ) -> Result<(), OptionError> {
        // The times must be ones that a dial would take.
        let _ = DialOptions::default().with_keep_alive(times.silence, times.answer)?;
        self.0.set_probe(Box::new(clock), probe.into(), times);
        Ok(())
    }

    /// Waits for the next whole message, and gives `None` at a clean end.
    ///
    /// Messages that came before a reset are given first. It is cancel-safe: a part that has arrived
    /// is kept.
    pub async fn receive(&mut self) -> Result<Option<Message>, ReadError> {
        poll_fn(|cx| {
            if let Poll::Ready(answer) = self.0.check_message() {
                push_output(&mut self.0, cx);
                return Poll::Ready(answer);
            }
            poll_until(&mut self.0, cx, Framed::check_message)
        })
        .await
    }

    /// Like [`receive`](Self::receive), but it lends the message. One that is whole in the read buffer is
    /// shown there, with no copy and no allocation. The socket holds it until the next wait.
    ///
    /// ```
    /// use platform_core::{MessageRef, Messages, ReadError, Stream};
    ///
    /// async fn count_heads(socket: &mut Messages<impl Stream>) -> Result<usize, ReadError> {
    ///     let mut heads = 0;
    ///     while let Some(message) = socket.receive_ref().await? {
    ///         if matches!(message, MessageRef::Text(text) if text.contains("parentHash")) {
    ///             heads += 1;
    ///         }
    ///     }
    ///     Ok(heads)
    /// }
    /// ```
    pub async fn receive_ref(&mut self) -> Result<Option<MessageRef<'_>>, ReadError> {
        poll_fn(|cx| self.0.poll_next(cx)).await?;
        self.0.lend()
    }

    /// Waits until it is [`ready`](Self::ready), and queues `message`, of any size.
    ///
    /// Small messages gather, and share a system call. The next wait on this socket writes them, such as
    /// [`flush`](Self::flush) or [`receive`](Self::receive), or else the drop. A large one may begin to
    /// leave at once, natively from its own memory. If this is cancelled, no part of the message is sent. It never
    /// receives, so a long run of sends can deadlock with a peer that replies before it reads on.
    pub async fn send(&mut self, message: impl Into<Message>) -> Result<(), SendError> {
        self.ready().await?;
        Ok(self.try_send(message)?)
    }

    /// Like [`send`](Self::send), for a message that the caller keeps. It waits until the send buffer has
    /// room for it, or is empty, and allocates only for what neither that nor the system takes at once.
    ///
    /// If this is cancelled, no part of the message is sent.
    pub async fn send_ref(&mut self, message: impl Into<MessageRef<'_>>) -> Result<(), SendError> {
        let message = message.into();
        if self.0.can_queue_small(message.as_bytes().len()) {
            return self.0.queue_small(message);
        }
        poll_fn(|cx| self.0.poll_send_ref(cx, message)).await
    }

    /// Waits until the last message is wholly in the send buffer, so that another is accepted.
    ///
    /// It fails if the sending side is not open. It is cancel-safe.
    pub async fn ready(&mut self) -> Result<(), SendError> {
        poll_fn(|cx| poll_until(&mut self.0, cx, |framed| framed.check_ready())).await
    }

    /// Queues `message` if it is [`ready`](Self::ready). If not, it fails with
    /// [`SendError::NoRoom`]. Any error gives the message back.
    pub fn try_send(&mut self, message: impl Into<Message>) -> Result<(), TrySendError> {
        let message = message.into();
        let error = match self.0.check_ready() {
            Poll::Ready(Ok(())) => return self.0.queue(message),
            Poll::Ready(Err(error)) => error,
            Poll::Pending => SendError::NoRoom {
                wanted: message.as_bytes().len(),
                writable: 0,
            },
        };
        Err(TrySendError { error, message })
    }

    /// Waits until the system has taken every accepted message. It is cancel-safe.
    pub async fn flush(&mut self) -> Result<(), SendError> {
        self.0.flush().await
    }

    /// Sends what was accepted and then a Close with code 1000, discards input, and waits for the
    /// peer's Close or hang-up. Once nothing has moved for the connect time-out, it fails as `TimedOut`.
    ///
    /// It is cancel-safe: once polled, the socket stays closing.
    pub async fn close(&mut self) -> Result<(), SendError> {
        self.0.close().await
    }

    /// Like [`close`](Self::close), with another code and a reason of at most 123 bytes. A peer that
    /// answers with the same code has ended cleanly. If a close has begun already, its code stays.
    ///
    /// The code is from 1000 to 1003, 1007 to 1014, or 3000 to 4999. A browser can send only 1000
    /// and the last range, and resets the socket on another.
    pub async fn close_with(&mut self, code: u16, reason: &str) -> Result<(), SendError> {
        self.0.begin_close_with(code, reason)?;
        self.close().await
    }

    /// Aborts at once, and discards all that it holds. It does nothing to a finished socket.
    pub fn reset(&mut self) {
        self.0.reset();
    }

    /// Each direction's state, and the reset if there is one.
    ///
    /// Its sizes are in bytes, and count a header of 2 to 10 bytes with each message.
    pub fn status(&self) -> Status<'_> {
        self.0.status()
    }

    /// What the dial reached and agreed. Its byte counts include those headers.
    pub fn details(&self) -> &Details {
        self.0.details()
    }
}

impl<S: Stream> fmt::Debug for Messages<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Messages")
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}
