//! What the conformance suite cannot see: runs, links, faults, and the listening side.

mod faults;
mod keep_alive;
mod links;
mod peers;
mod phones;
mod proxies;
mod replays;
mod runs;
mod shutdown;
mod wakers;
mod websocket;
mod webtransport;

use std::{error::Error, time::Duration};

use backend_sim::{Sim, SimPlatform, SimStream};
use platform_core::{Address, ConnectErrorKind, DialOptions, Transport, prelude::*};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Runs a test with several seeds.
fn check(test: impl AsyncFnMut(Sim) -> Outcome) {
    backend_sim::search(0..8, test).unwrap();
}

fn two_hosts(sim: &Sim) -> Outcome<(SimPlatform, SimPlatform)> {
    Ok((sim.host("client")?, sim.host("node")?))
}

/// The dialler's end and the listener's.
async fn connect(
    client: &SimPlatform,
    node: &SimPlatform,
    transport: Transport,
) -> Outcome<(SimStream, SimStream)> {
    connect_with(client, node, transport, DialOptions::default()).await
}

async fn connect_with(
    client: &SimPlatform,
    node: &SimPlatform,
    transport: Transport,
    options: DialOptions,
) -> Outcome<(SimStream, SimStream)> {
    let mut listener = node.listen(transport, 1)?;
    let dial = client.connect_stream(listener.address(), options);
    let (dialled, accepted) = futures::future::join(dial, listener.accept()).await;
    Ok((dialled?, accepted?))
}

async fn dial_error(client: &SimPlatform, address: &Address) -> Option<ConnectErrorKind> {
    let dialled = client.connect_stream(address, DialOptions::default()).await;
    dialled.err().map(|error| error.kind())
}

async fn pass(from: &mut SimStream, to: &mut SimStream, bytes: &[u8]) -> Outcome {
    from.send(bytes)?;
    from.flush().await?;
    assert_eq!(to.fill(bytes.len()).await?, Some(bytes));
    Ok(to.consume(bytes.len())?)
}
