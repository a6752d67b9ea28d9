//! What a host dials and listens with: sockets, and the handshakes and wires above them.

pub(crate) mod channels;
mod dial;
pub(crate) mod handshake;
pub(crate) mod listener;
mod proxy;
mod route;
mod socket;
pub(crate) mod stream;
mod traced;
mod websocket;
pub(crate) mod webtransport;
