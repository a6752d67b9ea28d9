//! The read buffer: how a wire fills it, and how a stream shows it (rule 7).

use alloc::vec::Vec;
use core::{
    fmt, mem,
    task::{Poll, ready},
};

use super::buffer::Buffer;

/// A large limit is approached by doubling from here, so that it costs nothing until it is used.
const FIRST_READ: usize = 64 * 1024;

/// Bytes that a wire owns, and gives away so that they need not be copied.
#[derive(Debug)]
pub struct Chunk(Owned);

#[derive(Debug)]
enum Owned {
    Vec(Vec<u8>),
    #[cfg(feature = "bytes")]
    Bytes(bytes::Bytes),
}

impl Chunk {
    #[inline]
    fn last(&self, length: usize) -> &[u8] {
        let bytes = self.as_ref();
        &bytes[bytes.len() - length..]
    }
}

impl Default for Chunk {
    #[inline]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Chunk {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Owned::Vec(bytes))
    }
}

#[cfg(feature = "bytes")]
impl From<bytes::Bytes> for Chunk {
    fn from(bytes: bytes::Bytes) -> Self {
        Self(Owned::Bytes(bytes))
    }
}

impl AsRef<[u8]> for Chunk {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        match &self.0 {
            Owned::Vec(bytes) => bytes,
            #[cfg(feature = "bytes")]
            Owned::Bytes(bytes) => bytes,
        }
    }
}

/// The unread bytes are `front` and then the rest of `chunk`. The caller sees the first `visible`
/// of them, which lie wholly in `front` unless that is empty.
pub(super) struct ReadQueue {
    front: Buffer,
    chunk: Chunk,
    /// So many bytes at its end are unread.
    chunk_left: usize,
    visible: usize,
}

impl ReadQueue {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            front: Buffer::new(limit),
            chunk: Chunk::default(),
            chunk_left: 0,
            visible: 0,
        }
    }

    #[inline]
    pub(super) fn limit(&self) -> usize {
        self.front.limit()
    }

    #[inline]
    pub(super) fn visible(&self) -> &[u8] {
        if self.visible == 0 {
            &[]
        } else if self.front.is_empty() {
            &self.chunk_rest()[..self.visible]
        } else {
            &self.front.bytes()[..self.visible]
        }
    }

    /// All that is unread, visible or not.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.front.len() + self.chunk_left
    }

    #[inline]
    pub(super) fn visible_len(&self) -> usize {
        self.visible
    }

    #[inline]
    pub(super) fn has_hidden(&self) -> bool {
        self.len() > self.visible
    }

    /// Shows as much as the limit allows.
    #[inline]
    pub(super) fn reveal(&mut self) {
        self.visible = self.len().min(self.limit());
        if !self.front.is_empty() {
            self.copy_from_chunk(self.visible.saturating_sub(self.front.len()));
        }
    }

    /// Removes `length` of the visible bytes.
    #[inline]
    pub(super) fn consume(&mut self, length: usize) {
        self.visible -= length;
        if self.front.is_empty() {
            self.advance_chunk(length);
        } else {
            self.front.advance(length);
        }
    }

    pub(super) fn clear(&mut self) {
        self.front.clear();
        *self = Self::new(self.limit());
    }

    #[inline]
    pub(super) fn inbox(&mut self) -> Inbox<'_> {
        Inbox {
            queue: self,
            direct: None,
        }
    }

    /// An inbox whose reads fill `space` before they use the read buffer.
    pub(super) fn inbox_into<'a>(&'a mut self, space: &'a mut [u8]) -> Inbox<'a> {
        Inbox {
            queue: self,
            direct: Some(space),
        }
    }

    #[inline]
    fn chunk_rest(&self) -> &[u8] {
        self.chunk.last(self.chunk_left)
    }

    fn advance_chunk(&mut self, length: usize) {
        self.chunk_left -= length;
        if self.chunk_left == 0 {
            self.chunk = Chunk::default();
        }
    }

    fn copy_from_chunk(&mut self, length: usize) {
        self.front.push(&self.chunk.last(self.chunk_left)[..length]);
        self.advance_chunk(length);
    }

    /// Moves the whole chunk to `front`, so that more can be put behind it.
    fn settle(&mut self) -> &mut Buffer {
        if self.chunk_left > 0 {
            self.copy_from_chunk(self.chunk_left);
        }
        &mut self.front
    }
}

/// Where a wire puts the bytes that have arrived.
pub struct Inbox<'a> {
    queue: &'a mut ReadQueue,
    /// What is still free of the memory that the caller has offered for a large message.
    direct: Option<&'a mut [u8]>,
}

impl Inbox<'_> {
    pub(super) fn direct_room(&self) -> usize {
        self.direct.as_deref().map_or(0, <[u8]>::len)
    }

    /// How many more bytes the read buffer holds.
    pub fn room(&self) -> usize {
        self.queue.limit().saturating_sub(self.queue.len())
    }

    /// Copies as much of `bytes` as there is room for, and says how much that was.
    pub fn copy_from(&mut self, bytes: &[u8]) -> usize {
        let length = bytes.len().min(self.room());
        self.queue.settle().push(&bytes[..length]);
        length
    }

    /// Lends free space to `read`, which says how much of it was filled.
    ///
    /// The space is empty only if [`room`](Self::room) is zero, and is larger than that if it is a
    /// message's own memory. It may hold another stream's old bytes, so `read` must write all that it counts.
    pub fn read_with<E>(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> Poll<Result<usize, E>>,
    ) -> Poll<Result<usize, E>> {
        let unread = self.queue.len();
        if unread == 0
            && let Some(space) = &mut self.direct
            && !space.is_empty()
        {
            let filled = ready!(read(space))?.min(space.len());
            *space = &mut mem::take(space)[filled..];
            return Poll::Ready(Ok(filled));
        }
        let length = self.room().min(FIRST_READ.max(2 * unread) - unread);
        let front = self.queue.settle();
        let result = read(front.spare(length)).map_ok(|filled| filled.min(length));
        if let Poll::Ready(Ok(filled)) = result {
            front.commit(filled);
        }
        // An idle stream keeps no buffer.
        front.advance(0);
        result
    }

    /// Takes a whole chunk, with no copy if nothing is unread.
    ///
    /// It may be larger than [`room`](Self::room). The caller then sees it a window at a time, and
    /// the wire is not asked for more until there is room again.
    pub fn hand_over(&mut self, chunk: impl Into<Chunk>) {
        self.queue.settle();
        self.queue.chunk = chunk.into();
        self.queue.chunk_left = self.queue.chunk.as_ref().len();
    }
}

impl fmt::Debug for Inbox<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox").field("room", &self.room()).finish()
    }
}
