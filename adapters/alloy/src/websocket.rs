//! alloy's pubsub transport over a platform's WebSocket.
//!
//! alloy-pubsub 2.5 can redial by itself, but it then serves no call until it is connected, gives up for
//! good after ten tries, tells the cause only to its log, and sends every unanswered call again. So one task
//! of ours owns the socket, and tells alloy of a loss only when it has the next connection ready. All that
//! is left to alloy is to renew the subscriptions.

mod frontend;
mod relay;
mod supervisor;

use std::time::Duration;

use alloy_pubsub::{ConnectionHandle, PubSubConnect};
use alloy_rpc_client::{ClientBuilder, RpcClient};
use alloy_transport::{TransportErrorKind, TransportResult};
use futures::{StreamExt, channel::mpsc, lock::Mutex};
use platform_core::{Address, ConnectError, ConnectErrorKind, Platform};

use self::{
    frontend::{Frontend, LastCause},
    relay::Relay,
    supervisor::Supervisor,
};
use crate::{Error, connector::Settings};

/// The notifications that a subscription keeps for a slow reader. alloy's own 16 are fewer than one block's
/// logs, and its streams skip what overflows without a word.
const SUBSCRIPTION_BUFFER: usize = 1024;

/// alloy sends every `eth_unsubscribe` with this id, and would take the answer for that of a call.
const UNSUBSCRIBE_ID: u64 = 1;

/// The state of a provider's WebSocket. See [`Connector::on_state`](crate::Connector::on_state).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum State {
    /// It is open. If this is not the first time, notifications may have been missed.
    Connected,
    /// It was lost, or a dial has failed.
    Reconnecting {
        /// Why.
        cause: Error,
        /// The time until the next dial.
        pause: Duration,
    },
    /// It will not be dialled again. Subscriptions close, and calls fail with this cause.
    Ended(Error),
}

pub(crate) async fn connect<P: Platform>(
    settings: Settings<P>,
    address: Address,
    is_local: bool,
) -> Result<RpcClient, ConnectError> {
    let socket = supervisor::dial(&settings, &address).await?;
    let (platform, call_timeout) = (settings.platform.clone(), settings.call_timeout);
    let (sender, handles) = mpsc::unbounded();
    let (handle, interface) = ConnectionHandle::new();
    let _ = sender.unbounded_send(handle);
    let (abandon, abandoned) = mpsc::unbounded();
    let cause = LastCause::default();

    let layer = tower_layer::layer_fn(|inner| Frontend {
        inner,
        platform: platform.clone(),
        call_timeout,
        cause: cause.clone(),
        abandon: abandon.clone(),
    });
    let handles = Handles {
        handles: Mutex::new(handles),
        is_local,
    };
    let client = ClientBuilder::default().layer(layer).pubsub(handles).await;
    let client =
        client.map_err(|error| ConnectError::new(ConnectErrorKind::ShutDown, error.to_string()))?;
    client.set_channel_size(SUBSCRIPTION_BUFFER);
    for _ in 0..=UNSUBSCRIBE_ID {
        client.next_id();
    }

    let relay = Relay::new(interface, abandoned, client.get_weak());
    let supervisor = Supervisor::new(settings, address, relay, sender, cause);
    platform.spawn("alloy", supervisor.run(socket));
    Ok(client)
}

/// Gives alloy each connection that the supervisor has made.
struct Handles {
    handles: Mutex<mpsc::UnboundedReceiver<ConnectionHandle>>,
    is_local: bool,
}

impl PubSubConnect for Handles {
    fn is_local(&self) -> bool {
        self.is_local
    }

    async fn connect(&self) -> TransportResult<ConnectionHandle> {
        let next = self.handles.lock().await.next().await;
        next.ok_or_else(|| TransportErrorKind::non_retryable_str("the connection has ended"))
    }
}
