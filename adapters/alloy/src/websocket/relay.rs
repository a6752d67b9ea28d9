//! Carries messages between alloy and one socket, and knows which calls have no answer yet.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    mem,
    pin::pin,
    task::{Context, Poll, ready},
};

use alloy_json_rpc::{ErrorPayload, Id, PubSubItem, Response, ResponsePayload};
use alloy_pubsub::ConnectionInterface;
use futures::{SinkExt, StreamExt};
use platform_core::{Message, MessageIo, Stream};
use serde::Deserialize;

use super::frontend::CONNECTION_FAILED;
use crate::Error;

/// alloy's queue has no bound, so its task must get a turn while a node floods us.
const MESSAGES_PER_POLL: usize = 64;

#[derive(Deserialize)]
struct RequestHead<'a> {
    id: Id,
    #[serde(borrow)]
    method: Cow<'a, str>,
}

#[derive(PartialEq)]
enum Purpose {
    Call,
    /// alloy asks again for a subscription of an earlier connection. Nobody awaits the answer.
    Renewal,
}

pub(super) struct Relay {
    interface: ConnectionInterface,
    /// Sent in the order of their ids, since after a reconnection alloy gives them in a hash map's.
    unsent: BinaryHeap<Reverse<(Id, String)>>,
    unanswered: BTreeMap<Id, Purpose>,
    /// The highest id that any connection has sent, and the same for those before this one. A renewal has
    /// the id of the call that first subscribed.
    highest_id: Option<Id>,
    highest_earlier_id: Option<Id>,
}

impl Relay {
    pub(super) fn new(interface: ConnectionInterface) -> Self {
        Self {
            interface,
            unsent: BinaryHeap::new(),
            unanswered: BTreeMap::new(),
            highest_id: None,
            highest_earlier_id: None,
        }
    }

    /// Moves to a new connection. alloy then repeats there the calls that are waiting.
    pub(super) fn switch_to(&mut self, interface: ConnectionInterface) {
        let old = mem::replace(self, Self::new(interface));
        self.highest_id.clone_from(&old.highest_id);
        self.highest_earlier_id = old.highest_id;
        old.interface.close_with_error();
    }

    /// Fails every call that has no answer, so that alloy does not send it again.
    pub(super) fn fail_calls(&mut self) {
        self.unsent.clear();
        for id in mem::take(&mut self.unanswered).into_keys() {
            let payload = ResponsePayload::Failure(ErrorPayload {
                code: CONNECTION_FAILED,
                message: "the connection failed".into(),
                data: None,
            });
            // If alloy has gone, so have its callers.
            let _ = (self.interface).send_to_frontend(Response { id, payload }.into());
        }
    }

    /// Queues alloy's requests. It is ready only when alloy has gone.
    pub(super) fn poll_requests(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            let Some(json) = ready!(pin!(self.interface.recv_from_frontend()).poll(cx)) else {
                return Poll::Ready(());
            };
            let json = Box::<str>::from(json).into_string();
            let head = serde_json::from_str::<RequestHead<'_>>(&json).ok();
            let is_subscribe =
                (head.as_ref()).is_some_and(|head| head.method.ends_with("_subscribe"));
            let id = head.map_or(Id::None, |head| head.id);
            let purpose = if is_subscribe && Some(&id) <= self.highest_earlier_id.as_ref() {
                Purpose::Renewal
            } else {
                Purpose::Call
            };
            self.unanswered.insert(id.clone(), purpose);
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
            self.highest_id = self.highest_id.take().max(Some(id));
            let _ = socket.start_send_unpin(Message::Text(json));
        }
        for _ in 0..MESSAGES_PER_POLL {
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

    fn deliver(&mut self, message: &Message) -> Result<(), Error> {
        let item = match message {
            Message::Text(text) => serde_json::from_str(text),
            Message::Binary(bytes) => serde_json::from_slice(bytes),
        };
        let item = item.map_err(|_| Error::NotJsonRpc)?;
        let mut outcome = Ok(());
        // alloy would ignore the refusal, and the subscription would be silent for ever.
        if let PubSubItem::Response(response) = &item
            && self.unanswered.remove(&response.id) == Some(Purpose::Renewal)
            && let Some(error) = response.payload.as_error()
        {
            outcome = Err(Error::RenewalRefused { code: error.code });
        }
        (self.interface.send_to_frontend(item)).map_err(|_| Error::Dropped)?;
        outcome
    }
}
