//! The reference peer: the other end of every connection that the conformance suite makes.
//!
//! `Peer::start` runs it in this process, on real loopback sockets. A test opens a [`Listener`] of its
//! own with [`Control::listen`], tells each accepted stream what to do in [`Step`]s, and asks what it has
//! [`Seen`]. Orders never travel over the connection under test, so a faulty backend cannot garble them.
//!
//! ```
//! use std::{io::{Read, Write}, net::{Shutdown, TcpStream}};
//! use platform_peer::{End, Listen, Peer, Step, Transport, Until};
//!
//! # futures::executor::block_on(async {
//! let peer = Peer::start()?;
//! let script = [Step::AwaitEnd, Step::Say(b"bye".to_vec()), Step::Finish];
//! let listener = peer.control().listen(Listen::new(Transport::Tcp).script(script)).await?;
//!
//! let mut socket = TcpStream::connect(("127.0.0.1", listener.port()))?;
//! socket.write_all(b"hello")?;
//! socket.shutdown(Shutdown::Write)?;
//! let mut reply = String::new();
//! socket.read_to_string(&mut reply)?;
//!
//! let seen = listener.stream(0).wait(Until::Ended).await?;
//! assert_eq!((seen.received, seen.end, reply.as_str()), (5, Some(End::Fin), "bye"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```
//!
//! In wasm this crate is only the client: [`Control::over_messages`] reaches a peer in another
//! process through the WebSocket at [`Greeting::control`]. The format of those messages is
//! private, so both ends must be of the same version.

mod client;
#[cfg(not(target_family = "wasm"))]
pub mod engine;
mod messages;
pub mod pattern;
#[cfg_attr(
    target_family = "wasm",
    allow(unreachable_pub, reason = "`engine` exports the rest")
)]
mod protocol;
pub mod relay;
#[cfg(not(target_family = "wasm"))]
mod server;
pub mod webrtc;

pub use client::{Control, ControlError, Listener, Remote};
pub use messages::Inbox;
pub use protocol::{End, Greeting, Host, Listen, Seen, Step, Time, Transport, Until, Welcome};
#[cfg(not(target_family = "wasm"))]
pub use server::Peer;
