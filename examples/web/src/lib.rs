//! The module behind the example page: one stream, the page's orders, and a view of its state.

#![forbid(unsafe_code)]

use std::{
    cell::RefCell,
    collections::VecDeque,
    error::Error,
    task::{Poll, ready},
    time::Duration,
};

use backend_wasm::{WasmPlatform, WasmStream};
use futures::{Stream, StreamExt, channel::mpsc, stream};
use platform_core::{DialOptions, prelude::*};

backend_wasm::import! {
    from "page";
    fn show_states(send: &str, receive: &str, reset: &str);
    fn show_credit(credit: u32, capacity: u32, waiting: u32);
}

enum Order {
    Send(Vec<u8>),
    HalfClose,
    Close,
    Reset,
}

thread_local! {
    /// Leads to the latest stream.
    static ORDERS: RefCell<Option<mpsc::UnboundedSender<Order>>> = const { RefCell::new(None) };
}

fn order(order: Order) -> Result<(), &'static str> {
    ORDERS
        .with_borrow(|orders| orders.as_ref()?.unbounded_send(order).ok())
        .ok_or("not connected")
}

backend_wasm::export! {
    /// Connects, and gives what arrives. When the page cancels, the stream is dropped.
    async fn connect(address: String) -> Result<impl Stream<Item = Vec<u8>>, Box<dyn Error>> {
        let connect = WasmPlatform::new().connect_stream(&address.parse()?, DialOptions::default());
        let stream = connect.await?;
        let (sender, orders) = mpsc::unbounded();
        ORDERS.set(Some(sender));
        Ok(serve(stream, orders))
    }

    /// How long a connection to `address` takes to open, in microseconds.
    async fn time_dial(address: String) -> Result<u128, Box<dyn Error>> {
        let platform = WasmPlatform::new();
        let start = platform.now().since_origin();
        let mut stream = platform.connect_stream(&address.parse()?, DialOptions::default()).await?;
        let elapsed = platform.now().since_origin() - start;
        platform.timeout(Duration::from_secs(5), stream.close()).await??;
        Ok(elapsed.as_micros())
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

/// Obeys the page's orders and gives the stream's input, until the stream has ended.
fn serve(
    mut stream: WasmStream,
    mut orders: mpsc::UnboundedReceiver<Order>,
) -> impl Stream<Item = Vec<u8>> {
    // What the page wants sent, and the stream has had no room for.
    let mut waiting = VecDeque::new();
    // A close, which must come after those bytes.
    let mut ending: Option<fn(&mut WasmStream)> = None;
    stream::poll_fn(move |cx| {
        loop {
            while let Poll::Ready(order) = orders.poll_next_unpin(cx) {
                match order {
                    Some(Order::Send(bytes)) => waiting.extend(bytes),
                    Some(Order::HalfClose) => ending = Some(WasmStream::close_send),
                    Some(Order::Close) => ending = Some(WasmStream::begin_close),
                    Some(Order::Reset) => stream.reset(),
                    None => return Poll::Ready(None),
                }
            }

            let (front, _) = waiting.as_slices();
            let now = front.len().min(stream.writable_bytes());
            stream.send(&front[..now]).expect("it has this much room");
            waiting.drain(..now);
            if let Some(end) = ending.take_if(|_| waiting.is_empty()) {
                end(&mut stream);
            }

            let unread = stream.read_buffer().bytes().to_vec();
            stream
                .consume(unread.len())
                .expect("these bytes are unread");

            show(&stream, waiting.len());
            if !unread.is_empty() {
                return Poll::Ready(Some(unread));
            }
            if ready!(stream.poll_update(cx)).is_err() {
                return Poll::Ready(None);
            }
        }
    })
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
