//! What only native backends do, on real loopback sockets. The conformance suite has the rest.

mod certificates;
mod dial;
mod keep_alive;
mod proxy;
mod proxy_server;
mod rig;
mod tls;
mod websocket;
mod writing;
