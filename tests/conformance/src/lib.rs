//! Holds a backend to the rules of `docs/contract.md`, against a real peer on loopback.
//!
//! | To | Use |
//! | --- | --- |
//! | Define one `#[test]` for each case and transport | [`suite!`], in a test file of the backend's crate |
//! | Hand it the platform | [`Backend::new`] |
//! | Declare what the contract lets it lack | [`Backend::lacks`] |
//! | Declare a case that it is known to fail | [`Backend::deviates`], with a [`Deviation`] |
//!
//! ```
//! use backend_tokio::{Builder, Tokio};
//! use platform_conformance::{Backend, Outcome, Transport, Trial, native};
//!
//! fn block_on(case: native::Task) {
//!     tokio::runtime::Runtime::new().unwrap().block_on(case);
//! }
//!
//! fn backend(authority: &str) -> Backend {
//!     let builder = Builder::new(Tokio::current().unwrap());
//!     Backend::new(builder.add_roots_pem(authority).unwrap().build())
//! }
//!
//! platform_conformance::suite! {
//!     transports: [tcp, tls, ws, wss],
//!     block_on: block_on,
//!     backend: backend,
//! }
//!
//! // Each of those tests does this.
//! # fn main() {
//! let trial = Trial::find("wss::a_ping_is_answered").unwrap();
//! let report = native::run(trial, block_on, |ca| backend(ca).transports(&[Transport::Wss]));
//! assert_eq!(report.outcome, Outcome::Passed);
//! # }
//! ```
//!
//! Where there are no threads or no `#[test]`, as in wasm, call [`Trial::run`] for each of
//! [`trials`]. `docs/writing-a-backend.md` says what a backend can declare.
//!
//! The names of cases are stable, since deviations and filters use them. New cases may be added.

mod backend;
mod cases;
mod check;
mod erased;
mod lab;
#[cfg(not(target_family = "wasm"))]
pub mod native;
mod needs;
mod pair;
mod registry;
mod report;
mod rules;
mod run;
#[cfg(not(target_family = "wasm"))]
mod suite;
mod wakes;
mod watchdog;

pub use backend::{Backend, Capability, Deviation};
pub use platform_peer::{self as peer, Transport};
pub use registry::{Trial, trials};
pub use report::{Outcome, Report};
pub use rules::{RULES, Rule};
