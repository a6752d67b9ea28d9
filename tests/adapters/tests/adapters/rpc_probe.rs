//! The keep-alive of a JSON-RPC client on a host that cannot ping.

use std::time::Duration;

use adapter_jsonrpsee::{Client, ClientBuilder, connect_with};
use backend_async_std::AsyncStdPlatform as Native;
use jsonrpsee::{core::client::ClientT, rpc_params};
use platform_core::{
    AddressKind, Clock, Dial, DialOptions, Entropy, Instant, Limits, Need, Needs, Network,
    Registry, Spawn, Transport,
};
use platform_peer::{Listen, Peer, Until};

use crate::{run, tokio_runtime};

const SILENCE: Duration = Duration::from_millis(20);

/// Like a browser, it has messages and no pings.
#[derive(Clone)]
struct Pingless(Native);

impl Network for Pingless {
    type Stream = <Native as Network>::Stream;
    type Connection = <Native as Network>::Connection;
    type ConnectStream = <Native as Network>::ConnectStream;
    type ConnectMultistream = <Native as Network>::ConnectMultistream;

    fn supports(&self, kind: AddressKind) -> bool {
        self.0.supports(kind)
    }

    fn honours(&self, _: Transport) -> Needs {
        [Need::Messages].into()
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn registry(&self) -> &Registry {
        self.0.registry()
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        self.0.dial_stream(dial)
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        self.0.dial_multistream(dial)
    }
}

impl Clock for Pingless {
    type Sleep = <Native as Clock>::Sleep;
    type Yield = <Native as Clock>::Yield;

    fn now(&self) -> Instant {
        self.0.now()
    }

    fn unix_time(&self) -> Duration {
        self.0.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        self.0.sleep_until(deadline)
    }

    fn yield_now(&self) -> Self::Yield {
        self.0.yield_now()
    }
}

impl Spawn for Pingless {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(name, task);
    }
}

impl Entropy for Pingless {
    fn fill_random(&self, buffer: &mut [u8]) {
        self.0.fill_random(buffer);
    }
}

async fn connect(platform: Native, url: &str, answer: Duration) -> Client {
    let (address, options) = DialOptions::from_url(url).unwrap();
    let options = options.with_keep_alive(SILENCE, answer).unwrap();
    let client = connect_with(
        Pingless(platform),
        &address,
        options,
        ClientBuilder::default(),
    );
    client.await.unwrap()
}

#[test]
fn a_server_that_does_not_answer_the_probe_is_given_up() {
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(platform_peer::Transport::Ws);
        let listener = peer.control().listen(listen).await.unwrap();
        let client = connect(platform, listener.address(), Duration::from_secs(2)).await;
        listener.stream(0).wait(Until::Received(1)).await.unwrap();
        let error = client.on_disconnect().await.to_string();
        assert!(error.contains("did not answer a probe"), "{error}");
    });
}

#[test]
fn the_answers_to_probes_do_not_reach_jsonrpsee() {
    let runtime = tokio_runtime();
    let started = runtime.block_on(adapter_checks::rpc_server::start());
    let (address, _server) = started.unwrap();
    run(async |platform| {
        let (url, answer) = (format!("ws://{address}"), Duration::from_secs(30));
        let client = connect(platform.clone(), &url, answer).await;
        for _ in 0..3 {
            platform.sleep(10 * SILENCE).await;
            let chain = client.request::<String, _>("system_chain", rpc_params![]);
            assert_eq!(chain.await.unwrap(), "Development");
        }
    });
}
