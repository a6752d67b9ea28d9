//! A bad network in front of any UDP or TCP listener on loopback.
//!
//! [`Listen::through`](crate::Listen::through) puts one before a listener of the reference peer.
//! A `Relay` stands before any other server:
//!
//! ```
//! use std::{net::UdpSocket, time::{Duration, Instant}};
//! use platform_peer::relay::{Conditions, Relay};
//!
//! let server = UdpSocket::bind("127.0.0.1:0")?;
//! let slow = Conditions::default().round_trip(Duration::from_millis(40));
//! let relay = Relay::udp(server.local_addr()?, slow)?;
//!
//! let start = Instant::now();
//! UdpSocket::bind("127.0.0.1:0")?.send_to(b"hello", relay.address())?;
//! assert_eq!(server.recv(&mut [0; 16])?, 5);
//! assert!(start.elapsed() >= Duration::from_millis(20));
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(not(target_family = "wasm"))]
mod handle;
#[cfg(not(target_family = "wasm"))]
mod lane;
#[cfg(not(target_family = "wasm"))]
mod tcp;
#[cfg(not(target_family = "wasm"))]
mod udp;

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(not(target_family = "wasm"))]
pub use handle::Relay;

/// What the network does to each direction of each dialler. The default does no harm.
///
/// TCP hides most of it, as it does on a real network: bytes keep their order, a loss holds them up
/// for a round trip, and an outage holds them until it is over. The relay's own system completes
/// TCP's handshake and answers keep-alive probes, so those are never harmed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Conditions {
    /// The least time there and back. Each direction takes half.
    pub round_trip: Duration,
    /// The most that is added to a packet's delay, drawn evenly. It reorders datagrams.
    pub jitter: Duration,
    /// The chance that a packet is lost, from 0 to 1.
    pub loss: f64,
    /// The chance that a datagram arrives twice, from 0 to 1.
    pub duplication: f64,
    /// The bottleneck, if there is one.
    pub rate: Option<Rate>,
    /// Whether nothing gets through. Datagrams that are already on their way still arrive.
    pub outage: bool,
    /// With the same seed, the nth datagram in a direction of the nth dialler draws the same loss,
    /// duplication and jitter. A dialler keeps the seed that held when it came.
    pub seed: u64,
}

/// A bottleneck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rate {
    /// How fast it passes payload.
    pub bytes_per_second: u64,
    /// How many bytes may wait for it. Beyond that UDP is dropped, and TCP is not read.
    pub queue: u64,
}

impl Conditions {
    /// Sets the least time there and back.
    pub fn round_trip(self, round_trip: Duration) -> Self {
        Self { round_trip, ..self }
    }

    /// Sets the most that is added to a packet's delay.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Sets the chance that a packet is lost.
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// Sets the chance that a datagram arrives twice.
    pub fn duplication(self, duplication: f64) -> Self {
        Self {
            duplication,
            ..self
        }
    }

    /// Sets a bottleneck, before which `queue` bytes may wait.
    pub fn rate(self, bytes_per_second: u64, queue: u64) -> Self {
        let rate = Some(Rate {
            bytes_per_second,
            queue,
        });
        Self { rate, ..self }
    }

    /// Sets whether nothing gets through.
    pub fn outage(self, outage: bool) -> Self {
        Self { outage, ..self }
    }

    /// Sets the seed of every chance.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

/// What a relay has done since it started, in both directions. On TCP a packet is one read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counters {
    /// TCP connections, or UDP sources.
    pub diallers: u64,
    /// Packets that came to the relay.
    pub packets: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Packets that were lost by chance.
    pub lost: u64,
    /// Datagrams that were sent twice.
    pub duplicated: u64,
    /// Datagrams that overtook an earlier one.
    pub reordered: u64,
    /// Datagrams that found a queue full.
    pub overflowed: u64,
    /// Packets that came in an outage.
    pub cut_off: u64,
}
