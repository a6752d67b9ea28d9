//! Bytes that the host lends by index.

use crate::host::abi;

/// Bytes that the host holds under an index, for the length of one call.
///
/// As an argument of an [`export!`](crate::export) function, it lets the function look at the size
/// before it allocates. Once that function has returned, every method fails with
/// [`BufferError::Unknown`].
#[derive(Debug)]
pub struct HostBuffer {
    index: u32,
}

/// Why a [`HostBuffer`] could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub enum BufferError {
    /// The host has no buffer with this index: it never had, or the call has ended.
    Unknown,
    /// The buffer's size is not the one that was expected.
    WrongSize,
    /// There is no room for the buffer.
    TooLarge,
    /// Text was expected, and the bytes are not UTF-8.
    NotText,
}

impl BufferError {
    pub(crate) fn message(self) -> &'static str {
        match self {
            Self::Unknown => "unknown or stale buffer index",
            Self::WrongSize => "the buffer is not of the expected size",
            Self::TooLarge => "no room for the buffer",
            Self::NotText => "the buffer is not UTF-8",
        }
    }
}

impl HostBuffer {
    /// The buffer with this index. Any number is safe.
    pub(crate) fn from_index(index: u32) -> Self {
        Self { index }
    }

    /// The number of bytes.
    pub fn size(&self) -> Result<usize, BufferError> {
        usize::try_from(abi::buffer_size(self.index)).map_err(|_| BufferError::Unknown)
    }

    /// Copies the bytes to a slice of exactly their size.
    pub fn copy_to(&self, destination: &mut [u8]) -> Result<(), BufferError> {
        if abi::buffer_copy(self.index, destination) {
            return Ok(());
        }
        self.size()?;
        Err(BufferError::WrongSize)
    }

    /// Copies the bytes to a new vector.
    pub fn to_vec(&self) -> Result<Vec<u8>, BufferError> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes, usize::MAX)?;
        Ok(bytes)
    }

    /// Copies the bytes to a new string.
    pub fn to_text(&self) -> Result<String, BufferError> {
        self.text_within(usize::MAX)
    }

    pub(crate) fn text_within(&self, room: usize) -> Result<String, BufferError> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes, room)?;
        String::from_utf8(bytes).map_err(|_| BufferError::NotText)
    }

    /// Appends the bytes if there are at most `room`, and tells how many. An error changes nothing.
    pub(crate) fn append_to(&self, bytes: &mut Vec<u8>, room: usize) -> Result<usize, BufferError> {
        let size = self.size()?;
        if size > room || bytes.try_reserve(size).is_err() {
            return Err(BufferError::TooLarge);
        }
        // Zeroed, because a host may claim a copy that it never made.
        let start = bytes.len();
        bytes.resize(start + size, 0);
        self.copy_to(&mut bytes[start..])
            .inspect_err(|_| bytes.truncate(start))?;
        Ok(size)
    }
}
