//! The time limit of a call, which alloy does not have.

use std::time::Duration;

use alloy_transport::{TransportErrorKind, TransportFut};
use platform_core::{Platform, prelude::*};

/// Runs `call` for at most `limit` from now.
pub(crate) fn within(
    platform: &impl Platform,
    limit: Duration,
    call: TransportFut<'static>,
) -> TransportFut<'static> {
    let call = platform.timeout(limit, call);
    Box::pin(async move { call.await.map_err(|_| TransportErrorKind::timeout(limit))? })
}
