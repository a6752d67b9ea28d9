//! What only native backends do, on real loopback sockets. The conformance suite has the rest.

mod dial;
mod rig;
mod tls;
mod websocket;
