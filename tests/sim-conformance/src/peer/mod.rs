//! The reference peer, on the simulated network.
//!
//! What it does with a stream, and how it reads and writes frames, is the real peer's own code. Only
//! its sockets and its timer are different.

mod channels;
mod listeners;
mod tcp;
mod webtransport;

use std::rc::Rc;

use backend_sim::{Link, Sim, SimPlatform};
use futures::{StreamExt, channel::mpsc};
use platform_peer::{Control, engine::Request};

use self::listeners::Listeners;
use crate::local::Tasks;

/// Starts a peer on `host`, whose link to itself is `link`.
pub(crate) fn start(sim: &Sim, host: SimPlatform, link: Link, tasks: &Tasks) -> Control {
    let (sender, mut orders) = mpsc::unbounded::<String>();
    let (control, inbox) = Control::over_messages(move |order| {
        // It fails only once the case is over.
        let _ = sender.unbounded_send(order.into());
    });
    let listeners = Rc::new(Listeners::new(sim, host, link, tasks));
    let spawner = tasks.clone();
    tasks.spawn(async move {
        while let Some(order) = orders.next().await {
            let (id, request): (u64, Request) = serde_json::from_str(&order).expect("an order");
            let (listeners, inbox) = (listeners.clone(), inbox.clone());
            spawner.spawn(async move {
                let answer = serde_json::to_vec(&(id, listeners.answer(request).await));
                inbox
                    .deliver(&answer.expect("plain data"))
                    .expect("an answer");
            });
        }
    });
    control
}
