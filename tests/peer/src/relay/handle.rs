//! Starts a relay's thread, and steers it.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    pin::pin,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use futures::{channel::oneshot, future};
use tokio::task::LocalSet;

use super::{Conditions, Counters, lane::Network, tcp, udp};

const LONGEST_DELAY: Duration = Duration::from_secs(3600);

/// A running relay, on a thread of its own. Dropping it resets its TCP connections.
///
/// Starting one fails if the target is not on loopback, or if a condition is out of its range.
#[derive(Debug)]
pub struct Relay {
    address: SocketAddr,
    network: Arc<Network>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Relay {
    /// Stands before a UDP listener, which sees each dialler at a port of its own. As behind a NAT,
    /// that port is forgotten after a minute of silence.
    pub fn udp(target: SocketAddr, conditions: Conditions) -> io::Result<Self> {
        Self::start(target, conditions, |network| udp::listen(target, network))
    }

    /// Stands before a TCP listener. Ends and resets pass through behind the bytes that came before
    /// them, and a connection that the listener refuses is reset.
    pub fn tcp(target: SocketAddr, conditions: Conditions) -> io::Result<Self> {
        Self::start(target, conditions, |network| tcp::listen(target, network))
    }

    /// Stands before the listener at a multiaddress, and gives the one to dial in its place.
    pub fn before(multiaddr: &str, conditions: Conditions) -> io::Result<(Self, String)> {
        let unknown = || invalid("the address must start like /ip4/127.0.0.1/udp/PORT");
        let mut parts: Vec<&str> = multiaddr.split('/').collect();
        let ["", _, host, protocol, port, ..] = parts[..] else {
            return Err(unknown());
        };
        let ip: IpAddr = match host {
            "localhost" => Ipv4Addr::LOCALHOST.into(),
            _ => host.parse().map_err(|_| unknown())?,
        };
        let target = SocketAddr::new(ip, port.parse().map_err(|_| unknown())?);
        let relay = match protocol {
            "udp" => Self::udp(target, conditions)?,
            "tcp" => Self::tcp(target, conditions)?,
            _ => return Err(unknown()),
        };
        let port = relay.address.port().to_string();
        parts[4] = &port;
        Ok((relay, parts.join("/")))
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        target: SocketAddr,
        conditions: Conditions,
        listen: impl FnOnce(Arc<Network>) -> io::Result<(SocketAddr, F)>,
    ) -> io::Result<Self> {
        if !target.ip().is_loopback() {
            return Err(invalid("the target must be on loopback"));
        }
        let network = Arc::new(Network::new(checked(conditions)?));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let listening = {
            let _context = runtime.enter();
            listen(network.clone())
        };
        let (address, serve) = match listening {
            Ok(listening) => listening,
            Err(error) => {
                // A plain drop panics inside another runtime.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let (stop, stopped) = oneshot::channel();
        let body = move || {
            LocalSet::new().block_on(&runtime, future::select(pin!(serve), stopped));
        };
        let thread = thread::Builder::new().name("relay".into()).spawn(body)?;
        Ok(Self {
            address,
            network,
            running: Some((stop, thread)),
        })
    }

    /// Where to dial.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Changes the conditions for every dialler, and gives the counters.
    pub fn set_conditions(&self, conditions: Conditions) -> io::Result<Counters> {
        self.network.conditions.send_replace(checked(conditions)?);
        Ok(self.counters())
    }

    /// What it has done so far.
    pub fn counters(&self) -> Counters {
        *self.network.counters()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

fn checked(conditions: Conditions) -> io::Result<Conditions> {
    let chances = [conditions.loss, conditions.duplication];
    if !chances.iter().all(|chance| (0.0..=1.0).contains(chance)) {
        Err(invalid("loss and duplication must be from 0 to 1"))
    } else if conditions.round_trip.max(conditions.jitter) > LONGEST_DELAY {
        Err(invalid("round_trip and jitter must be at most an hour"))
    } else if conditions.rate.is_some_and(|r| r.bytes_per_second == 0) {
        Err(invalid("the rate must be above 0: an outage stops traffic"))
    } else {
        Ok(conditions)
    }
}

fn invalid(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("relay: {reason}"))
}
