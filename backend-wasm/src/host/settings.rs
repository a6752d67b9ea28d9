//! The limits and the policy that the host was given.

use std::time::Duration;

use platform_core::{Limits, OptionError, Policy};

use crate::host::abi::{Setting, TRANSPORTS};

/// What a platform handle dials with.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) policy: Policy,
}

pub(crate) fn limits() -> Result<Limits, OptionError> {
    let size = |setting: Setting, default| setting.get().map_or(default, |value| value as usize);
    let usual = Limits::default();
    let timeout = Setting::ConnectTimeout
        .get()
        .map(|value| Duration::from_millis(value.into()));
    usual
        .with_send_buffer(size(Setting::SendBuffer, usual.send_buffer()))?
        .with_read_buffer(size(Setting::ReadBuffer, usual.read_buffer()))?
        .with_websocket_message(size(Setting::WebsocketMessage, usual.websocket_message()))?
        .with_inbound_queue(size(Setting::InboundQueue, usual.inbound_queue()))?
        .with_inbound_substreams(size(Setting::InboundSubstreams, usual.inbound_substreams()))?
        .with_connect_timeout(timeout.unwrap_or(usual.connect_timeout()))
}

/// `policy`, narrowed by the host's.
pub(crate) fn narrow(mut policy: Policy) -> Policy {
    let allowed = Setting::Transports.get().unwrap_or(u32::MAX);
    for (code, &transport) in TRANSPORTS.iter().enumerate() {
        if allowed & (1 << code) == 0 {
            policy = policy.forbid(transport);
        }
    }
    if Setting::RefusePrivate.get().is_some_and(|value| value != 0) {
        policy = policy.refuse_private();
    }
    policy
}
