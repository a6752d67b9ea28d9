//! Tests a light client on a simulated network, in virtual time, from a seed.
//!
//! | To | Use |
//! | --- | --- |
//! | Run a test | [`search`] with many seeds, or [`run`] with one |
//! | Add a host, which is a whole [`Platform`](platform_core::Platform) | [`Sim::host`] or [`Sim::browser`], which give a [`SimPlatform`] |
//! | Play the peer | [`SimPlatform::listen`] |
//! | Make things go wrong | [`Sim::schedule`] with a [`Fault`], or [`Sim::mix_faults`] for a mix of them all |
//!
//! Time jumps when every task waits. The seed decides the order of tasks, the jitter, where writes are
//! cut and the random bytes, so a [`Failure`] can be replayed from its seed.
//!
//! ```
//! use std::time::Duration;
//!
//! use backend_sim::Fault;
//! use platform_core::{DialOptions, Transport, prelude::*};
//!
//! backend_sim::search(0..20, async |sim| {
//!     let (client, node) = (sim.host("client")?, sim.host("node")?);
//!     let mut listener = node.listen(Transport::Tcp, 30333)?;
//!     let address = listener.address().clone();
//!     let mut stream = client.connect_stream(&address, DialOptions::default()).await?;
//!     let mut accepted = listener.accept().await?;
//!
//!     let minute = Duration::from_secs(60);
//!     sim.schedule(&Fault::partition([&client], [&node]), Duration::ZERO, minute);
//!     stream.send(b"ping")?;
//!     stream.flush().await?;
//!     assert_eq!(accepted.fill(4).await?, Some(&b"ping"[..]));
//!     assert!(sim.now().since_origin() > minute);
//!     Ok(())
//! })?;
//! # Ok::<(), backend_sim::Failure>(())
//! ```
//!
//! With the `tokio` feature, `SimPlatform::run_tokio` runs code that needs tokio.
//! `docs/testing.md` is the guide, and says what is not modelled.

#![forbid(unsafe_code)]

// Four layers. Each uses only those that are declared before it.

mod state;

mod engine;

mod handles;

mod transport;

pub use handles::{
    clock::Sleep,
    platform::SimPlatform,
    run::{run, search},
    sim::Sim,
};
pub use state::{
    error::{Failure, FailureKind, SetupError},
    fault::Fault,
    link::Link,
    trace::Trace,
};
pub use transport::{
    channels::SimConnection,
    handshake::Certificate,
    listener::Listener,
    stream::SimStream,
    webtransport::bare::{BareSession, BareStream},
};
