//! Asks a libp2p node who it is, over TCP, ws, wss, WebRTC-direct or WebTransport.
//!
//! ```sh
//! cargo run -p adapter-libp2p --example identify -- --allow-private /ip4/127.0.0.1/tcp/4001
//! ```
//!
//! Peers advertise addresses, so a swarm should refuse private ones. `--allow-private` is for a local node.

use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;
use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, Transport, identify,
    identity::Keypair,
    swarm::{self, SwarmEvent},
};
use platform_core::{Address, Policy};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (policy, address) = match &arguments[..] {
        [flag, address] if flag == "--allow-private" => (Policy::default(), address),
        [address] => (Policy::default().refuse_private(), address),
        _ => bail!("usage: identify [--allow-private] MULTIADDR"),
    };
    let address: Multiaddr = address.parse()?;
    // libp2p would not say what is wrong with it.
    if let Err(ban) = policy.check(&Address::try_from(&address)?) {
        bail!("{ban}: for a local node, pass --allow-private");
    }
    let platform = AsyncStdPlatform::builder().policy(policy).build();
    let key = Keypair::generate_ed25519();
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
