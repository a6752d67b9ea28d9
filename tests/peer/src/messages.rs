//! Orders as text messages, for a peer in another process.
//!
//! A request is the JSON of `[id, request]` and its answer that of `[id, answer]`. Answers come in
//! any order.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::channel::oneshot;

use crate::{Control, ControlError, protocol::Answer};

#[derive(Debug, Default)]
struct Calls {
    next_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Answer>>,
    closed: bool,
}

/// Takes the messages that come back from the peer's control WebSocket.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<Mutex<Calls>>);

impl Inbox {
    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands over one message, which wakes the order that it answers.
    pub fn deliver(&self, message: &[u8]) -> Result<(), ControlError> {
        let (id, answer): (u64, Answer) = serde_json::from_slice(message)
            .map_err(|error| ControlError(format!("malformed answer: {error}")))?;
        let caller = self.calls().waiting.remove(&id);
        let caller = caller.ok_or_else(|| ControlError(format!("no order has the id {id}")))?;
        // The caller may have stopped waiting.
        let _ = caller.send(answer);
        Ok(())
    }

    /// Fails all orders, waiting and to come. Call it when the WebSocket closes.
    pub fn close(&self) {
        let mut calls = self.calls();
        calls.closed = true;
        let waiting = std::mem::take(&mut calls.waiting);
        drop(calls);
        drop(waiting);
    }
}

impl Control {
    /// Reaches a peer through a WebSocket that the caller has opened to
    /// [`Greeting::control`](crate::Greeting::control), by other means than the backend under test.
    ///
    /// `send` sends one message. Every message that arrives goes to the [`Inbox`].
    pub fn over_messages(send: impl Fn(&str) + Send + Sync + 'static) -> (Self, Inbox) {
        let inbox = Inbox::default();
        let shared = inbox.clone();
        let control = Self::new(move |request, caller| {
            let mut calls = shared.calls();
            if calls.closed {
                return;
            }
            let id = calls.next_id;
            calls.next_id += 1;
            calls.waiting.insert(id, caller);
            drop(calls);
            send(&serde_json::to_string(&(id, request)).expect("requests are plain data"));
        });
        (control, inbox)
    }
}
