//! The connection type, which is the same on every transport and with any features.

use std::{
    fmt::Debug,
    panic::{RefUnwindSafe, UnwindSafe},
};

use platform_core::Connection;

use crate::SocketStream;

pub(crate) trait Multiplexed:
    Connection<Stream = SocketStream> + Debug + Send + Sync + UnwindSafe + RefUnwindSafe
{
}

impl<C> Multiplexed for C where
    C: Connection<Stream = SocketStream> + Debug + Send + Sync + UnwindSafe + RefUnwindSafe
{
}

/// A WebRTC-direct or WebTransport connection of a [`SocketPlatform`](crate::SocketPlatform). With
/// neither feature, no dial gives one.
#[derive(Debug)]
pub struct SocketConnection(pub(crate) Box<dyn Multiplexed>);

impl Connection for SocketConnection {
    type Stream = SocketStream;
    platform_core::__forward_connection!(self => self.0);
}
