//! A whole [`Platform`](platform_core::Platform) over any runtime's resolver, sockets and timers.
//!
//! A client uses `backend-async-std` or `backend-tokio`, and need not name this crate. To add a runtime:
//!
//! 1. Implement [`Runtime`], with a [`TcpSocket`] and a [`UdpSocket`].
//! 2. Give it to [`SocketPlatform::new`], or to a [`Builder`] for limits, a policy, TLS roots and a proxy.
//!
//! The platform adds the race between a name's addresses, proxies, keep-alive, TLS, WebSocket, WebRTC and
//! WebTransport. `docs/writing-a-backend.md` goes through a real backend.
//!
//! ```
//! use platform_core::{Limits, Policy};
//! use platform_sockets::{Builder, Runtime, SocketPlatform};
//!
//! /// A platform for addresses that strangers advertise, on any runtime.
//! fn wary<R: Runtime>(runtime: R) -> Result<SocketPlatform<R>, platform_core::OptionError> {
//!     Ok(Builder::new(runtime)
//!         .policy(Policy::default().refuse_private())
//!         .limits(Limits::default().with_websocket_message(1024 * 1024)?)
//!         .build())
//! }
//! ```
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `webrtc` | WebRTC-direct, through is, dimpl and sctp-proto, which are the parts of str0m |
//! | `webtransport` | WebTransport, through quinn-proto |
//! | `bundled-roots` | `Builder::bundled_roots`, through webpki-roots |
//! | `rustls` | `Builder::rustls_config`, and the `rustls` crate that it takes |

#[cfg(any(feature = "webrtc", feature = "webtransport"))]
mod any_clock;
mod builder;
mod clock;
mod connection;
mod dial;
mod network;
mod platform;
mod runtime;
mod settings;
mod tcp;
mod tls;
#[cfg(any(feature = "webrtc", feature = "webtransport"))]
mod udp;
#[cfg(feature = "webrtc")]
mod webrtc;
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

pub use builder::Builder;
pub use clock::Sleep;
pub use connection::SocketConnection;
pub use network::{Connecting, SocketStream};
pub use platform::SocketPlatform;
pub use runtime::{OsSocket, Runtime, Task, TcpSocket, UdpSocket};
#[cfg(feature = "rustls")]
pub use rustls;
pub use tls::RootsError;
