//! The seam between a transport and the behaviour that all streams share.
//!
//! A transport gives each stream a [`Source`] and a [`Sink`]. Dropping both before both directions
//! have ended resets the stream.

use std::io;

use crate::{End, Seen};

/// How much a source reads at once.
pub const READ_SIZE: usize = 64 * 1024;

/// How a stream has ended, when a read or a write gives `error`.
pub fn end_of(error: &io::Error) -> End {
    match error.kind() {
        io::ErrorKind::ConnectionReset | io::ErrorKind::ConnectionAborted => End::Reset,
        io::ErrorKind::UnexpectedEof => End::Cut,
        _ => End::Error(error.to_string()),
    }
}

/// A listener, which takes the streams that its transport accepts.
pub trait Accept {
    /// Starts a stream on the listener's script, and gives it the next index.
    fn accept(&self, source: impl Source, sink: impl Sink, seen: Seen);
}

/// Something that came from the dialler.
#[derive(Debug)]
pub enum Input {
    /// Payload bytes.
    Data(Vec<u8>),
    /// The payload of a WebSocket Pong.
    Pong(Vec<u8>),
    /// The data that follows ends a message: whether it is text, and its length.
    Message(bool, u64),
    /// The reason of the Close that follows.
    Reason(String),
    /// The dialler wants no more data.
    StopSending,
    /// More may follow a clean end, such as a reset. The stream is dropped after any other end but
    /// a Close.
    End(End),
}

/// Something for the dialler. See the [`Step`](crate::Step) of the same name.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the steps say what each means")]
pub enum Output<'a> {
    Data(&'a [u8]),
    Raw(&'a [u8]),
    Finish,
    Close(Option<u16>),
    Cut,
    StopSending,
}

impl Output<'_> {
    /// The error of a transport that has no such thing.
    pub fn unsupported(self) -> io::Error {
        let message = format!("this transport cannot send {self:?}");
        io::Error::new(io::ErrorKind::Unsupported, message)
    }
}

/// The receiving half of a stream.
#[allow(async_fn_in_trait, reason = "the peer has one thread")]
pub trait Source: 'static {
    /// The next input, or `None` when there can be no more. The future is not polled while the
    /// stream is paused, and is dropped only with the stream.
    async fn next(&mut self) -> Option<Input>;

    /// Returns if a reset comes after `next` has given `None`.
    async fn late_reset(&mut self) {
        std::future::pending().await
    }

    /// What to call when the stream is paused (`true`) or resumed, on a transport where not reading
    /// does not slow the dialler.
    fn brake(&self) -> Box<dyn Fn(bool)> {
        Box::new(|_| ())
    }
}

/// The sending half of a stream.
#[allow(async_fn_in_trait, reason = "the peer has one thread")]
pub trait Sink: 'static {
    /// Returns when the system has taken all of it.
    async fn put(&mut self, output: Output<'_>) -> io::Result<()>;

    /// See [`Step::Vanish`](crate::Step::Vanish).
    fn vanish(&mut self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
