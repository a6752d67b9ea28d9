//! Libraries that need tokio, in the simulator and through partitions.

use std::{convert::Infallible, error::Error, time::Duration};

use adapter_hyper::Io;
use backend_sim::{Failure, FailureKind, Fault, Sim, SimPlatform, SimStream, run, search};
use futures::future::try_join_all;
use http_body_util::BodyExt;
use hyper::{Request, Response, body::Incoming, client, server, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use jsonrpsee::{
    core::client::{ClientT, SubscriptionClientT},
    rpc_params,
};
use platform_core::{DialOptions, Messages, Transport, prelude::*};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Each seed passes, and gives the same trace twice.
fn check(test: impl AsyncFn(Sim) -> Outcome) {
    for seed in 0..10 {
        assert_eq!(run(seed, &test).unwrap(), run(seed, &test).unwrap());
    }
}

/// Doubles a number, and counts the seconds for a subscriber.
async fn serve_rpc(node: SimPlatform, mut socket: Messages<SimStream>) -> Outcome {
    let mut count = None;
    loop {
        let reply = match node.timeout(SECOND, socket.receive()).await {
            Ok(message) => {
                let message = message?.ok_or("the client has left")?;
                let request: Value = serde_json::from_slice(message.as_bytes())?;
                let result = match request["params"][0].as_u64() {
                    Some(number) => 2 * number,
                    None => *count.insert(0),
                };
                json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
            }
            Err(_) => {
                let Some(count) = &mut count else { continue };
                *count += 1;
                let params = json!({"subscription": 0, "result": count});
                json!({"jsonrpc": "2.0", "method": "count", "params": params})
            }
        };
        socket.send(reply.to_string()).await?;
    }
}

fn rpc_hosts(sim: &Sim) -> Outcome<(SimPlatform, Fault)> {
    let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
    node.boot("listen", async |node| {
        let mut listener = node.listen(Transport::SecureWebSocket, 443).unwrap();
        while let Ok(socket) = listener.accept_messages().await {
            let serving = serve_rpc(node.clone(), socket);
            node.spawn("serve", async { drop(serving.await) });
        }
    });
    let partition = Fault::partition([&wallet], [&node]);
    Ok((wallet, partition))
}

#[test]
fn a_request_outlasts_a_partition() -> Result<(), Failure> {
    search(0..10, async |sim| {
        let (wallet, partition) = rpc_hosts(&sim)?;
        let test = async {
            let client = adapter_jsonrpsee::connect(wallet.clone(), "wss://node").await?;
            sim.schedule(&partition, Duration::ZERO, 20 * SECOND);
            let asking = client.request::<u64, _>("double", rpc_params![21]);
            assert_eq!(tokio::time::timeout(MINUTE, asking).await??, 42);
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}

#[test]
fn jsonrpsee_outlasts_short_partitions_and_reports_a_long_one() {
    check(async |sim| {
        let (wallet, partition) = rpc_hosts(&sim)?;
        let test = async {
            let client = adapter_jsonrpsee::connect(wallet.clone(), "wss://node").await?;
            let subscribing = client.subscribe::<u64, _>("subscribe", rpc_params![], "unsubscribe");
            let mut counts = subscribing.await?;
            sim.scatter(std::slice::from_ref(&partition), 3, MINUTE, 8 * SECOND);
            let double = |number: u64| client.request::<u64, _>("double", rpc_params![number]);
            for count in 1..=60 {
                assert_eq!(counts.next().await.transpose()?, Some(count));
                let doubles = try_join_all([double(count), double(100)]).await?;
                assert_eq!(doubles, [2 * count, 200]);
            }

            let began = sim.now();
            sim.inject(&partition);
            assert!(timeout(5 * SECOND, double(1)).await.is_err());
            let error = double(1).await.unwrap_err().to_string();
            assert!(error.contains("connection lost"), "{error}");
            assert!(sim.now() - began < 2 * MINUTE);
            Ok(())
        };
        wallet.run_tokio(test).await?
    });
}

#[test]
fn jsonrpsee_on_its_own_thread_is_named_and_offers_no_seed() {
    let failure = search(0..1, async |sim| {
        let (wallet, _) = rpc_hosts(&sim)?;
        let client = adapter_jsonrpsee::connect(wallet, "wss://node").await?;
        // However busy the machine is, that thread gets its turn: it is what ends the run.
        for _ in 0..60_000 {
            std::thread::sleep(Duration::from_millis(1));
            sim.yield_now().await;
        }
        drop(client);
        Ok(())
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Unrepeatable);
    let text = failure.to_string();
    assert!(
        text.contains("another thread") && text.contains("run_tokio"),
        "{text}"
    );
    assert!(!text.contains("SIM_SEED"), "{text}");
}

async fn echo_slowly(request: Request<Incoming>) -> Result<Response<Incoming>, Infallible> {
    sleep(SECOND).await;
    Ok(Response::new(request.into_body()))
}

async fn serve_http2(node: SimPlatform) {
    let listener = node.listen(Transport::Tls, 443).unwrap();
    let mut listener = listener.with_alpn(&[b"h2"]);
    while let Ok(stream) = listener.accept().await {
        let mut builder = server::conn::http2::Builder::new(TokioExecutor::new());
        // That header has the real time, which no seed decides.
        builder.auto_date_header(false);
        let io = Io::<SimPlatform>::new(stream);
        tokio::spawn(builder.serve_connection(io, service_fn(echo_slowly)));
    }
}

#[test]
fn http2_outlasts_short_partitions_and_its_pings_find_a_long_one() {
    check(async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        node.boot("listen", async |node| {
            node.run_tokio(serve_http2(node.clone())).await.unwrap();
        });
        let partition = Fault::partition([&wallet], [&node]);
        let test = async {
            let address = node.address(Transport::Tls, 443)?;
            let options = DialOptions::default().with_alpn(b"h2")?;
            let io = Io::<SimPlatform>::new(wallet.connect_stream(&address, options).await?);
            let (sender, connection) = client::conn::http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .keep_alive_interval(5 * SECOND)
                .keep_alive_timeout(10 * SECOND)
                .handshake(io)
                .await?;
            tokio::spawn(connection);
            let echo = async |length: usize| -> Outcome {
                let request = Request::post("https://node/").body("x".repeat(length))?;
                let response = sender.clone().send_request(request).await?;
                assert_eq!(response.collect().await?.to_bytes().len(), length);
                Ok(())
            };
            sim.scatter(std::slice::from_ref(&partition), 2, 4 * SECOND, 3 * SECOND);
            for _ in 0..4 {
                try_join_all([10, 1000, 100_000].map(&echo)).await?;
            }

            let began = sim.now();
            sim.inject(&partition);
            assert!(echo(10).await.is_err());
            // The platform's own keep-alive would take a minute.
            assert!((10..=15).contains(&(sim.now() - began).as_secs()));
            Ok(())
        };
        wallet.run_tokio(test).await?
    });
}
