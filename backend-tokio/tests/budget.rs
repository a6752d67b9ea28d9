//! tokio makes its sockets and timers pending once a task has used up its budget.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use backend_tokio::{Tokio, TokioPlatform};
use platform_core::{DialOptions, prelude::*};
use platform_peer::{End, Listen, Peer, Transport, Until};
use tokio::task::coop;

fn use_up_budget(cx: &mut std::task::Context<'_>) {
    while pin!(coop::consume_budget()).poll(cx).is_ready() {}
}

#[tokio::test]
async fn a_time_out_fires_round_a_future_that_is_always_busy() {
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let busy = poll_fn(|cx| {
        use_up_budget(cx);
        Poll::<()>::Pending
    });
    let timed = platform.timeout(Duration::from_millis(10), busy);
    let watched = tokio::time::timeout(Duration::from_secs(30), timed).await;
    assert!(watched.expect("it never fired").is_err());
}

#[tokio::test]
async fn a_busy_task_that_drops_a_websocket_still_sends_its_close() {
    let peer = Peer::start().unwrap();
    let listen = Listen::new(Transport::Ws);
    let listener = peer.control().listen(listen).await.unwrap();
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let dial =
        platform.connect_stream(&listener.address().parse().unwrap(), DialOptions::default());
    let mut stream = Some(dial.await.unwrap());
    poll_fn(|cx| {
        use_up_budget(cx);
        stream.take().unwrap().close_send();
        Poll::Ready(())
    })
    .await;
    let seen = listener.stream(0).wait(Until::Ended).await.unwrap();
    assert_eq!(seen.end, Some(End::Close(Some(1000))));
}

#[test]
fn outside_a_runtime_there_is_an_error_and_no_panic() {
    let error = Tokio::current().unwrap_err();
    assert!(error.to_string().contains("not in a tokio runtime"));
}

/// The ways that the docs of `TokioPlatform` give, for far more round trips than a budget allows.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_task_can_block_on_a_stream_once_it_has_told_tokio() {
    let peer = Peer::start().unwrap();
    let address = peer.greeting().echo[&Transport::Tcp].parse().unwrap();
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let block = move || {
        futures::executor::block_on(async {
            let dial = platform.connect_stream(&address, DialOptions::default());
            let mut stream = dial.await.unwrap();
            for _ in 0..300 {
                stream.send(b"!").unwrap();
                assert_eq!(stream.fill(1).await, Ok(Some(&b"!"[..])));
                stream.consume(1).unwrap();
            }
        });
    };
    let task = tokio::spawn(async {
        tokio::task::block_in_place(block.clone());
        tokio::task::spawn_blocking(block).await
    });
    task.await.unwrap().unwrap();
}
