//! Writes a WebSocket's data frames beneath the library.
//!
//! The library wants to own each message, copies it, and then masks it. Masking straight from the
//! send buffer makes one pass of those three. Control frames stay the library's.

use std::{
    io,
    ops::Range,
    pin::Pin,
    task::{Context, Poll, ready},
};

use async_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};
use futures::{AsyncRead, AsyncWrite};

/// Masks are fetched this many at a time, to save system calls.
const MASKS: usize = 16;

/// A link with room for one data frame, which leaves before anything that is written after it.
pub(super) struct Outgoing<L> {
    pub(super) link: L,
    frame: Vec<u8>,
    unwritten: Range<usize>,
    masks: [[u8; 4]; MASKS],
    masks_left: usize,
}

impl<L: AsyncWrite + Unpin> Outgoing<L> {
    pub(super) fn new(link: L) -> Self {
        Self {
            link,
            frame: Vec::new(),
            unwritten: 0..0,
            masks: [[0; 4]; MASKS],
            masks_left: 0,
        }
    }

    /// Queues a binary message. Everything must have been flushed, or this could land in the
    /// middle of another frame.
    pub(super) fn queue(&mut self, payload: &[u8]) -> io::Result<()> {
        let mask = self.next_mask()?;
        let header = FrameHeader {
            opcode: OpCode::Data(Data::Binary),
            mask: Some(mask),
            ..FrameHeader::default()
        };
        let start = header.len(payload.len() as u64);
        self.unwritten = 0..start + payload.len();
        if self.frame.len() < self.unwritten.end {
            self.frame = vec![0; self.unwritten.end];
        }
        let (mut head, body) = self.frame[self.unwritten.clone()].split_at_mut(start);
        header
            .format(payload.len() as u64, &mut head)
            .map_err(io::Error::other)?;

        let ((words, tail), (masked_words, masked_tail)) =
            (payload.as_chunks(), body.as_chunks_mut());
        for (masked, word) in masked_words.iter_mut().zip(words) {
            *masked = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
        }
        for ((masked, byte), key) in masked_tail.iter_mut().zip(tail).zip(mask) {
            *masked = byte ^ key;
        }
        Ok(())
    }

    /// RFC 6455 requires that a mask cannot be predicted.
    fn next_mask(&mut self) -> io::Result<[u8; 4]> {
        if self.masks_left == 0 {
            getrandom::fill(self.masks.as_flattened_mut()).map_err(io::Error::other)?;
            self.masks_left = MASKS;
        }
        self.masks_left -= 1;
        Ok(self.masks[self.masks_left])
    }

    /// The link, once the queued frame has gone to it.
    fn poll_link(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Pin<&mut L>>> {
        while !self.unwritten.is_empty() {
            let rest = &self.frame[self.unwritten.clone()];
            match ready!(Pin::new(&mut self.link).poll_write(cx, rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                length => self.unwritten.start += length,
            }
        }
        Poll::Ready(Ok(Pin::new(&mut self.link)))
    }
}

impl<L: AsyncRead + Unpin> AsyncRead for Outgoing<L> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.link).poll_read(cx, buffer)
    }
}

impl<L: AsyncWrite + Unpin> AsyncWrite for Outgoing<L> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_link(cx))?.poll_write(cx, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_link(cx))?.poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_link(cx))?.poll_close(cx)
    }
}
