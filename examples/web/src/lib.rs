//! The module behind the example page: one stream, the page's orders, and a view of its state.

#![forbid(unsafe_code)]

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::poll_fn,
    task::{Poll, ready},
};

use backend_wasm::{WasmPlatform, WasmStream, spawn_local};
use futures::{StreamExt, channel::mpsc};
use platform_core::{Address, AddressError, DialOptions, prelude::*};

backend_wasm::import! {
    from "page";
    fn show_failure(message: &str);
    fn show_states(send: &str, receive: &str, reset: &str);
    fn show_credit(credit: u32, capacity: u32, waiting: u32);
    fn show_received(bytes: &[u8]);
}

enum Order {
    Send(Vec<u8>),
    HalfClose,
    Close,
    Reset,
}

thread_local! {
    /// Replacing it ends the task of the previous stream.
    static ORDERS: RefCell<Option<mpsc::UnboundedSender<Order>>> = const { RefCell::new(None) };
}

fn order(order: Order) -> Result<(), &'static str> {
    ORDERS
        .with_borrow(|orders| orders.as_ref()?.unbounded_send(order).ok())
        .ok_or("not connected")
}

backend_wasm::export! {
    fn connect(address: String) -> Result<(), AddressError> {
        let address: Address = address.parse()?;
        let (sender, orders) = mpsc::unbounded();
        ORDERS.set(Some(sender));
        spawn_local(async move {
            match WasmPlatform::new().connect_stream(&address, DialOptions::default()).await {
                Ok(stream) => serve(stream, orders).await,
                Err(error) => show_failure(&error.to_string()),
            }
        });
        Ok(())
    }

    fn send(bytes: Vec<u8>) -> Result<(), &'static str> {
        order(Order::Send(bytes))
    }

    fn half_close() -> Result<(), &'static str> {
        order(Order::HalfClose)
    }

    fn close() -> Result<(), &'static str> {
        order(Order::Close)
    }

    fn reset() -> Result<(), &'static str> {
        order(Order::Reset)
    }
}

/// Runs until the stream has ended, or the page has connected again.
async fn serve(mut stream: WasmStream, mut orders: mpsc::UnboundedReceiver<Order>) {
    // What the page wants sent, and the stream has had no room for.
    let mut waiting = VecDeque::new();
    // A close, which must come after those bytes.
    let mut ending: Option<fn(&mut WasmStream)> = None;
    poll_fn(|cx| {
        loop {
            while let Poll::Ready(order) = orders.poll_next_unpin(cx) {
                match order {
                    Some(Order::Send(bytes)) => waiting.extend(bytes),
                    Some(Order::HalfClose) => ending = Some(WasmStream::close_send),
                    Some(Order::Close) => ending = Some(WasmStream::begin_close),
                    Some(Order::Reset) => stream.reset(),
                    None => return Poll::Ready(()),
                }
            }

            let (front, _) = waiting.as_slices();
            let now = front.len().min(stream.writable_bytes());
            stream.send(&front[..now]).expect("it has this much room");
            waiting.drain(..now);
            if let Some(end) = ending.take_if(|_| waiting.is_empty()) {
                end(&mut stream);
            }

            let unread = stream.read_buffer().bytes();
            show_received(unread);
            stream
                .consume(unread.len())
                .expect("these bytes are unread");

            show(&stream, waiting.len());
            if ready!(stream.poll_update(cx)).is_err() {
                return Poll::Ready(());
            }
        }
    })
    .await;
}

fn show(stream: &WasmStream, waiting: usize) {
    let status = stream.status();
    let reset = status.reset.map(ToString::to_string).unwrap_or_default();
    show_states(
        &format!("{:?}", status.send),
        &format!("{:?}", status.receive),
        &reset,
    );
    show_credit(
        stream.writable_bytes() as u32,
        status.send_capacity as u32,
        waiting as u32,
    );
}
