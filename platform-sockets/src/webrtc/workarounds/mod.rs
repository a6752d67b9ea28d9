//! What sctp-proto 0.11.0 lacks or gets wrong, made good from outside it, with a file for each fault.
//!
//! Its API offers no way in, so most of these read or rewrite the packets that pass between it and
//! DTLS. They rest on how that exact version behaves, which is why the manifest pins it. Before
//! moving the pin, see which faults are left: `sctp/tests.rs` provokes most of them.

pub(super) mod heartbeat;
pub(super) mod outflow;
pub(super) mod packet;
pub(super) mod reordering;
pub(super) mod repeated_reset;
pub(super) mod reset_order;
pub(super) mod reset_sequence;
pub(super) mod stream_reuse;
