//! Asks a libp2p node who it is, over TCP, ws, wss, WebRTC-direct or WebTransport.
//!
//! ```sh
//! cargo run -p adapter-libp2p --example identify -- /ip4/127.0.0.1/tcp/4001
//! ```

use anyhow::{Context, Result, bail};
use backend_async_std::AsyncStdPlatform;
use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, Transport, identify,
    identity::Keypair,
    swarm::{self, SwarmEvent},
};
use platform_core::Address;

fn main() -> Result<()> {
    let address = std::env::args().nth(1);
    let address: Multiaddr = address.context("usage: identify MULTIADDR")?.parse()?;
    // libp2p would not say what is wrong with it.
    Address::try_from(&address)?;
    let (platform, key) = (AsyncStdPlatform::default(), Keypair::generate_ed25519());
    let mut swarm = Swarm::new(
        adapter_libp2p::Transport::new(platform.clone(), &key)?.boxed(),
        identify::Behaviour::new(identify::Config::new("ipfs/0.1.0".into(), key.public())),
        key.public().to_peer_id(),
        swarm::Config::with_executor(adapter_libp2p::executor(platform)),
    );
    swarm.dial(address)?;
    loop {
        match futures::executor::block_on(swarm.select_next_some()) {
            SwarmEvent::Behaviour(identify::Event::Received { peer_id, info, .. }) => {
                println!("{peer_id}\n{}", info.agent_version);
                info.protocols.iter().for_each(|name| println!("{name}"));
                return Ok(());
            }
            SwarmEvent::Behaviour(identify::Event::Error { error, .. }) => bail!(error),
            SwarmEvent::OutgoingConnectionError { error, .. } => bail!(error),
            SwarmEvent::ConnectionClosed { cause, .. } => bail!("the connection ended: {cause:?}"),
            _ => {}
        }
    }
}
