//! Writes a WebSocket's data frames beneath the library.
//!
//! The library wants to own each message, copies it, and then masks it. Masking straight from the
//! send buffer makes one pass of those three. Control frames stay the library's.

use std::{
    io,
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
    written: usize,
    masks: [[u8; 4]; MASKS],
    masks_left: usize,
}

impl<L: AsyncWrite + Unpin> Outgoing<L> {
    pub(super) fn new(link: L) -> Self {
        Self {
            link,
            frame: Vec::new(),
            written: 0,
            masks: [[0; 4]; MASKS],
            masks_left: 0,
        }
    }

    /// Queues a binary message. The library must have been flushed, or this could land in the
    /// middle of one of its frames.
    pub(super) fn queue(&mut self, payload: &[u8]) -> io::Result<()> {
        let mask = self.next_mask()?;
        let header = FrameHeader {
            opcode: OpCode::Data(Data::Binary),
            mask: Some(mask),
            ..FrameHeader::default()
        };
        let length = payload.len() as u64;
        self.frame.reserve_exact(header.len(length) + payload.len());
        header
            .format(length, &mut self.frame)
            .map_err(io::Error::other)?;

        let (words, tail) = payload.as_chunks::<4>();
        let key = u32::from_ne_bytes(mask);
        let masked = |word: &[u8; 4]| (u32::from_ne_bytes(*word) ^ key).to_ne_bytes();
        self.frame.extend(words.iter().flat_map(masked));
        self.frame
            .extend(tail.iter().zip(mask).map(|(byte, key)| byte ^ key));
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
        while self.written < self.frame.len() {
            let rest = &self.frame[self.written..];
            match ready!(Pin::new(&mut self.link).poll_write(cx, rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                length => self.written += length,
            }
        }
        self.frame.clear();
        self.written = 0;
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
