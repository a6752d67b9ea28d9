//! What a caller can see of a stream.

use crate::{Reset, SendError};

/// The front of a stream's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadBuffer<'a> {
    /// The unread bytes. There may be none yet.
    Open(&'a [u8]),
    /// The peer ended cleanly, and every byte has been consumed.
    Closed,
    /// The stream was reset, and every byte that is left from before has been consumed.
    Reset(&'a Reset),
}

impl<'a> ReadBuffer<'a> {
    /// The unread bytes, which are none once the input has ended.
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Open(bytes) => bytes,
            Self::Closed | Self::Reset(_) => &[],
        }
    }
}

/// The state of the receiving side. No state will be added, so a match can be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReceiveState {
    /// More may come.
    Open,
    /// `begin_close` was called. Input is thrown away until the peer's end.
    Discarding,
    /// No more will come. After the unread bytes it is `Closed`.
    Draining,
    /// The peer ended cleanly, and nothing is unread.
    Closed,
    /// No more will come. After the unread bytes it is `Reset`.
    Resetting,
    /// It is reset, and nothing is unread.
    Reset,
}

/// The state of the sending side. No state will be added, so a match can be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SendState {
    /// It accepts data whenever it has room.
    Open,
    /// `close_send` was called, and bytes or the end have yet to leave.
    Closing,
    /// Every byte has left, and then the end, where the transport signals it.
    Closed,
    /// The peer will take no more.
    Stopped,
    /// It is reset.
    Reset,
}

/// A view of both sides of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status<'a> {
    /// The receiving side.
    pub receive: ReceiveState,
    /// The sending side.
    pub send: SendState,
    /// The most that the read buffer holds.
    pub read_capacity: usize,
    /// The most that the send buffer holds.
    pub send_capacity: usize,
    /// Bytes that `send` accepted and the system has not taken. Once the sending side is stopped
    /// or reset, these are the bytes that were lost.
    pub unflushed: usize,
    /// The reason, from the moment that either side is reset.
    pub reset: Option<&'a Reset>,
    /// Both ends have been exchanged in order, so a drop loses nothing (rule 11).
    pub finished: bool,
}

impl Status<'_> {
    /// The status of a new stream. Set the fields that differ.
    pub const fn open(read_capacity: usize, send_capacity: usize) -> Self {
        Self {
            receive: ReceiveState::Open,
            send: SendState::Open,
            read_capacity,
            send_capacity,
            unflushed: 0,
            reset: None,
            finished: false,
        }
    }

    /// Says why the sending side takes no more data, unless it is open.
    pub fn check_send(&self) -> Result<(), SendError> {
        match self.send {
            SendState::Open => Ok(()),
            SendState::Closing | SendState::Closed => Err(SendError::Closed),
            SendState::Stopped => Err(SendError::Stopped),
            SendState::Reset => Err(SendError::Reset(self.reason())),
        }
    }

    /// The reset of a stream that shows one. A faulty backend may have left it out.
    pub(crate) fn reason(&self) -> Reset {
        self.reset.cloned().unwrap_or_else(Reset::local)
    }
}
