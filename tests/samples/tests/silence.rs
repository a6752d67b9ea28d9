//! No sample waits for ever on a server that is alive and never answers.

use std::{error::Error, time::Duration};

use backend_sim::{Listener, SimPlatform, run};
use platform_core::{Address, DialOptions, Elapsed, Transport, prelude::*};
use platform_http::{Client, ErrorKind};

/// A server that reads everything, and so answers pings. It counts as alive.
fn listen_in_silence(node: &SimPlatform, mut listener: Listener) -> Address {
    let (address, tasks) = (listener.address().clone(), node.clone());
    node.spawn("accept", async move {
        while let Ok(mut stream) = listener.accept().await {
            tasks.spawn("read", async move {
                while let Ok(Some(bytes)) = stream.fill(1).await {
                    let length = bytes.len();
                    stream.consume(length).unwrap();
                }
            });
        }
    });
    address
}

#[track_caller]
fn assert_timed_out<T>(outcome: Result<T, Box<dyn Error>>) {
    let error = outcome.err().expect("it succeeded");
    assert!(error.is::<Elapsed>(), "{error}");
}

#[test]
fn each_exchange_gives_up() {
    run(0, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        let ws = listen_in_silence(&node, node.listen(Transport::WebSocket, 8546)?);
        let dial = || wallet.connect_stream(&ws, DialOptions::default());
        assert_timed_out(samples::readme::ping(wallet.clone(), "ws://node:8546").await);
        assert_timed_out(samples::start::height(wallet.clone(), "ws://node:8546").await);
        assert_timed_out(samples::bytes::ask(&wallet, &mut dial().await?, b"hello").await);
        assert_timed_out(samples::split::echo(wallet.clone(), dial().await?, b"hello").await);

        listen_in_silence(&node, node.listen(Transport::Tcp, 80)?);
        assert_timed_out(samples::hyper::status(wallet.clone(), "http://node").await);
        let reply = samples::http::height(&Client::new(wallet), "http://node").await;
        assert_eq!(reply.unwrap_err().kind(), ErrorKind::Stalled);
        Ok(())
    })
    .unwrap();
}

#[test]
fn the_follower_redials_until_the_shutdown() {
    run(0, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        let ws = listen_in_silence(&node, node.listen(Transport::WebSocket, 8546)?);
        let mut follow = Box::pin(samples::follow::follow(wallet.clone(), &ws, drop));
        let hour = Duration::from_secs(3600);
        assert!(wallet.timeout(hour, &mut follow).await.is_err());
        let dials = wallet.counts().dials(Transport::WebSocket);
        assert!((10..=13).contains(&dials), "{dials}");

        wallet.shutdown(Duration::ZERO).await;
        let error = wallet.timeout(hour, follow).await?;
        assert!(error.to_string().contains("shut down"), "{error}");
        Ok(())
    })
    .unwrap();
}
