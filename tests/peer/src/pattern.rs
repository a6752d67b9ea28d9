//! The endless run of bytes that both ends send, so that any stretch of it can be checked.

use std::sync::LazyLock;

/// A prime, so that no buffer size lines up with it and hides a repeated or swapped chunk.
const PERIOD: usize = 65_521;

/// Two periods, so that a period's worth is contiguous from any offset.
static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut period = vec![0; PERIOD];
    fastrand::Rng::with_seed(1).fill(&mut period);
    period.repeat(2)
});

/// The pattern from `offset` on: `most` bytes, or fewer if that is above 65,521.
pub fn chunk(offset: u64, most: usize) -> &'static [u8] {
    let start = (offset % PERIOD as u64) as usize;
    &TABLE[start..start + most.min(PERIOD)]
}

fn chunks(offset: u64, length: u64) -> impl Iterator<Item = &'static [u8]> {
    let starts = (0..length).step_by(PERIOD);
    starts.map(move |done| chunk(offset + done, (length - done).min(PERIOD as u64) as usize))
}

/// Exactly `length` bytes of the pattern, from `offset` on.
pub fn bytes(offset: u64, length: usize) -> Vec<u8> {
    chunks(offset, length as u64).collect::<Vec<_>>().concat()
}

/// What [`Seen::hash`](crate::Seen::hash) is once the first `length` bytes have arrived intact.
pub fn hash(length: u64) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    chunks(0, length).for_each(|chunk| hasher.update(chunk));
    hasher.finalize()
}

/// The offset of the first byte of `data` that is not the pattern's, if `data` starts at `offset`.
pub fn first_difference(offset: u64, data: &[u8]) -> Option<u64> {
    let expected = bytes(offset, data.len());
    if expected == data {
        return None;
    }
    let same = expected.iter().zip(data).take_while(|(a, b)| a == b);
    Some(offset + same.count() as u64)
}
