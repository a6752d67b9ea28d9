//! Orders of events that a real peer cannot produce on demand, on a scripted transport.

mod closing;
mod connection;
mod dropping;
mod failing;
mod frame;
mod peers;
mod random;
mod rig;
mod sending;
mod waking;
