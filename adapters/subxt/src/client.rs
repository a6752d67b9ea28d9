//! `RpcClientT`, for one chain.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};

use adapter_smoldot::SmoldotPlatform;
use async_lock::Semaphore;
use futures::{Stream, channel::oneshot};
use platform_core::Platform;
use smoldot_light::platform::PlatformRef;
use subxt_rpcs::{
    Error, RpcClientT,
    client::{RawRpcFuture, RawRpcSubscription, RawValue},
};

use crate::{
    ClientError,
    chain::{Chain, Responses},
    lock,
    message::{Message, Method},
    router::{Call, Router, Subscription},
    subscription,
};

/// smoldot queues any number of requests and cannot cancel one, so a caller that times out and
/// tries again while there are no peers would fill the memory.
const MOST_UNANSWERED: usize = 1024;

/// A chain that smoldot follows. Give it to [`RpcClient::new`](subxt_rpcs::RpcClient::new).
///
/// Clones share the chain. It is removed when the last of them, and the last of their subscriptions,
/// is dropped.
///
/// - A call has no time limit, and one that needs the chain waits for its peers. Up to 1,024 calls
///   are with smoldot at once, and later ones wait their turn.
/// - Calls and subscriptions are cancel-safe. A dropped subscription is unsubscribed, also before it
///   has begun.
/// - A subscription with more unread than the platform's
///   [`inbound_queue`](platform_core::Limits::inbound_queue) gives what it holds, then
///   [`ClientError::Overflow`], and ends. It never has a gap.
/// - After [`remove`](Self::remove) or the platform's shutdown, every call and subscription ends with
///   an error.
#[derive(Clone)]
pub struct LightClient<P: Platform>(Arc<Shared<P>>);

struct Shared<P: Platform> {
    platform: SmoldotPlatform<P>,
    owner: Owner<P>,
    permits: Arc<Semaphore>,
}

/// The clients share one, and the task that reads smoldot's messages has the other. Neither is of
/// use alone, so a drop of either ends the chain.
struct Owner<P: Platform>(Arc<Mutex<Router<P>>>);

impl<P: Platform> Drop for Owner<P> {
    fn drop(&mut self) {
        lock(&self.0).end(ClientError::Stopped);
    }
}

impl<P: Platform> LightClient<P> {
    /// Starts smoldot on a relay chain, or on a chain that stands alone. `spec` is the JSON of its
    /// chain spec.
    pub fn relay_chain(platform: SmoldotPlatform<P>, spec: &str) -> Result<Self, ClientError> {
        let (chain, responses) = Chain::relay(platform.clone(), spec)?;
        Ok(Self::start(platform, chain, responses))
    }

    /// Adds a parachain of this relay chain, to the same smoldot. smoldot follows the relay chain for
    /// as long as the parachain needs it, also once this client is gone.
    pub fn parachain(&self, spec: &str) -> Result<Self, ClientError> {
        let (chain, responses) = lock(self.router()).chain()?.parachain(spec)?;
        Ok(Self::start(self.0.platform.clone(), chain, responses))
    }

    /// Removes the chain now, for every clone. Their calls and subscriptions end with
    /// [`ClientError::Removed`].
    pub fn remove(&self) {
        lock(self.router()).end(ClientError::Removed);
    }

    fn start(platform: SmoldotPlatform<P>, chain: Chain<P>, responses: Responses<P>) -> Self {
        let router = Arc::new(Mutex::new(Router::new(chain)));
        // As one of smoldot's own tasks, it stops with them. `responses` would panic after that.
        platform.spawn_task("subxt".into(), route(responses, Owner(router.clone())));
        Self(Arc::new(Shared {
            platform,
            owner: Owner(router),
            permits: Arc::new(Semaphore::new(MOST_UNANSWERED)),
        }))
    }

    fn router(&self) -> &Mutex<Router<P>> {
        &self.0.owner.0
    }

    async fn call(
        &self,
        method: &str,
        params: Option<Box<RawValue>>,
        subscription: Option<Subscription>,
    ) -> Result<Box<RawValue>, Error> {
        let method = Method::new(method)?;
        let (reply, answer) = oneshot::channel();
        let call = Call {
            reply,
            subscription,
            _permit: self.0.permits.acquire_arc().await,
        };
        let params = params.as_deref().map_or("[]", RawValue::get);
        lock(self.router()).call(&method, params, call)?;
        answer.await.map_err(|_| ClientError::Stopped)?
    }
}

async fn route<P: Platform>(mut responses: Responses<P>, owner: Owner<P>) {
    while let Some(text) = responses.next().await {
        match Message::parse(&text) {
            Ok(message) => lock(&owner.0).receive(message),
            // To pass over it would leave a call waiting, or a gap in a subscription.
            Err(error) => lock(&owner.0).end(error),
        }
    }
}

impl<P: Platform> RpcClientT for LightClient<P> {
    fn request_raw<'a>(
        &'a self,
        method: &'a str,
        params: Option<Box<RawValue>>,
    ) -> RawRpcFuture<'a, Box<RawValue>> {
        Box::pin(self.call(method, params, None))
    }

    fn subscribe_raw<'a>(
        &'a self,
        method: &'a str,
        params: Option<Box<RawValue>>,
        unsubscribe: &'a str,
    ) -> RawRpcFuture<'a, RawRpcSubscription> {
        Box::pin(async move {
            let unsubscribe = Method::new(unsubscribe)?;
            let limit = self.0.platform.platform().limits().inbound_queue();
            let (queue, receiver) = subscription::queue(limit);
            // Made before the call, so that its drop also undoes one that is cancelled.
            let client = self.clone();
            let stream = Box::pin(Notifications { client, receiver });
            let subscription = Subscription { queue, unsubscribe };
            let id = self.call(method, params, Some(subscription)).await?;
            let id = serde_json::from_str(id.get()).map_err(Error::Deserialization)?;
            Ok(RawRpcSubscription {
                stream,
                id: Some(id),
            })
        })
    }
}

impl<P: Platform> fmt::Debug for LightClient<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LightClient").finish_non_exhaustive()
    }
}

struct Notifications<P: Platform> {
    client: LightClient<P>,
    receiver: subscription::Receiver,
}

impl<P: Platform> Stream for Notifications<P> {
    type Item = Result<Box<RawValue>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.receiver.poll_next(cx).map_err(Error::from)
    }
}

impl<P: Platform> Drop for Notifications<P> {
    fn drop(&mut self) {
        self.receiver.close();
        lock(self.client.router()).unsubscribe_closed();
    }
}
