use std::time::Duration;

use adapter_jsonrpsee::{Client, ClientBuilder, connect, connect_with};
use jsonrpsee::{
    core::client::{ClientT, async_client::PingConfig},
    rpc_params,
};
use platform_core::{DialOptions, Limits};
use platform_peer::{End, Listen, Peer, Step, Transport, Until};
use serde_json::Value;
use subxt_rpcs::RpcClient;

use crate::{run, tokio_runtime};

#[test]
fn subxt_takes_the_client() {
    let runtime = tokio_runtime();
    let started = runtime.block_on(adapter_checks::rpc_server::start());
    let (address, _server) = started.unwrap();
    run(async |platform| {
        let client = connect(platform, &format!("ws://{address}")).await.unwrap();
        let subxt = RpcClient::new(client);
        let chain = subxt.request::<String>("system_chain", subxt_rpcs::rpc_params![]);
        assert_eq!(chain.await.unwrap(), "Development");

        let heads = subxt_rpcs::rpc_params!["newHeads"];
        let heads = subxt.subscribe::<Value>("eth_subscribe", heads, "eth_unsubscribe");
        let mut heads = heads.await.unwrap();
        let mined = subxt.request::<Value>("evm_mine", subxt_rpcs::rpc_params![]);
        mined.await.unwrap();
        assert_eq!(heads.next().await.unwrap().unwrap()["number"], "0x1");
    });
}

async fn failure(client: &Client) -> String {
    let reply = client.request::<Value, _>("method", rpc_params![]).await;
    reply.unwrap_err().to_string()
}

/// The errors of a call that meets `script`, and of a later one.
fn failures(script: Vec<Step>, request: DialOptions, builder: ClientBuilder) -> [String; 2] {
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Ws).script(script);
        let listener = peer.control().listen(listen).await.unwrap();
        let address = listener.address().parse().unwrap();
        let client = connect_with(platform, &address, request, builder);
        let client = client.await.unwrap();
        [failure(&client).await, failure(&client).await]
    })
}

#[test]
fn every_call_is_told_why_the_connection_ended() {
    let limits = Limits::default().with_websocket_message(1000).unwrap();
    let small = DialOptions::default().with_limits(limits);
    for (last, cause) in [
        (Step::Close(Some(1013)), "1013"),
        (Step::Finish, "the server closed the connection"),
        (Step::Cut, "connection lost"),
        (Step::Reset, "reset by the peer"),
        (Step::Say(vec![b' '; 1001]), "more than 1000 bytes"),
    ] {
        let script = vec![Step::AwaitReceived(1), last];
        for error in failures(script, small.clone(), ClientBuilder::default()) {
            assert!(error.contains(cause), "no `{cause}` in: {error}");
        }
    }
}

#[test]
fn jsonrpsees_own_pings_are_refused() {
    let builder = ClientBuilder::default().enable_ws_ping(PingConfig::new());
    for error in failures(vec![], DialOptions::default(), builder) {
        assert!(error.contains("with_keep_alive"), "{error}");
    }
}

#[test]
fn a_keep_alive_finds_a_silent_server() {
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Ws);
        let listener = peer.control().listen(listen).await.unwrap();
        let (address, short) = (listener.address().parse(), Duration::from_millis(200));
        let request = DialOptions::default()
            .with_keep_alive(short, short)
            .unwrap();
        let builder = ClientBuilder::default();
        let client = connect_with(platform, &address.unwrap(), request, builder).await;
        listener.stream(0).pause().await.unwrap();
        let error = failure(&client.unwrap()).await;
        assert!(error.contains("connection lost"), "{error}");
    });
}

#[test]
fn a_send_to_a_server_that_does_not_read_ends_with_the_client() {
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Ws);
        let listener = peer.control().listen(listen).await.unwrap();
        let client = connect(platform, listener.address()).await.unwrap();
        let (remote, note) = (listener.stream(0), rpc_params!["x".repeat(15 << 20)]);
        remote.pause().await.unwrap();
        client.notification("note", note).await.unwrap();
        remote.run([Step::Say(b"junk".into())]).await.unwrap();
        let error = failure(&client).await;
        assert!(error.contains("Unparseable"), "{error}");
    });
}

#[test]
fn a_dropped_client_delivers_what_it_has_begun_to_send() {
    const LENGTH: usize = 8 << 20;
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Ws).script([Step::AwaitEnd, Step::Finish]);
        let listener = peer.control().listen(listen).await.unwrap();
        let client = connect(platform, listener.address()).await.unwrap();
        let note = rpc_params!["x".repeat(LENGTH)];
        client.notification("note", note).await.unwrap();
        let remote = listener.stream(0);
        remote.wait(Until::Received(1)).await.unwrap();
        drop(client);
        let seen = remote.wait(Until::Ended).await.unwrap();
        assert_eq!(seen.end, Some(End::Close(Some(1000))));
        assert!(seen.received > LENGTH as u64, "{}", seen.received);
    });
}
