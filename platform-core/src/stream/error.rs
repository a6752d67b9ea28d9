//! The errors of a stream's calls and waits.

use crate::Reset;

/// Nothing more can change on a stream. Its read buffer may still hold bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ended {
    /// Both directions ended in order.
    #[error("the stream is finished")]
    Finished,
    /// It was reset.
    #[error(transparent)]
    Reset(#[from] Reset),
}

/// Why data cannot be sent, or did not leave.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The send buffer has too little room now.
    #[error("cannot send {wanted} bytes: there is room for {writable}")]
    NoRoom {
        /// The length of the data.
        wanted: usize,
        /// The room that there was.
        writable: usize,
    },
    /// A wait asked for more room than the send buffer can ever have.
    #[error("cannot wait for room for {wanted} bytes: the send buffer holds {capacity}")]
    AboveCapacity {
        /// The room that was asked for.
        wanted: usize,
        /// The size of the send buffer.
        capacity: usize,
    },
    /// The caller has closed the sending side.
    #[error("the sending side is closed")]
    Closed,
    /// The peer will take no more.
    #[error("the peer takes no more data")]
    Stopped,
    /// The stream is reset.
    #[error(transparent)]
    Reset(#[from] Reset),
    /// [`close_with`](crate::Messages::close_with) was given what no Close frame may hold.
    #[error("a Close needs a code that may be sent, and a reason of at most 123 bytes")]
    InvalidClose,
}

/// Why [`fill`](crate::StreamExt::fill) can never get its bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The peer ended cleanly part of the way. What it sent is still in the read buffer.
    #[error("the peer ended after {available} of {wanted} bytes")]
    CutOff {
        /// The bytes that were asked for.
        wanted: usize,
        /// The bytes that came.
        available: usize,
    },
    /// More was asked for than the read buffer can ever hold.
    #[error("cannot wait for {wanted} bytes: the read buffer holds {capacity}")]
    AboveCapacity {
        /// The bytes that were asked for.
        wanted: usize,
        /// The size of the read buffer.
        capacity: usize,
    },
    /// The caller has begun to close the stream, which discards its input.
    #[error("the stream is closing, and discards its input")]
    Discarding,
    /// The stream is reset.
    #[error(transparent)]
    Reset(#[from] Reset),
}

/// [`consume`](crate::Stream::consume) was asked for more than the read buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot consume {wanted} bytes: {available} are unread")]
pub struct ConsumeError {
    /// The bytes that were asked for.
    pub wanted: usize,
    /// The bytes that there were.
    pub available: usize,
}
