//! The native WebSocket client against servers that speak raw bytes: the upgrade, memory and pings.

mod ends;
mod keep_alive;
mod memory;
mod server;
mod upgrade;
