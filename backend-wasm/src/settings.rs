//! The limits and the policy that the host was given.

use std::time::Duration;

use platform_core::{LimitError, Limits, Policy};

use crate::abi::{Setting, TRANSPORTS};

pub(crate) fn limits() -> Result<Limits, LimitError> {
    type Set = fn(Limits, usize) -> Result<Limits, LimitError>;
    const SETTERS: [(Setting, Set); 6] = [
        (Setting::SendBuffer, Limits::with_send_buffer),
        (Setting::ReadBuffer, Limits::with_read_buffer),
        (Setting::WebsocketMessage, Limits::with_websocket_message),
        (Setting::InboundQueue, Limits::with_inbound_queue),
        (Setting::InboundSubstreams, Limits::with_inbound_substreams),
        (Setting::ConnectTimeout, |limits, milliseconds| {
            limits.with_connect_timeout(Duration::from_millis(milliseconds as u64))
        }),
    ];
    let mut limits = Limits::default();
    for (setting, set) in &SETTERS {
        if let Some(value) = setting.get() {
            limits = set(limits, value as usize)?;
        }
    }
    Ok(limits)
}

/// `policy`, narrowed by the host's.
pub(crate) fn narrow(mut policy: Policy) -> Policy {
    let allowed = Setting::Transports.get().unwrap_or(u32::MAX);
    for (code, &transport) in TRANSPORTS.iter().enumerate() {
        if allowed & (1 << code) == 0 {
            policy = policy.forbid(transport);
        }
    }
    match Setting::RefusePrivate.get() {
        None | Some(0) => policy,
        Some(_) => policy.refuse_private(),
    }
}
