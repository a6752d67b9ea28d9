//! The bounds on a platform's dropped streams (rule 14).

use alloc::sync::Arc;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each holds a socket or a substream.
const MAX_STREAMS: usize = 1024;
/// The stream that passes this is still taken, so that one message of any size is delivered.
const MAX_BYTES: usize = 64 << 20;

/// Counts a platform's dropped streams that are still delivering, and the bytes that they were left
/// with. It admits no more once there are 1,024, or 64 MiB. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct LingerBudget(Arc<Used>);

#[derive(Debug, Default)]
struct Used {
    streams: AtomicUsize,
    bytes: AtomicUsize,
}

/// One stream's part of the budget, which a drop gives back.
pub(super) struct Share {
    used: Arc<Used>,
    bytes: usize,
}

impl LingerBudget {
    pub(super) fn take(&self, bytes: usize) -> Option<Share> {
        let streams_before = self.0.streams.fetch_add(1, Relaxed);
        let bytes_before = self.0.bytes.fetch_add(bytes, Relaxed);
        let used = self.0.clone();
        let share = Share { used, bytes };
        (streams_before < MAX_STREAMS && bytes_before < MAX_BYTES).then_some(share)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.used.streams.fetch_sub(1, Relaxed);
        self.used.bytes.fetch_sub(self.bytes, Relaxed);
    }
}
