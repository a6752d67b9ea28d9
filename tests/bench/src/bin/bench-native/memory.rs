//! This process's memory, as Linux and glibc count it.
//!
//! A counting allocator would be simpler, but it would also slow the clients that allocate.

use anyhow::{Context, Result};

/// Resident memory that no file backs, counted exactly.
pub(crate) fn resident_kib() -> Result<f64> {
    let text = std::fs::read_to_string("/proc/self/smaps_rollup").context("this needs Linux")?;
    let mut words = text.split_whitespace();
    let kib = words.find(|&word| word == "Anonymous:").and(words.next());
    Ok(kib.context("no count of anonymous memory")?.parse()?)
}

/// What is allocated, with the allocator's headers. xtask turns off glibc's per-thread cache, whose
/// free blocks would count.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn heap_kib() -> Result<f64> {
    // SAFETY: it takes no argument, and reads the allocator's counts under the allocator's locks.
    let counts = unsafe { libc::mallinfo2() };
    Ok((counts.uordblks + counts.hblkhd) as f64 / 1024.0)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn heap_kib() -> Result<f64> {
    anyhow::bail!("this needs glibc")
}
