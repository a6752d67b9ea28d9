//! The bounded queue between the router and one subscriber.
//!
//! smoldot has one queue for all of a chain's messages, so to wait for a slow subscriber would hold
//! up every other, and every call. Its subscription is ended instead.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use futures::{StreamExt, channel::mpsc};
use serde_json::value::RawValue;

use crate::ClientError;

type Item = Result<Box<RawValue>, ClientError>;

pub(crate) fn queue(limit: usize) -> (Sender, Receiver) {
    let (sender, receiver) = mpsc::unbounded();
    let unread = Arc::new(AtomicUsize::new(0));
    let sender = Sender {
        items: sender,
        unread: unread.clone(),
        limit,
    };
    let items = receiver;
    (sender, Receiver { items, unread })
}

pub(crate) struct Sender {
    items: mpsc::UnboundedSender<Item>,
    /// In bytes.
    unread: Arc<AtomicUsize>,
    limit: usize,
}

impl Sender {
    /// The notification that passes the limit is still taken, so that one of any size can arrive.
    pub(crate) fn send(&self, notification: Box<RawValue>) {
        if self.unread.fetch_add(notification.get().len(), Relaxed) > self.limit {
            self.fail(ClientError::Overflow { limit: self.limit });
        } else {
            let _ = self.items.unbounded_send(Ok(notification));
        }
    }

    /// The subscriber gets what is queued, then `error`, and then the end.
    pub(crate) fn fail(&self, error: ClientError) {
        let _ = self.items.unbounded_send(Err(error));
        self.items.close_channel();
    }

    /// Whether it has failed, or the subscriber has gone.
    pub(crate) fn is_closed(&self) -> bool {
        self.items.is_closed()
    }
}

pub(crate) struct Receiver {
    items: mpsc::UnboundedReceiver<Item>,
    unread: Arc<AtomicUsize>,
}

impl Receiver {
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Item>> {
        let item = ready!(self.items.poll_next_unpin(cx));
        if let Some(Ok(notification)) = &item {
            self.unread.fetch_sub(notification.get().len(), Relaxed);
        }
        Poll::Ready(item)
    }

    pub(crate) fn close(&mut self) {
        self.items.close();
    }
}
