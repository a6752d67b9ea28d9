//! The caller's side of a call: its time limit, and the cause of its failure.

use std::{
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll},
    time::Duration,
};

use alloy_json_rpc::{Id, RequestPacket, ResponsePacket, RpcError};
use alloy_pubsub::PubSubFrontend;
use alloy_transport::{TransportError, TransportErrorKind, TransportFut, TransportResult};
use futures::channel::mpsc;
use platform_core::Platform;
use tower_service::Service;

use crate::{Error, timeout};

/// alloy lets a transport end one call only with a JSON-RPC answer. An error with this code stands for
/// [`LastCause`], and must not reach the caller, who would take it for the node's refusal.
pub(super) const CONNECTION_FAILED: i64 = i64::MIN;

/// Why the connection last failed.
#[derive(Clone, Default)]
pub(super) struct LastCause(Arc<Mutex<Option<Error>>>);

impl LastCause {
    pub(super) fn set(&self, cause: Error) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause);
    }

    fn explain(&self, outcome: TransportResult<ResponsePacket>) -> TransportResult<ResponsePacket> {
        let has_failed = match &outcome {
            Ok(packet) => (packet.iter_errors()).any(|error| error.code == CONNECTION_FAILED),
            Err(error) => matches!(error, RpcError::Transport(TransportErrorKind::BackendGone)),
        };
        if has_failed && let Some(cause) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            return Err(cause.clone().into());
        }
        outcome
    }
}

#[derive(Clone)]
pub(super) struct Frontend<P> {
    pub(super) inner: PubSubFrontend,
    pub(super) platform: P,
    pub(super) call_timeout: Duration,
    pub(super) cause: LastCause,
    pub(super) abandon: mpsc::UnboundedSender<Id>,
}

/// Tells the relay of calls that time out or are dropped, which alloy would keep, and send when it can.
struct Awaited {
    ids: Vec<Id>,
    abandon: mpsc::UnboundedSender<Id>,
}

impl Drop for Awaited {
    fn drop(&mut self) {
        for id in self.ids.drain(..) {
            let _ = self.abandon.unbounded_send(id);
        }
    }
}

impl<P: Platform> Service<RequestPacket> for Frontend<P> {
    type Response = ResponsePacket;
    type Error = TransportError;
    type Future = TransportFut<'static>;

    /// If the connection has ended, the call says why.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<TransportResult<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, packet: RequestPacket) -> Self::Future {
        let ids = packet
            .requests()
            .iter()
            .map(|call| call.id().clone())
            .collect();
        let (cause, abandon) = (self.cause.clone(), self.abandon.clone());
        let answer = self.inner.send_packet(packet);
        let call = async move {
            let mut awaited = Awaited { ids, abandon };
            let outcome = answer.await;
            awaited.ids.clear();
            cause.explain(outcome)
        };
        timeout::within(&self.platform, self.call_timeout, Box::pin(call))
    }
}
