//! One QUIC stream: its two directions, and the frames that it sends and takes.

use std::{collections::VecDeque, mem, task::Poll};

use platform_core::{Reset, ResetKind, wire::SendFailure};
use platform_proto::substreams::{self, Entry};

/// What the peer may send ahead of our reading.
const WINDOW: usize = 256 * 1024;
/// A substream sends so much in one turn.
const TURN: usize = 16 * 1024;

pub(super) enum Frame {
    Open,
    Data(Vec<u8>),
    /// So many more bytes have been read.
    Credit(u32),
    Fin,
    FinAck,
    Reset,
    StopSending,
}

impl Frame {
    /// A packet is a substream's id, a number for the kind of frame, and its payload.
    pub(super) fn encode(&self, id: u64) -> Vec<u8> {
        let (kind, payload): (u8, &[u8]) = match self {
            Self::Open => (0, &[]),
            Self::Data(data) => (1, data),
            Self::Credit(bytes) => (2, &bytes.to_le_bytes()),
            Self::Fin => (3, &[]),
            Self::FinAck => (4, &[]),
            Self::Reset => (5, &[]),
            Self::StopSending => (6, &[]),
        };
        [&id.to_le_bytes()[..], &[kind], payload].concat()
    }

    pub(super) fn decode(packet: &[u8]) -> Option<(u64, Self)> {
        let (&id, rest) = packet.split_first_chunk()?;
        let frame = match rest {
            [0] => Self::Open,
            [1, data @ ..] => Self::Data(data.into()),
            [2, bytes @ ..] => Self::Credit(u32::from_le_bytes(bytes.try_into().ok()?)),
            [3] => Self::Fin,
            [4] => Self::FinAck,
            [5] => Self::Reset,
            [6] => Self::StopSending,
            _ => return None,
        };
        Some((u64::from_le_bytes(id), frame))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Receiving {
    #[default]
    Open,
    /// FIN has arrived, and bytes before it may be unread.
    Ended,
    /// We have sent STOP_SENDING.
    Stopped,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Sending {
    #[default]
    Open,
    /// FIN has yet to be acknowledged.
    Ending,
    Ended,
    /// The peer takes no more.
    Stopped,
}

#[derive(Default)]
pub(super) struct Substream {
    receiving: Receiving,
    inbox: VecDeque<Vec<u8>>,
    /// Bytes that have been read, and not yet credited.
    owed: usize,

    sending: Sending,
    /// What waits for its turn on the link.
    pub(super) outbox: Vec<u8>,
    /// Bytes that have been accepted, and not yet credited.
    outstanding: usize,
    has_sent_data: bool,
    /// What was in the outbox when the peer stopped us, and will never be flushed.
    lost: usize,

    pub(super) reset: Option<Reset>,
    /// Frames other than data, which the session sends at once.
    pub(super) control: Vec<Frame>,
}

impl Entry for Substream {
    fn is_finished(&self) -> bool {
        self.receiving == Receiving::Ended && self.has_ended_sending()
    }
}

impl Substream {
    fn has_ended_sending(&self) -> bool {
        matches!(self.sending, Sending::Ended | Sending::Stopped)
    }

    pub(super) fn on_frame(&mut self, frame: Frame) {
        let is_receiving = self.receiving == Receiving::Open;
        match frame {
            Frame::Data(data) if is_receiving => self.inbox.push_back(data),
            Frame::Credit(bytes) => self.outstanding -= bytes as usize,
            Frame::Fin if is_receiving => {
                self.receiving = Receiving::Ended;
                self.control.push(Frame::FinAck);
            }
            // A reset takes back what has not been read. After FIN it has no effect.
            Frame::Reset if is_receiving => {
                self.inbox.clear();
                self.reset = Some(Reset::new(ResetKind::Peer, "it sent RESET_STREAM"));
            }
            // RFC 9000 has STOP_SENDING answered with RESET_STREAM.
            Frame::StopSending if self.sending == Sending::Open => {
                self.sending = Sending::Stopped;
                self.lost = mem::take(&mut self.outbox).len();
                self.control.push(Frame::Reset);
            }
            Frame::FinAck | Frame::StopSending if self.sending == Sending::Ending => {
                self.sending = Sending::Ended;
            }
            _ => {}
        }
    }

    /// Up to `most` bytes, or `None` at the peer's end. What came before the connection was lost can
    /// still be read (rule 13).
    pub(super) fn read(&mut self, most: usize) -> Poll<Result<Option<Vec<u8>>, Reset>> {
        let Some(mut data) = self.inbox.pop_front() else {
            if self.receiving == Receiving::Ended {
                return Poll::Ready(Ok(None));
            }
            return self
                .reset
                .clone()
                .map_or(Poll::Pending, |reset| Poll::Ready(Err(reset)));
        };
        if data.len() > most {
            self.inbox.push_front(data.split_off(most));
        }
        self.owed += data.len();
        if self.owed > WINDOW / 4 {
            let owed = mem::take(&mut self.owed);
            self.control.push(Frame::Credit(owed as u32));
        }
        Poll::Ready(Ok(Some(data)))
    }

    fn check_send(&self) -> Result<(), SendFailure> {
        match (&self.reset, self.sending) {
            (Some(reset), _) => Err(reset.clone().into()),
            (None, Sending::Stopped) => Err(SendFailure::Stopped),
            (None, _) => Ok(()),
        }
    }

    pub(super) fn write(&mut self, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.check_send()?;
        if self.sending != Sending::Open {
            return Poll::Ready(Err(SendFailure::Stopped));
        }
        let room = (WINDOW - self.outstanding).min(TURN - self.outbox.len());
        if room == 0 {
            return Poll::Pending;
        }
        let taken = data.len().min(room);
        self.outbox.extend_from_slice(&data[..taken]);
        self.outstanding += taken;
        self.has_sent_data = true;
        Poll::Ready(Ok(taken))
    }

    pub(super) fn unflushed(&self) -> usize {
        self.outbox.len() + self.lost
    }

    pub(super) fn flush(&self) -> Poll<Result<(), SendFailure>> {
        self.check_send()?;
        if self.outbox.is_empty() {
            return Poll::Ready(Ok(()));
        }
        Poll::Pending
    }

    pub(super) fn end_send(&mut self) -> Poll<Result<(), SendFailure>> {
        std::task::ready!(self.flush())?;
        if self.sending == Sending::Open {
            self.sending = Sending::Ending;
            self.control.push(Frame::Fin);
        }
        Poll::Ready(Ok(()))
    }

    /// Ready once the sending side is over, and says whether the peer stopped it.
    pub(super) fn sending_outcome(&self) -> Poll<Result<bool, Reset>> {
        match (self.sending, &self.reset) {
            (Sending::Ended, _) => Poll::Ready(Ok(false)),
            (Sending::Stopped, _) => Poll::Ready(Ok(true)),
            (_, Some(reset)) => Poll::Ready(Err(reset.clone())),
            (_, None) => Poll::Pending,
        }
    }

    /// FIN counts as one byte, as it does in TCP.
    pub(super) fn unacknowledged(&self) -> Option<usize> {
        if self.has_ended_sending() {
            return Some(0);
        }
        let bytes = self.outstanding + usize::from(self.sending == Sending::Ending);
        substreams::unacknowledged(bytes, self.has_sent_data)
    }

    pub(super) fn stop_receiving(&mut self) {
        if self.receiving == Receiving::Open {
            self.receiving = Receiving::Stopped;
            self.inbox.clear();
            self.control.push(Frame::StopSending);
        }
    }

    /// Resets each direction that has not ended, and gives the frames that say so.
    pub(super) fn cancel(mut self) -> Vec<Frame> {
        if self.sending == Sending::Open {
            self.control.push(Frame::Reset);
        }
        self.stop_receiving();
        self.control
    }
}
