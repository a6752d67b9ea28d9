//! What the fuzz targets check. Each function takes any bytes, and panics if it finds a fault.
//!
//! `cargo xtask fuzz` runs them under libFuzzer. They use the public API of `platform-core` and
//! `platform-proto`.

mod address;
mod channel;
mod frames;
mod protobuf;
mod stream;
mod websocket;

use std::sync::LazyLock;

pub use address::address;
pub use frames::frames;
pub use stream::stream;
pub use websocket::{websocket_decoder, websocket_encoder};

/// Bytes in which a stretch that is lost, repeated or moved shows.
static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let counters = (0..1_u32 << 18).map(|count| count.wrapping_mul(0x9e37_79b1));
    counters.flat_map(u32::to_be_bytes).collect()
});

/// A length that is cheap for the fuzzer to make small, or to put beside a buffer's boundary.
#[derive(arbitrary::Arbitrary, Clone, Copy, Debug)]
enum Length {
    Tiny(u8),
    Small(u8),
    NearPowerOfTwo(u8),
}

impl Length {
    fn get(self) -> usize {
        match self {
            Self::Tiny(byte) => usize::from(byte % 8),
            Self::Small(byte) => usize::from(byte),
            Self::NearPowerOfTwo(byte) => (1 << (10 + byte % 8)) + usize::from(byte / 8) - 16,
        }
    }

    /// So much of the pattern from `offset` on, or what is left of it.
    fn of_pattern(self, offset: usize) -> &'static [u8] {
        let rest = &PATTERN[offset..];
        &rest[..self.get().min(rest.len())]
    }
}

/// These keep the checks in step with the core where no fuzzer runs.
#[cfg(test)]
mod tests {
    pub(crate) fn on_random_input(count: usize, mut check: impl FnMut(&[u8])) {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..count {
            let mut input = vec![0; rng.usize(..400)];
            rng.fill(&mut input);
            // A list goes on only while it meets odd bytes, so even ones must be rare.
            for byte in &mut input {
                *byte |= u8::from(rng.u8(..32) > 0);
            }
            check(&input);
        }
    }

    #[test]
    fn the_listed_addresses_pass() {
        for row in include_str!("../../../../platform-core/tests/addresses.tsv").lines() {
            row.split('\t')
                .for_each(|text| crate::address(text.as_bytes()));
        }
    }

    #[test]
    fn random_frames_pass() {
        on_random_input(3000, crate::frames);
    }

    #[test]
    fn random_calls_on_a_stream_pass() {
        on_random_input(3000, crate::stream);
    }
}
