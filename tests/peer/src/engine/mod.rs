//! What the peer does with a stream, apart from its sockets and its clock.
//!
//! Tests do not need this module. It lets a peer be built on another network, such as a simulated
//! one, that behaves exactly as the real peer does.

pub mod frame;
mod link;
mod stream;
pub mod websocket;

pub use link::{Accept, Input, Output, READ_SIZE, Sink, Source, end_of};
pub use stream::Stream;

pub use crate::protocol::{Answer, Order, Reply, Request};
