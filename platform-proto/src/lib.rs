//! The protocols that backends share, with no I/O of their own.
//!
//! A client needs only `platform-core` and a backend. This crate is for those who write a backend,
//! on a host for which `platform-sockets` does not serve.
//!
//! | The host gives you | Implement | And get |
//! | --- | --- | --- |
//! | A TCP or TLS socket | [`websocket::Socket`] | [`websocket::WebSocket`], the wire of ws and wss |
//! | WebRTC data channels | [`webrtc::DataChannels`] | [`webrtc::WebRtcConnection`], a whole connection |
//! | Another transport with substreams | [`hub::Machine`], around a [`substreams::Table`] | [`hub::Hub`], which lets any handle drive it |
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `std` | The system's lock in place of a spin lock, and one WebSocket output buffer for each thread |
//! | `proxy` | `proxy::Tunnel`, a client of SOCKS5 and of HTTP's CONNECT |

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(target_has_atomic = "ptr")]
pub mod hub;
mod keep_alive;
#[cfg(feature = "proxy")]
pub mod proxy;
#[cfg(target_has_atomic = "ptr")]
pub mod substreams;
mod timer;
#[cfg(target_has_atomic = "ptr")]
pub mod webrtc;
pub mod websocket;

pub use timer::Timer;
