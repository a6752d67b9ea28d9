//! A [rust-libp2p](https://docs.rs/libp2p) transport on a platform: TCP, ws, wss, WebRTC-direct and
//! WebTransport, whichever the host has. It only dials.
//!
//! Give a swarm the [`Transport`], which includes Noise and Yamux, and the [`executor`].
//! [`Transport::with_dnsaddr`] is for `/dnsaddr` addresses.
//!
//! ```
//! use backend_async_std::AsyncStdPlatform;
//! use libp2p::{Swarm, Transport as _, identity::Keypair, swarm};
//! use platform_core::Policy;
//!
//! fn swarm<B: swarm::NetworkBehaviour>(behaviour: B) -> std::io::Result<Swarm<B>> {
//!     // Peers advertise addresses, and could name our own network. Leave this out to reach a local node.
//!     let platform = AsyncStdPlatform::builder().policy(Policy::default().refuse_private()).build();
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
mod screen;

use std::{
    fmt, io,
    pin::Pin,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use libp2p_core::{
    Multiaddr, Transport as _,
    muxing::StreamMuxerBox,
    transport::{Boxed, DialOpts, ListenerId, TransportError, TransportEvent},
};
use libp2p_identity::{Keypair, PeerId};
use platform_core::{ClockExt, Platform, Spawn};

type Dial = BoxFuture<'static, io::Result<(PeerId, StreamMuxerBox)>>;

/// Runs a swarm's tasks on `platform`. Pass it to `swarm::Config::with_executor`.
pub fn executor(platform: impl Spawn + Send) -> impl Fn(BoxFuture<'static, ()>) + Send {
    move |task| platform.spawn("libp2p", task)
}

/// Gives connections that are authenticated with Noise, and multiplexed: with Yamux, unless the
/// transport has substreams of its own.
///
/// The platform's policy, limits, roots and proxy apply, and its connect time-out covers the
/// handshakes too.
///
/// On a platform with no proxy and no ban, an address that it cannot dial is `MultiaddrNotSupported`, which
/// `or_transport` passes on. On any other it is a fatal error, since the next transport would go round them.
#[derive(Clone)]
pub struct Transport<P> {
    platform: P,
    noise: libp2p_noise::Config,
    has_resolver: bool,
}

// The platform is never pinned, and `boxed` asks for this.
impl<P> Unpin for Transport<P> {}

impl<P: Platform> Transport<P> {
    /// Dials on `platform`, as the peer with this `identity`. It fails if that key cannot sign.
    pub fn new(platform: P, identity: &Keypair) -> io::Result<Self> {
        let noise = libp2p_noise::Config::new(identity).map_err(io::Error::other)?;
        Ok(Self {
            platform,
            noise,
            has_resolver: false,
        })
    }

    /// Also dials `/dnsaddr`, with a `resolver` such as `libp2p::dns::tokio::Transport::system`. That is
    /// given this transport to dial what it finds, so the policy holds.
    ///
    /// A resolver's look-ups would go round a proxy, so on a platform with one `/dnsaddr` is a fatal error.
    pub fn with_dnsaddr<R>(
        self,
        resolver: impl FnOnce(Self) -> io::Result<R>,
    ) -> io::Result<Boxed<(PeerId, StreamMuxerBox)>>
    where
        R: libp2p_core::Transport<Output = (PeerId, StreamMuxerBox)> + Send + Unpin + 'static,
        R::Error: Send + Sync,
        R::Dial: Send,
        R::ListenerUpgrade: Send,
    {
        let resolver = resolver(self.clone())?;
        let first = Self {
            has_resolver: true,
            ..self
        };
        let both = first.or_transport(resolver);
        Ok(both.map(|either, _| either.into_inner()).boxed())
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
        let address = screen::screen(&self.platform, multiaddr, options, self.has_resolver)?;
        let (platform, noise) = (self.platform.clone(), self.noise.clone());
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
