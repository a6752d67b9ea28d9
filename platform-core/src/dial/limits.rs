//! The limits of a platform or a dial.

use alloc::format;
use core::time::Duration;

use crate::OptionError;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
/// Twice this still fits a 32-bit `usize`.
const MAX_BYTES: usize = 1024 * MIB;

/// How much a stream or a connection may hold, and how long a dial may take.
///
/// Each size can be from 1 byte to 1 GiB.
///
/// ```
/// use platform_core::Limits;
///
/// let limits = Limits::default().with_read_buffer(1024 * 1024)?;
/// assert_eq!(limits.read_buffer(), 1024 * 1024);
/// assert!(limits.with_send_buffer(0).is_err());
/// # Ok::<(), platform_core::OptionError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    send_buffer: usize,
    read_buffer: usize,
    websocket_message: usize,
    inbound_queue: usize,
    inbound_substreams: usize,
    connect_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            send_buffer: 128 * KIB,
            read_buffer: 64 * KIB,
            websocket_message: 16 * MIB,
            inbound_queue: 32 * MIB,
            inbound_substreams: 64,
            connect_timeout: Duration::from_secs(20),
        }
    }
}

fn refuse(limit: &'static str, allowed: &str) -> OptionError {
    OptionError::new(limit, format!("the limit `{limit}` must be {allowed}"))
}

fn size(limit: &'static str, bytes: usize) -> Result<usize, OptionError> {
    if !(1..=MAX_BYTES).contains(&bytes) {
        return Err(refuse(limit, "from 1 byte to 1 GiB"));
    }
    Ok(bytes)
}

impl Limits {
    /// The bytes that a stream accepts ahead of the system. The default is 128 KiB.
    pub fn send_buffer(&self) -> usize {
        self.send_buffer
    }

    /// The unread bytes that a stream shows at once. The default is 64 KiB.
    pub fn read_buffer(&self) -> usize {
        self.read_buffer
    }

    /// The largest WebSocket message that a peer may send. The default is 16 MiB.
    pub fn websocket_message(&self) -> usize {
        self.websocket_message
    }

    /// The unread bytes that a connection may queue where its peer cannot be slowed. The default
    /// is 32 MiB.
    pub fn inbound_queue(&self) -> usize {
        self.inbound_queue
    }

    /// The inbound substreams that may wait to be accepted. The default is 64.
    pub fn inbound_substreams(&self) -> usize {
        self.inbound_substreams
    }

    /// The time from look-up to the end of the handshakes, and to open a substream. The default
    /// is 20 s.
    pub fn connect_timeout(&self) -> Duration {
        self.connect_timeout
    }

    /// Sets [`send_buffer`](Self::send_buffer).
    pub fn with_send_buffer(mut self, bytes: usize) -> Result<Self, OptionError> {
        self.send_buffer = size("send_buffer", bytes)?;
        Ok(self)
    }

    /// Sets [`read_buffer`](Self::read_buffer).
    pub fn with_read_buffer(mut self, bytes: usize) -> Result<Self, OptionError> {
        self.read_buffer = size("read_buffer", bytes)?;
        Ok(self)
    }

    /// Sets [`websocket_message`](Self::websocket_message).
    pub fn with_websocket_message(mut self, bytes: usize) -> Result<Self, OptionError> {
        self.websocket_message = size("websocket_message", bytes)?;
        Ok(self)
    }

    /// Sets [`inbound_queue`](Self::inbound_queue).
    pub fn with_inbound_queue(mut self, bytes: usize) -> Result<Self, OptionError> {
        self.inbound_queue = size("inbound_queue", bytes)?;
        Ok(self)
    }

    /// Sets [`inbound_substreams`](Self::inbound_substreams), up to 65,535. Zero refuses them all.
    pub fn with_inbound_substreams(mut self, count: usize) -> Result<Self, OptionError> {
        if count > 65_535 {
            return Err(refuse("inbound_substreams", "at most 65535"));
        }
        self.inbound_substreams = count;
        Ok(self)
    }

    /// Sets [`connect_timeout`](Self::connect_timeout), to anything but zero.
    pub fn with_connect_timeout(mut self, timeout: Duration) -> Result<Self, OptionError> {
        if timeout.is_zero() {
            return Err(refuse("connect_timeout", "above zero"));
        }
        self.connect_timeout = timeout;
        Ok(self)
    }
}
