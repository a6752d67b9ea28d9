//! Carries messages between alloy and one socket, and knows which calls have no answer yet.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    mem,
    pin::pin,
    task::{Context, Poll, ready},
};

use alloy_json_rpc::{ErrorPayload, Id, PubSubItem, Response, ResponsePayload};
use alloy_primitives::{B256, keccak256};
use alloy_pubsub::ConnectionInterface;
use alloy_rpc_client::WeakClient;
use futures::{FutureExt, SinkExt, StreamExt, channel::mpsc, future::BoxFuture};
use platform_core::{Message, MessageIo, Stream};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{UNSUBSCRIBE_ID, frontend::CONNECTION_FAILED};
use crate::Error;

/// alloy's queue has no bound, so its task must get a turn while a node floods us.
const MESSAGES_PER_POLL: usize = 64;

/// A rate limit passes, but one subscription that a node never takes must not cost every connection.
const MAX_REFUSALS: u32 = 5;

#[derive(Deserialize)]
struct Request<'a> {
    id: Id,
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(PartialEq)]
enum Purpose {
    Call,
    /// alloy asks again for the subscription that it knows by this hash. Nobody awaits the answer.
    Renewal(B256),
}

/// A renewal's success, held back while alloy is asked whether the subscription is still wanted. If it has
/// been unsubscribed meanwhile, alloy-pubsub 2.5 would revive it, or panic if it has no receiver.
struct Renewed {
    response: Response,
    is_wanted: BoxFuture<'static, bool>,
}

pub(super) struct Relay {
    interface: ConnectionInterface,
    client: WeakClient,
    /// Sent in the order of their ids, since after a reconnection alloy gives them in a hash map's.
    unsent: BinaryHeap<Reverse<(Id, String)>>,
    /// Sent or not.
    unanswered: BTreeMap<Id, Purpose>,
    /// Calls whose callers have gone.
    abandoned: mpsc::UnboundedReceiver<Id>,
    /// Those of them that alloy has yet to hand over.
    unwanted: BTreeSet<Id>,
    renewed: Option<Renewed>,
    /// How many times in a row each subscription's renewal has been refused.
    refusals: BTreeMap<B256, u32>,
    /// The highest id that any connection has sent, and the same for those before this one. A renewal has
    /// the id of the call that first subscribed.
    highest_id: Option<Id>,
    highest_earlier_id: Option<Id>,
}

impl Relay {
    pub(super) fn new(
        interface: ConnectionInterface,
        abandoned: mpsc::UnboundedReceiver<Id>,
        client: WeakClient,
    ) -> Self {
        Self {
            interface,
            client,
            unsent: BinaryHeap::new(),
            unanswered: BTreeMap::new(),
            abandoned,
            unwanted: BTreeSet::new(),
            renewed: None,
            refusals: BTreeMap::new(),
            highest_id: None,
            highest_earlier_id: None,
        }
    }

    /// Moves to a new connection. alloy then repeats there the calls that are waiting.
    pub(super) fn switch_to(&mut self, interface: ConnectionInterface) {
        self.unsent.clear();
        self.unanswered.clear();
        self.highest_earlier_id.clone_from(&self.highest_id);
        mem::replace(&mut self.interface, interface).close_with_error();
    }

    /// Fails every call that has no answer, so that alloy does not send it again.
    pub(super) fn fail_calls(&mut self) {
        self.unsent.clear();
        for id in mem::take(&mut self.unanswered).into_keys() {
            self.fail(id);
        }
    }

    fn fail(&self, id: Id) {
        let payload = ResponsePayload::Failure(ErrorPayload {
            code: CONNECTION_FAILED,
            message: "the connection failed".into(),
            data: None,
        });
        self.pass_on(Response { id, payload }.into());
    }

    /// Queues alloy's requests. It is ready only when alloy has gone.
    pub(super) fn poll_requests(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(Some(id)) = self.abandoned.poll_next_unpin(cx) {
            self.forget(id);
        }
        loop {
            let next = ready!(pin!(self.interface.recv_from_frontend()).poll(cx));
            match next {
                Some(json) => self.queue(Box::<str>::from(json).into_string()),
                None => return Poll::Ready(()),
            }
        }
    }

    fn forget(&mut self, id: Id) {
        if self.unanswered.get(&id) == Some(&Purpose::Call) {
            self.unanswered.remove(&id);
            return self.fail(id);
        }
        self.unwanted.insert(id);
        // A lower id is that of a call whose answer was already on its way.
        while self
            .unwanted
            .first()
            .is_some_and(|id| Some(id) <= self.highest_id.as_ref())
        {
            self.unwanted.pop_first();
        }
    }

    fn queue(&mut self, json: String) {
        let (id, purpose) = match serde_json::from_str::<Request<'_>>(&json) {
            Ok(Request { id, method, params })
                if method.ends_with("_subscribe")
                    && Some(&id) <= self.highest_earlier_id.as_ref() =>
            {
                (
                    id,
                    Purpose::Renewal(keccak256(params.map_or("", RawValue::get))),
                )
            }
            request => (
                request.map_or(Id::None, |request| request.id),
                Purpose::Call,
            ),
        };
        if purpose == Purpose::Call && self.unwanted.remove(&id) {
            return self.fail(id);
        }
        // alloy repeats a renewal that the last connection did not answer, and also makes a new one.
        let is_new = self.unanswered.insert(id.clone(), purpose).is_none();
        if is_new || id == Id::Number(UNSUBSCRIBE_ID) {
            self.unsent.push(Reverse((id, json)));
        }
    }

    /// Relays both ways. It is ready when the connection has ended, with the cause.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        socket: &mut MessageIo<impl Stream>,
    ) -> Poll<Error> {
        if self.poll_requests(cx).is_ready() {
            return Poll::Ready(Error::Dropped);
        }
        // A socket that refuses a send is ending. Reading gives its last answers, and then the cause.
        while !self.unsent.is_empty()
            && let Poll::Ready(Ok(())) = socket.poll_ready_unpin(cx)
            && let Some(Reverse((id, json))) = self.unsent.pop()
        {
            if self.unanswered.contains_key(&id) || id == Id::Number(UNSUBSCRIBE_ID) {
                self.highest_id = self.highest_id.take().max(Some(id));
                let _ = socket.start_send_unpin(Message::Text(json));
            }
        }
        for _ in 0..MESSAGES_PER_POLL {
            if self.renewed.is_some() {
                ready!(self.poll_renewed(cx));
                break;
            }
            let outcome = match ready!(socket.poll_next_unpin(cx)) {
                Some(Ok(message)) => self.deliver(&message),
                Some(Err(error)) => Err(Error::Lost(error)),
                None => Err(Error::Closed),
            };
            if let Err(cause) = outcome {
                return Poll::Ready(cause);
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn poll_renewed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(mut renewed) = self.renewed.take() else {
            return Poll::Ready(());
        };
        match renewed.is_wanted.poll_unpin(cx) {
            Poll::Pending => {
                self.renewed = Some(renewed);
                return Poll::Pending;
            }
            Poll::Ready(true) => self.pass_on(renewed.response.into()),
            Poll::Ready(false) => {
                let Response { id, payload } = renewed.response;
                self.fail(id);
                let params = [payload.as_success()];
                let call = json!({"jsonrpc": "2.0", "id": UNSUBSCRIBE_ID, "method": "eth_unsubscribe", "params": params});
                self.queue(call.to_string());
            }
        }
        Poll::Ready(())
    }

    /// Fails at the refusals that alloy would ignore, leaving a call or a subscription to wait for ever.
    fn deliver(&mut self, message: &Message) -> Result<(), Error> {
        let item = match message {
            Message::Text(text) => serde_json::from_str(text),
            Message::Binary(bytes) => serde_json::from_slice(bytes),
        };
        let item = item.map_err(|_| Error::NotJsonRpc)?;
        if let PubSubItem::Response(response) = &item {
            if response.id == Id::None
                && let Some(error) = response.payload.as_error()
            {
                return Err(Error::Refused { code: error.code });
            }
            if let Some(Purpose::Renewal(subscription)) = self.unanswered.remove(&response.id) {
                return self.end_renewal(subscription, response.clone());
            }
        }
        self.pass_on(item);
        Ok(())
    }

    fn end_renewal(&mut self, subscription: B256, response: Response) -> Result<(), Error> {
        let client = self.client.upgrade().ok_or(Error::Dropped)?;
        let frontend = client.pubsub_frontend().ok_or(Error::Dropped)?;
        let refusals = self.refusals.remove(&subscription).unwrap_or(0) + 1;
        let Some(code) = response.payload.as_error().map(|error| error.code) else {
            let is_wanted = frontend
                .get_subscription(subscription)
                .map(|found| found.is_ok())
                .boxed();
            self.renewed = Some(Renewed {
                response,
                is_wanted,
            });
            return Ok(());
        };
        self.pass_on(response.into());
        if refusals < MAX_REFUSALS {
            self.refusals.insert(subscription, refusals);
            return Err(Error::RenewalRefused { code });
        }
        log::warn!("closing a subscription that the node keeps refusing, with the code {code}");
        frontend
            .unsubscribe(subscription)
            .map_err(|_| Error::Dropped)
    }

    /// If alloy has gone, the next `poll_requests` tells.
    fn pass_on(&self, item: PubSubItem) {
        let _ = self.interface.send_to_frontend(item);
    }
}
