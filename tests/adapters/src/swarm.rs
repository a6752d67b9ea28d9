//! One swarm with identify and ping, the same on every host.

use std::{io, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, Swarm, Transport, TransportError,
    core::{muxing::StreamMuxerBox, transport::Boxed},
    identify,
    identity::Keypair,
    ping,
    swarm::{self, DialError, SwarmEvent},
};
use platform_core::Platform;

use self::behaviour::{Behaviour, BehaviourEvent};

mod behaviour {
    use libp2p::{identify, ping, swarm::NetworkBehaviour};

    #[derive(NetworkBehaviour)]
    pub(super) struct Behaviour {
        pub(super) identify: identify::Behaviour,
        pub(super) ping: ping::Behaviour,
    }
}

/// Says of each address whom it met there, or that the host cannot dial it.
pub(crate) async fn run(
    platform: impl Platform,
    addresses: &[&str],
    say: impl Fn(&str),
) -> Result<()> {
    for address in addresses {
        let key = Keypair::generate_ed25519();
        let transport = adapter_libp2p::Transport::new(platform.clone(), &key)?;
        let agent = meet(platform.clone(), &key, transport.boxed(), address.parse()?).await?;
        say(&format!("{address} {}", agent.as_deref().unwrap_or("-")));
    }
    Ok(())
}

/// Identifies the peer and answers its identify, pings it three times, and hangs up. Gives its agent,
/// or `None` if the transport has no use for the address.
pub async fn meet(
    platform: impl Platform,
    key: &Keypair,
    transport: Boxed<(PeerId, StreamMuxerBox)>,
    address: Multiaddr,
) -> Result<Option<String>> {
    let often = ping::Config::new().with_interval(Duration::from_millis(20));
    let behaviour = Behaviour {
        identify: identify::Behaviour::new(identify::Config::new("test/1".into(), key.public())),
        ping: ping::Behaviour::new(often),
    };
    let config = swarm::Config::with_executor(adapter_libp2p::executor(platform))
        .with_idle_connection_timeout(Duration::from_secs(120));
    let mut swarm = Swarm::new(transport, behaviour, key.public().to_peer_id(), config);
    swarm.dial(address)?;

    let (mut peer, mut has_answered, mut pongs) = (None, false, 0);
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::Behaviour(BehaviourEvent::Identify(event)) => match event {
                identify::Event::Received { peer_id, info, .. } => {
                    peer = Some((peer_id, info.agent_version));
                }
                identify::Event::Sent { .. } => has_answered = true,
                identify::Event::Error { error, .. } => bail!("identify: {error}"),
                identify::Event::Pushed { .. } => {}
            },
            SwarmEvent::Behaviour(BehaviourEvent::Ping(event)) => {
                event.result?;
                pongs += 1;
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => match &error {
                DialError::Transport(errors) if is_unsupported(errors) => return Ok(None),
                _ => bail!("{error}"),
            },
            SwarmEvent::ConnectionClosed { cause, .. } => {
                // Even then there may be a cause, since kubo answers a goodbye with an RST.
                let has_hung_up = peer.is_some() && has_answered && pongs >= 3;
                ensure!(has_hung_up, "it ended early: {cause:?}");
                return Ok(peer.map(|(_, agent)| agent));
            }
            _ => {}
        }
        if let (Some((id, _)), true, 3..) = (&peer, has_answered, pongs) {
            let _ = swarm.disconnect_peer_id(*id);
        }
    }
}

fn is_unsupported(errors: &[(Multiaddr, TransportError<io::Error>)]) -> bool {
    match errors {
        [(_, TransportError::MultiaddrNotSupported(_))] => true,
        // From a platform that may have a proxy or a ban, inside the error of `boxed`.
        [(_, TransportError::Other(boxed))] => {
            let ours = boxed
                .get_ref()
                .and_then(|ours| ours.downcast_ref::<io::Error>());
            ours.is_some_and(|ours| ours.kind() == io::ErrorKind::Unsupported)
        }
        _ => false,
    }
}
