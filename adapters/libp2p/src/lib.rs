//! A [rust-libp2p](https://docs.rs/libp2p) transport on a platform: TCP, ws, wss, WebRTC-direct and
//! WebTransport, whichever the host has. It only dials.
//!
//! ```
//! use libp2p::{Swarm, Transport as _, identity::Keypair, swarm};
//! use platform_core::Platform;
//!
//! fn swarm<B: swarm::NetworkBehaviour>(platform: impl Platform, behaviour: B) -> std::io::Result<Swarm<B>> {
//!     let key = Keypair::generate_ed25519();
//!     let transport = adapter_libp2p::Transport::new(platform.clone(), &key)?;
//!     let config = swarm::Config::with_executor(adapter_libp2p::executor(platform));
//!     Ok(Swarm::new(transport.boxed(), behaviour, key.public().to_peer_id(), config))
//! }
//! ```
//!
//! libp2p keeps timers and randomness of its own. So in wasm it needs wasm-bindgen, and it does not
//! run on the simulator.

mod handshake;
mod muxer;

use std::{
    fmt, io,
    pin::Pin,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use libp2p_core::{
    Multiaddr,
    muxing::StreamMuxerBox,
    transport::{DialOpts, ListenerId, TransportError, TransportEvent},
};
use libp2p_identity::{Keypair, PeerId};
use platform_core::{Address, ClockExt, Platform, Spawn};

type Dial = BoxFuture<'static, io::Result<(PeerId, StreamMuxerBox)>>;

/// Runs a swarm's tasks on `platform`. Pass it to `swarm::Config::with_executor`.
pub fn executor(platform: impl Spawn + Send) -> impl Fn(BoxFuture<'static, ()>) + Send {
    move |task| platform.spawn("libp2p", task)
}

/// Gives connections that are authenticated with Noise, and multiplexed: with Yamux, unless the
/// transport has substreams of its own.
///
/// The platform's policy, limits, roots and proxy apply, and its connect time-out covers the
/// handshakes too. An address that it cannot dial is `MultiaddrNotSupported`, so `or_transport` passes
/// that on.
#[derive(Clone)]
pub struct Transport<P> {
    platform: P,
    noise: libp2p_noise::Config,
}

// The platform is never pinned, and `boxed` asks for this.
impl<P> Unpin for Transport<P> {}

impl<P: Platform> Transport<P> {
    /// Dials on `platform`, as the peer with this `identity`. It fails if that key cannot sign.
    pub fn new(platform: P, identity: &Keypair) -> io::Result<Self> {
        let noise = libp2p_noise::Config::new(identity).map_err(io::Error::other)?;
        Ok(Self { platform, noise })
    }

    fn can_dial(&self, address: &Address) -> bool {
        // To libp2p, a bare `/tls` is its own handshake, and not TLS under Noise.
        address.transport() != platform_core::Transport::Tls
            && self.platform.supports(address.kind())
    }
}

impl<P: Platform> libp2p_core::Transport for Transport<P> {
    type Output = (PeerId, StreamMuxerBox);
    type Error = io::Error;
    type ListenerUpgrade = Dial;
    type Dial = Dial;

    fn dial(
        &mut self,
        multiaddr: Multiaddr,
        options: DialOpts,
    ) -> Result<Dial, TransportError<io::Error>> {
        let address = match Address::try_from(&multiaddr) {
            // Hole punching dials in the role of a listener.
            Ok(address) if options.role.is_dialer() && self.can_dial(&address) => address,
            _ => return Err(TransportError::MultiaddrNotSupported(multiaddr)),
        };
        let Self { platform, noise } = self.clone();
        Ok(Box::pin(async move {
            let limit = platform.limits().connect_timeout();
            let dial = platform.timeout(limit, handshake::dial(&platform, &address, noise));
            dial.await.unwrap_or_else(|_| {
                let cause = format!("timed out: no libp2p connection within {limit:?}");
                Err(io::Error::new(io::ErrorKind::TimedOut, cause))
            })
        }))
    }

    fn listen_on(
        &mut self,
        _: ListenerId,
        multiaddr: Multiaddr,
    ) -> Result<(), TransportError<io::Error>> {
        Err(TransportError::MultiaddrNotSupported(multiaddr))
    }

    fn remove_listener(&mut self, _: ListenerId) -> bool {
        false
    }

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<TransportEvent<Dial, io::Error>> {
        Poll::Pending
    }
}

impl<P> fmt::Debug for Transport<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}
