//! What lies between two hosts, and when a packet that is sent over it arrives.

use std::{collections::BTreeMap, num::NonZero, time::Duration};

use super::{
    error::SetupError,
    host::HostId,
    random::Random,
    time::{Nanos, nanos},
};

const LOOPBACK_DELAY: Duration = Duration::from_micros(50);
const MILLION: u64 = 1_000_000;

/// The network between two hosts. It is alike in both directions.
///
/// The default has a delay of 20 ms, 5 ms of jitter, no loss, no limit of bandwidth, and a buffer of
/// 256 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub(crate) delay: Duration,
    jitter: Duration,
    /// In parts per million.
    loss: u32,
    bandwidth: Option<NonZero<u64>>,
    pub(crate) buffer: usize,
}

impl Default for Link {
    fn default() -> Self {
        Self::new(Duration::from_millis(20)).with_jitter(Duration::from_millis(5))
    }
}

impl Link {
    /// A link that takes `delay` one way, with no jitter and no loss.
    pub fn new(delay: Duration) -> Self {
        Self {
            delay,
            jitter: Duration::ZERO,
            loss: 0,
            bandwidth: None,
            buffer: 256 * 1024,
        }
    }

    /// Delays each packet by up to this much more. A connection's bytes stay in order.
    #[must_use]
    pub fn with_jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Loses each packet with this chance, from 0 to 0.9. It is sent again a round trip later, and holds
    /// up the bytes behind it.
    pub fn with_loss(self, chance: f64) -> Result<Self, SetupError> {
        if !(0.0..=0.9).contains(&chance) {
            return Err(SetupError(format!(
                "a link's loss is from 0 to 0.9, not {chance}"
            )));
        }
        let loss = (chance * MILLION as f64).round() as u32;
        Ok(Self { loss, ..self })
    }

    /// Limits each direction to so many bytes a second, which the two hosts' connections share.
    pub fn with_bandwidth(self, bytes_per_second: u64) -> Result<Self, SetupError> {
        let zero = || SetupError("a link's bandwidth cannot be zero: use a partition".into());
        let bandwidth = Some(NonZero::new(bytes_per_second).ok_or_else(zero)?);
        Ok(Self { bandwidth, ..self })
    }

    /// Slows a sender once so many of its bytes are in flight or unread. It stands for the system's
    /// socket buffers, and holds for connections that are made from now on. WebRTC uses at most
    /// 128 KiB of it.
    pub fn with_buffer(self, bytes: usize) -> Result<Self, SetupError> {
        let buffer = NonZero::new(bytes).map(NonZero::get);
        let buffer = buffer.ok_or_else(|| SetupError("a link's buffer cannot be zero".into()))?;
        Ok(Self { buffer, ..self })
    }
}

/// One direction between two hosts.
struct Path {
    /// `None` for the default.
    link: Option<Box<Link>>,
    /// When all that has been sent will have left.
    free_at: Nanos,
}

#[derive(Clone, Copy)]
pub(crate) struct PathId(usize);

#[derive(Default)]
pub(crate) struct Paths {
    pub(crate) default: Link,
    pub(crate) lost: u64,
    ids: BTreeMap<(HostId, HostId), PathId>,
    paths: Vec<Path>,
}

impl Paths {
    pub(crate) fn between(&mut self, from: HostId, to: HostId) -> PathId {
        *self.ids.entry((from, to)).or_insert_with(|| {
            let link = (from == to).then(|| Link::new(LOOPBACK_DELAY).into());
            self.paths.push(Path { link, free_at: 0 });
            PathId(self.paths.len() - 1)
        })
    }

    pub(crate) fn set(&mut self, from: HostId, to: HostId, link: Link) {
        let PathId(index) = self.between(from, to);
        self.paths[index].link = Some(link.into());
    }

    pub(crate) fn link(&self, PathId(index): PathId) -> Link {
        *self.paths[index].link.as_deref().unwrap_or(&self.default)
    }

    /// Takes the bandwidth for `size` bytes, and says when they arrive.
    #[inline(always)]
    pub(crate) fn carry(
        &mut self,
        id: PathId,
        size: usize,
        now: Nanos,
        random: &mut Random,
    ) -> Nanos {
        let link = self.link(id);
        let mut left_at = now;
        if let Some(bandwidth) = link.bandwidth {
            let free_at = &mut self.paths[id.0].free_at;
            let time = (size as u64 * 1_000_000_000).div_ceil(bandwidth.get());
            left_at = now.max(*free_at).saturating_add(time);
            *free_at = left_at;
        }
        while link.loss > 0 && random.below(MILLION) < link.loss.into() {
            self.lost += 1;
            left_at = left_at.saturating_add(nanos(link.delay).saturating_mul(2));
        }
        let jitter = random.below(nanos(link.jitter));
        (left_at.saturating_add(nanos(link.delay))).saturating_add(jitter)
    }
}
