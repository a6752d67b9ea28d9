//! `Buffered`, the named futures and the I/O adapter, over a scripted wire.

#[cfg(feature = "std")]
mod ending;
mod io;
mod memory;
mod messages;
mod model;
mod table;
mod waits;
mod wakers;
