//! Every event that a backend logs about a connection, so that all tell the same story (rule 31).
//!
//! A message repeats its fields, since many loggers, and tracing's bridge, show only the message. None has
//! a path, a credential or a header's value.

use core::{fmt, net::SocketAddr, time::Duration};

use crate::{Address, ConnectError, Details, Reset};

macro_rules! debug {
    ($($event:tt)+) => {
        log::debug!(target: "platform", $($event)+)
    };
}

pub(super) fn dialling(id: u64, address: &Address) {
    let address = address.redacted();
    debug!(id, event = "dial", address:%; "#{id} dialling {address}");
}

pub(crate) fn attempt(id: u64, address: SocketAddr) {
    debug!(id, event = "attempt", address:%; "#{id} trying {address}");
}

pub(crate) fn step(id: u64, step: &str, took: Duration) {
    let micros = took.as_secs().saturating_mul(1_000_000) + u64::from(took.subsec_micros());
    let (millis, tenths) = (micros / 1000, micros % 1000 / 100);
    debug!(id, event = "step", step, micros; "#{id} {step} took {millis}.{tenths} ms");
}

pub(super) fn open(id: u64) {
    debug!(id, event = "open"; "#{id} is open");
}

pub(super) fn dial_failed(id: u64, error: &ConnectError) {
    let (event, kind) = ("dial_failed", error.kind().as_str());
    match error.http_status() {
        // Its message quotes the server's headers.
        Some(status) => debug!(
            id, event, kind, status;
            "#{id} failed: {kind}: the server answered HTTP {status}"
        ),
        None => {
            debug!(id, event, kind, reason = error.message(); "#{id} failed: {error}")
        }
    }
}

pub(super) fn stream_ended(details: &Details, reset: Option<&Reset>) {
    let (id, sent, received) = (details.id, details.bytes_sent, details.bytes_received);
    match reset {
        Some(reset) => {
            let (kind, reason) = (reset.kind().as_str(), reset.message_for_log());
            let close_code = reset.close_code();
            let code =
                fmt::from_fn(|f| close_code.map_or(Ok(()), |code| write!(f, " with code {code}")));
            debug!(
                id, event = "reset", kind, reason, close_code, sent, received;
                "#{id} stream ended after {sent} bytes out and {received} in: {kind}: {reason}{code}"
            );
        }
        None => debug!(
            id, event = "end", sent, received;
            "#{id} stream ended in order after {sent} bytes out and {received} in"
        ),
    }
}

pub(super) fn connection_reset(id: u64, reset: &Reset) {
    debug!(
        id, event = "connection_reset", kind = reset.kind().as_str(), reason = reset.message();
        "#{id} connection ended: {reset}"
    );
}

pub(super) fn network_changed() {
    debug!(event = "network_changed"; "the network has changed");
}

pub(super) fn shutting_down() {
    debug!(event = "shutdown"; "shutting down");
}
