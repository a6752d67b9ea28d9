//! The libp2p node, with a gate in front of each listener.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Context, Result};
use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, Transport,
    core::{muxing::StreamMuxerBox, upgrade::Version},
    identity::Keypair,
    multiaddr::Protocol,
    noise, ping,
    swarm::{self, NetworkBehaviour, SwarmEvent},
    tcp, yamux,
};
use libp2p_websocket::tls;
use tokio::sync::broadcast;

use crate::{Command, behaviour, chain::Chain, gate};

const LISTENERS: [(&str, &str); 4] = [
    ("tcp", "/ip4/127.0.0.1/tcp/0"),
    ("ws", "/ip4/127.0.0.1/tcp/0/ws"),
    ("wss", "/ip4/127.0.0.1/tcp/0/tls/ws"),
    ("webrtc", "/ip4/127.0.0.1/udp/0/webrtc-direct"),
];

#[derive(NetworkBehaviour)]
struct Behaviours {
    chain: behaviour::Behaviour,
    ping: ping::Behaviour,
}

pub(crate) struct Node {
    /// Each transport's name, and the address of its gate.
    pub(crate) addresses: Vec<(&'static str, Multiaddr)>,
    /// The certificate of wss: self-signed, for `localhost`.
    pub(crate) certificate_pem: String,
    swarm: Swarm<Behaviours>,
    commands: broadcast::Receiver<Command>,
}

impl Node {
    pub(crate) async fn listen(
        chain: Arc<Chain>,
        ping: ping::Config,
        commands: &broadcast::Sender<Command>,
    ) -> Result<Self> {
        let tls = rcgen::generate_simple_self_signed(["localhost".into()])?;
        let mut swarm = swarm(chain, ping, &tls)?;
        let mut addresses = Vec::new();
        for (transport, address) in LISTENERS {
            swarm.listen_on(address.parse()?)?;
            let address = loop {
                if let SwarmEvent::NewListenAddr { address, .. } = swarm.select_next_some().await {
                    break address;
                }
            };
            let mut public = Multiaddr::empty();
            for part in &address {
                public.push(match part {
                    // smoldot dials wss by name only.
                    Protocol::Ip4(_) if transport == "wss" => Protocol::Dns4("localhost".into()),
                    Protocol::Tcp(port) => Protocol::Tcp(gate::tcp(port, commands.subscribe())?),
                    Protocol::Udp(port) => {
                        Protocol::Udp(gate::udp(port, commands.subscribe()).await?)
                    }
                    other => other,
                });
            }
            let public = public.with_p2p(*swarm.local_peer_id()).ok();
            addresses.push((transport, public.context("an address of another peer")?));
        }
        Ok(Self {
            addresses,
            certificate_pem: tls.cert.pem(),
            swarm,
            commands: commands.subscribe(),
        })
    }

    pub(crate) async fn run(mut self) -> Infallible {
        // A gate cannot reset WebRTC, which is encrypted throughout, so the node closes those.
        let mut webrtc = Vec::new();
        loop {
            tokio::select! {
                event = self.swarm.select_next_some() => match event {
                    SwarmEvent::ConnectionEstablished { connection_id, endpoint, .. } => {
                        let address = endpoint.get_remote_address();
                        if address.iter().any(|part| part == Protocol::WebRTCDirect) {
                            webrtc.push(connection_id);
                        }
                    }
                    SwarmEvent::ConnectionClosed { connection_id, .. } => {
                        webrtc.retain(|open| *open != connection_id);
                    }
                    SwarmEvent::IncomingConnectionError { error, .. } => {
                        eprintln!("dev-chain: a handshake failed: {error}");
                    }
                    _ => {}
                },
                Ok(command) = self.commands.recv() => {
                    if command == Command::Reset {
                        for connection in webrtc.drain(..) {
                            self.swarm.close_connection(connection);
                        }
                    }
                }
            }
        }
    }
}

fn swarm(
    chain: Arc<Chain>,
    ping: ping::Config,
    tls: &rcgen::CertifiedKey<rcgen::KeyPair>,
) -> Result<Swarm<Behaviours>> {
    let identity = Keypair::generate_ed25519();
    let tcp = || tcp::tokio::Transport::new(tcp::Config::default());
    let mut websocket = libp2p_websocket::Config::new(tcp());
    websocket.set_tls_config(tls::Config::new(
        tls::PrivateKey::new(tls.signing_key.serialize_der()),
        [tls::Certificate::new(tls.cert.der().to_vec())],
    )?);
    let streams = websocket
        .or_transport(tcp())
        .upgrade(Version::V1)
        .authenticate(noise::Config::new(&identity)?)
        .multiplex(yamux::Config::default())
        .boxed();
    let certificate = libp2p_webrtc::tokio::Certificate::generate(&mut rand::rng())?;
    let transport = libp2p_webrtc::tokio::Transport::new(identity.clone(), certificate)
        .map(|(peer, connection), _| (peer, StreamMuxerBox::new(connection)))
        .or_transport(streams)
        .map(|either, _| either.into_inner())
        .boxed();
    let behaviours = Behaviours {
        chain: behaviour::Behaviour::new(chain),
        ping: ping::Behaviour::new(ping),
    };
    Ok(Swarm::new(
        transport,
        behaviours,
        identity.public().to_peer_id(),
        swarm::Config::with_tokio_executor(),
    ))
}
