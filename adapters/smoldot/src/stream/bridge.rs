//! Moving bytes between one of our streams and smoldot's `ReadWrite`.

use alloc::vec::Vec;
use core::{
    mem,
    task::{Context, Poll, Waker},
};

use platform_core::{Instant, MAX_SLICES, ReadBuffer, Reset, ResetKind, SendState, Stream};
use smoldot_light::platform::read_write::ReadWrite;

use super::StreamError;

/// On a channel, smoldot writes FIN and FIN_ACK, of five bytes each, without looking for room.
const FLAG_RESERVE: usize = 10;
/// What smoldot sets aside for a frame's header. An offer of this much fits a flag and no data.
const FRAME_OVERHEAD: usize = 8;
/// The longest frame that is taken, as in go-libp2p. smoldot itself would wait for any length.
const LARGEST_FRAME: usize = 257 * 1024;
/// The most bytes that such a length takes in front of its frame.
const LONGEST_PREFIX: usize = 3;
/// smoldot writes one frame per access, and rust-libp2p closes a channel on a larger one than this.
const LARGEST_SENT_FRAME: usize = 8192;
/// A read of this much suggests that more is on its way.
const BULK: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A TCP or WebSocket connection.
    Whole,
    /// An unframed data channel. smoldot panics if either side of one shows as closed.
    Channel,
}

/// What smoldot may do, as of the end of its last access.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Offer {
    /// `None` once the sending side is closed.
    credit: Option<usize>,
    input_ended: bool,
}

pub(super) struct Bridge<S: Stream> {
    stream: S,
    kind: Kind,
    /// Taken from the stream and not yet read. smoldot must own this buffer during an access.
    incoming: Vec<u8>,
    /// The length that smoldot wants `incoming` to reach.
    expected: usize,
    /// The size of the latest read since the last rest. A sum would let a download count against
    /// the small reply that follows it with no rest between.
    last_pull: usize,
    /// What smoldot has written since the last wait, which sends it all in one system call.
    outgoing: Vec<Vec<u8>>,
    /// Its length. The stream has credit for that much.
    held: usize,
    offered: Offer,
}

impl<S: Stream> Bridge<S> {
    pub(super) fn new(stream: S, kind: Kind) -> Self {
        Self {
            stream,
            kind,
            incoming: Vec::new(),
            expected: 0,
            last_pull: 0,
            outgoing: Vec::new(),
            held: 0,
            offered: Offer {
                credit: Some(0),
                input_ended: false,
            },
        }
    }

    /// Fills `incoming` from the stream, and says whether it grew.
    pub(super) fn pull(&mut self) -> bool {
        let bytes = self.pullable();
        if bytes > 0 {
            self.last_pull = bytes;
        }
        self.incoming
            .extend_from_slice(&self.stream.read_buffer().bytes()[..bytes]);
        self.stream.consume(bytes).is_ok() && bytes > 0
    }

    pub(super) fn lend(&mut self, read_write: &mut ReadWrite<Instant>) {
        self.offered = self.offer();
        read_write.incoming_buffer = mem::take(&mut self.incoming);
        read_write.expected_incoming_bytes = (!self.offered.input_ended).then_some(0);
        read_write.write_buffers = mem::take(&mut self.outgoing);
        read_write.write_bytes_queued = self.stream.status().unflushed + self.held;
        read_write.write_bytes_queueable = self.offered.credit;
    }

    /// Applies what smoldot did with the loan, and says whether it did anything.
    pub(super) fn take_back(&mut self, read_write: &mut ReadWrite<Instant>) -> bool {
        self.incoming = mem::take(&mut read_write.incoming_buffer);
        self.expected = read_write.expected_incoming_bytes.unwrap_or(0);
        self.outgoing = mem::take(&mut read_write.write_buffers);
        let before = mem::replace(&mut self.held, self.outgoing.iter().map(Vec::len).sum());
        let closes = self.offered.credit.is_some() && read_write.write_bytes_queueable.is_none();
        let progress = read_write.read_bytes > 0 || self.held > before || closes;
        // On a channel smoldot writes one frame at a time, and there is no system call to save.
        if closes || self.kind == Kind::Channel || self.held > self.stream.writable_bytes() {
            // The wait that follows every access polls with a real waker.
            self.send(&mut Context::from_waker(Waker::noop()));
        }
        if closes {
            self.stream.close_send();
        }
        self.offered = self.offer();
        progress
    }

    fn send(&mut self, cx: &mut Context<'_>) {
        // To go on without some bytes would leave a hole. Any other error shows in the status.
        let lacks_room = mem::take(&mut self.held) > self.stream.writable_bytes();
        if lacks_room && self.stream.status().send == SendState::Open {
            self.stream.reset();
        }
        for buffers in self.outgoing.chunks(MAX_SLICES) {
            let slices: [&[u8]; MAX_SLICES] =
                core::array::from_fn(|index| buffers.get(index).map_or(&[][..], Vec::as_slice));
            let _ = self.stream.send_vectored(cx, &slices[..buffers.len()]);
        }
        self.outgoing.clear();
    }

    /// Drives the stream until an access would show smoldot something new.
    pub(super) fn poll_change(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.send(cx);
        loop {
            let update = self.stream.poll_update(cx);
            if self.pullable() > 0 || self.offer() != self.offered {
                return Poll::Ready(());
            }
            if update != Poll::Ready(Ok(())) {
                return Poll::Pending;
            }
        }
    }

    /// Frees the buffers, unless they hold something. In a download, freeing `incoming` at each
    /// pause costs page faults, so it is kept until a quieter moment, such as the next ping.
    pub(super) fn rest(&mut self) {
        self.outgoing = Vec::new();
        if mem::take(&mut self.last_pull) < BULK && self.incoming.is_empty() {
            self.incoming = Vec::new();
        }
    }

    /// The error to give smoldot, once no more input can reach it.
    pub(super) fn failure(&self) -> Option<StreamError> {
        if self.kind == Kind::Channel && first_frame(&self.incoming).is_none() {
            return Some(Reset::new(ResetKind::Protocol, "a frame is above 257 KiB").into());
        }
        let drained = !matches!(self.stream.read_buffer(), ReadBuffer::Open(_));
        match self.stream.status().reset {
            Some(reset) if drained || self.room() == 0 => Some(reset.clone().into()),
            None if drained && self.kind == Kind::Channel => Some(StreamError::ChannelClosed),
            _ => None,
        }
    }

    /// Never zero while smoldot needs more, so a buffer that is exactly full cannot stall it.
    fn room(&self) -> usize {
        let needed = match self.kind {
            Kind::Whole => self.expected,
            // Here `expected` can span many frames, which smoldot takes one by one.
            Kind::Channel => first_frame(&self.incoming).unwrap_or(0),
        };
        let limit = needed.max(self.stream.status().read_capacity);
        limit.saturating_sub(self.incoming.len())
    }

    fn pullable(&self) -> usize {
        self.stream.read_buffer().bytes().len().min(self.room())
    }

    fn offer(&self) -> Offer {
        let writable = self.stream.writable_bytes().saturating_sub(self.held);
        match self.kind {
            Kind::Channel => Offer {
                credit: Some(
                    writable
                        .saturating_sub(FLAG_RESERVE)
                        .clamp(FRAME_OVERHEAD, LARGEST_SENT_FRAME),
                ),
                input_ended: false,
            },
            Kind::Whole => Offer {
                credit: match self.stream.status().send {
                    // A reset must not pass for a clean close while the last input is read.
                    SendState::Open | SendState::Reset => Some(writable),
                    SendState::Closing | SendState::Closed | SendState::Stopped => None,
                },
                input_ended: self.stream.read_buffer() == ReadBuffer::Closed,
            },
        }
    }
}

/// smoldot drops a connection in order to abort it, unless both of its sides have closed. On a channel
/// it has written its own last frames, which the stream's drop delivers.
impl<S: Stream> Drop for Bridge<S> {
    fn drop(&mut self) {
        let offer = self.offer();
        let is_closed = offer.credit.is_none() && offer.input_ended;
        if self.kind == Kind::Whole && !is_closed {
            self.stream.reset();
        } else {
            self.send(&mut Context::from_waker(Waker::noop()));
        }
    }
}

/// How many bytes the frame at the start of `input` is known to take, or `None` if it is too long.
fn first_frame(input: &[u8]) -> Option<usize> {
    let mut length = 0;
    for (index, byte) in input.iter().take(LONGEST_PREFIX).enumerate() {
        length |= usize::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return (length <= LARGEST_FRAME).then_some(index + 1 + length);
        }
    }
    (input.len() < LONGEST_PREFIX).then_some(LONGEST_PREFIX)
}
