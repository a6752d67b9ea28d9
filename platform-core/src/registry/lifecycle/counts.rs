//! A platform's counts (rule 31).

use core::fmt;

use super::member::Role;
use crate::{ConnectErrorKind, ResetKind, Transport};

/// What a platform has open, and its totals since it was made, at one moment.
///
/// ```
/// use platform_core::{Platform, ResetKind};
///
/// fn report(platform: &impl Platform) {
///     let counts = platform.counts();
///     println!("{} streams, {} bytes in", counts.streams(), counts.bytes_received());
///     for &kind in ResetKind::ALL {
///         println!("resets{{kind=\"{kind:?}\"}} {}", counts.resets(kind));
///     }
/// }
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub(super) open: [usize; Role::COUNT],
    pub(super) dials: [u64; Transport::ALL.len()],
    pub(super) failed_dials: [u64; ConnectErrorKind::ALL.len()],
    pub(super) resets: [u64; ResetKind::ALL.len()],
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
}

impl Counts {
    /// Streams and substreams that have not ended, the lingering ones included.
    pub fn streams(&self) -> usize {
        self.open[Role::Stream as usize] + self.open[Role::Closing as usize]
    }

    /// Streams that have been dropped, and are still delivering or waiting for the peer's end.
    pub fn lingering(&self) -> usize {
        self.open[Role::Lingering as usize]
    }

    /// WebRTC and WebTransport connections that are neither reset nor dropped.
    pub fn connections(&self) -> usize {
        self.open[Role::Connection as usize]
    }

    /// Dials that are under way.
    pub fn pending_dials(&self) -> usize {
        self.open[Role::Dial as usize]
    }

    /// Tasks that were given to `spawn`, and have not ended.
    pub fn tasks(&self) -> usize {
        self.open[Role::Task as usize]
    }

    /// Dials that were begun on `transport`, whatever became of them.
    pub fn dials(&self, transport: Transport) -> u64 {
        self.dials[transport as usize]
    }

    /// Dials that failed as `kind`. One that is dropped has not failed.
    pub fn failed_dials(&self, kind: ConnectErrorKind) -> u64 {
        self.failed_dials[kind as usize]
    }

    /// Streams, substreams and connections that ended in a reset of `kind`.
    pub fn resets(&self, kind: ResetKind) -> u64 {
        self.resets[kind as usize]
    }

    /// The sum of every stream's [`bytes_sent`](crate::Details::bytes_sent).
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    /// The sum of every stream's [`bytes_received`](crate::Details::bytes_received).
    pub fn bytes_received(&self) -> u64 {
        self.bytes_received
    }
}

/// The kinds whose count is not zero.
fn by_kind<K: fmt::Debug>(kinds: &[K], counts: &[u64]) -> impl fmt::Debug {
    fmt::from_fn(move |f| {
        let entries = kinds.iter().zip(counts).filter(|(_, count)| **count > 0);
        f.debug_map().entries(entries).finish()
    })
}

impl fmt::Debug for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counts")
            .field("streams", &self.streams())
            .field("lingering", &self.lingering())
            .field("connections", &self.connections())
            .field("pending_dials", &self.pending_dials())
            .field("tasks", &self.tasks())
            .field("dials", &by_kind(Transport::ALL, &self.dials))
            .field(
                "failed_dials",
                &by_kind(ConnectErrorKind::ALL, &self.failed_dials),
            )
            .field("resets", &by_kind(ResetKind::ALL, &self.resets))
            .field("bytes_sent", &self.bytes_sent)
            .field("bytes_received", &self.bytes_received)
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_of_kinds_is_in_the_order_of_its_enum() {
        assert!(Transport::ALL.iter().map(|&kind| kind as usize).eq(0..6));
        assert!(
            ConnectErrorKind::ALL
                .iter()
                .map(|&kind| kind as usize)
                .eq(0..12)
        );
        assert!(ResetKind::ALL.iter().map(|&kind| kind as usize).eq(0..7));
    }
}
