//! WebSocket: the opening handshake, and the socket that `platform_proto`'s wire runs on.

mod reply;
mod socket;
mod upgrade;

pub(crate) use socket::MaybeTls;
pub(crate) use upgrade::upgrade;
