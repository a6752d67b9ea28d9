//! Gives each of a chain's messages to the call or the subscription that it is for.

use std::{collections::BTreeMap, mem};

use async_lock::SemaphoreGuardArc;
use futures::channel::oneshot;
use platform_core::Platform;
use serde_json::{json, value::RawValue};
use subxt_rpcs::Error;

use crate::{
    ClientError,
    chain::Chain,
    message::{Message, Method},
    subscription,
};

/// A request that smoldot has yet to answer. It stays if its caller has gone.
pub(crate) struct Call {
    pub(crate) reply: oneshot::Sender<Result<Box<RawValue>, Error>>,
    /// What the call starts, if it succeeds.
    pub(crate) subscription: Option<Subscription>,
    pub(crate) _permit: SemaphoreGuardArc,
}

pub(crate) struct Subscription {
    pub(crate) queue: subscription::Sender,
    pub(crate) unsubscribe: Method,
}

/// Its maps are ordered, so that a run in the simulator replays.
pub(crate) struct Router<P: Platform> {
    /// The chain, or why it has ended.
    chain: Result<Chain<P>, ClientError>,
    last_id: u64,
    calls: BTreeMap<u64, Call>,
    subscriptions: BTreeMap<String, Subscription>,
}

impl<P: Platform> Router<P> {
    pub(crate) fn new(chain: Chain<P>) -> Self {
        Self {
            chain: Ok(chain),
            last_id: 0,
            calls: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
        }
    }

    pub(crate) fn chain(&self) -> Result<&Chain<P>, ClientError> {
        self.chain.as_ref().map_err(Clone::clone)
    }

    fn send(&mut self, method: &Method, params: &str) -> Result<u64, ClientError> {
        self.last_id += 1;
        self.chain()?.send(method.request(self.last_id, params))?;
        Ok(self.last_id)
    }

    pub(crate) fn call(
        &mut self,
        method: &Method,
        params: &str,
        call: Call,
    ) -> Result<(), ClientError> {
        let id = self.send(method, params)?;
        self.calls.insert(id, call);
        Ok(())
    }

    pub(crate) fn receive(&mut self, message: Message) {
        match message {
            Message::Response(id, outcome) => {
                // The answer to an unsubscribe has no call.
                let Some(call) = self.calls.remove(&id) else {
                    return;
                };
                // Here and not in the caller, since the next message may be its first notification.
                if let (Some(subscription), Ok(result)) = (call.subscription, &outcome)
                    && let Ok(id) = serde_json::from_str::<String>(result.get())
                {
                    self.subscriptions.insert(id.clone(), subscription);
                    self.unsubscribe_if_closed(&id);
                }
                let _ = call.reply.send(outcome.map_err(Error::User));
            }
            Message::Notification(notification) => {
                // Some are still on their way after an unsubscribe.
                if let Some(subscription) = self.subscriptions.get(&notification.subscription) {
                    subscription.queue.send(notification.result);
                    self.unsubscribe_if_closed(&notification.subscription);
                }
            }
        }
    }

    fn unsubscribe_if_closed(&mut self, id: &str) {
        if self.subscriptions[id].queue.is_closed()
            && let Some(subscription) = self.subscriptions.remove(id)
        {
            // A chain that has ended has no subscriptions.
            let _ = self.send(&subscription.unsubscribe, &json!([id]).to_string());
        }
    }

    /// For a subscriber that has gone, and may not have learnt its subscription's id.
    pub(crate) fn unsubscribe_closed(&mut self) {
        let closed = (self.subscriptions.iter()).filter(|(_, entry)| entry.queue.is_closed());
        for id in closed.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.unsubscribe_if_closed(&id);
        }
    }

    /// Removes the chain, and fails all that waits on it. The first reason stays.
    pub(crate) fn end(&mut self, reason: ClientError) {
        if self.chain.is_err() {
            return;
        }
        self.chain = Err(reason.clone());
        for call in mem::take(&mut self.calls).into_values() {
            let _ = call.reply.send(Err(reason.clone().into()));
        }
        for subscription in mem::take(&mut self.subscriptions).into_values() {
            subscription.queue.fail(reason.clone());
        }
    }
}
