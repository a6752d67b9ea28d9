//! ICE: choosing a path, and showing the listener that we still want its datagrams.

use std::{
    io::Read,
    net::SocketAddr,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use is::{
    Candidate, IceAgent, IceAgentEvent, IceCreds, Protocol,
    stun::{StunMessage, StunPacket},
};
use platform_core::{ConnectError, Entropy, Reset, ResetKind, WebRtcVersion};

use crate::udp::{Path, unreachable};

/// Between two tries of a connectivity check.
const LONGEST_PAUSE: Duration = Duration::from_millis(2500);
/// The agent never tries a path again once it has given it up, so the connect time-out and the
/// [heartbeat](super::workarounds::heartbeat) get to decide first.
const UNANSWERED_CHECKS: usize = 100;

pub(super) struct Ice {
    agent: IceAgent,
    /// Each with its local address. The sockets are connected, so whatever the agent is told,
    /// nothing goes to an address that the policy has not seen.
    paths: Vec<(Path, SocketAddr)>,
    /// The place in `paths` of the one that ICE has nominated.
    chosen: Option<usize>,
    due: Instant,
    least_round_trip: Option<Duration>,
}

/// Our credentials, and the listener's. It learns both from the user name of our first check.
fn credentials(version: WebRtcVersion, entropy: &impl Entropy) -> (IceCreds, IceCreds) {
    let both = |secret: String| IceCreds {
        ufrag: secret.clone(),
        pass: secret,
    };
    let pass = random_text(entropy);
    if version == WebRtcVersion::V2 {
        let remote = both(format!("libp2p+webrtc+v2/{pass}"));
        let ufrag = random_text(entropy);
        return (IceCreds { ufrag, pass }, remote);
    }
    let shared = both(format!("libp2p+webrtc+v1/{pass}"));
    (shared.clone(), shared)
}

/// The 128 random bits that ICE asks of a password.
fn random_text(entropy: &impl Entropy) -> String {
    let mut bytes = [0; 16];
    entropy.fill_random(&mut bytes);
    format!("{:032x}", u128::from_le_bytes(bytes))
}

fn candidate(address: SocketAddr) -> Result<Candidate, ConnectError> {
    Candidate::host(address, "udp").map_err(|error| unreachable("unusable address", error))
}

impl Ice {
    pub(super) fn new(
        paths: Vec<Path>,
        version: WebRtcVersion,
        entropy: &impl Entropy,
        now: Instant,
    ) -> Result<Self, ConnectError> {
        let (ours, theirs) = credentials(version, entropy);
        let mut agent = IceAgent::new(ours);
        agent.set_controlling(true);
        agent.set_remote_credentials(theirs);
        agent.set_max_stun_rto(LONGEST_PAUSE);
        agent.set_max_stun_retransmits(UNANSWERED_CHECKS);
        let mut ends = Vec::new();
        for path in paths {
            let local = path.socket.os_socket().0.local_addr().ok();
            let local = local.and_then(|address| address.as_socket());
            let local = local.ok_or_else(|| unreachable("the UDP socket", "it has no address"))?;
            agent.add_local_candidate(candidate(local)?);
            agent.add_remote_candidate(candidate(path.remote)?);
            ends.push((path, local));
        }
        Ok(Self {
            agent,
            paths: ends,
            chosen: None,
            due: now,
            least_round_trip: None,
        })
    }

    pub(super) fn has_path(&self) -> bool {
        self.chosen.is_some()
    }

    pub(super) fn due(&self) -> Instant {
        self.due
    }

    /// The shortest that a check has taken, which is the path's own with no queue in it.
    pub(super) fn round_trip(&self) -> Duration {
        self.least_round_trip.unwrap_or_default()
    }

    /// Why no path is of any more use. Until one is chosen, all must have failed.
    pub(super) fn failure(&self) -> Option<Reset> {
        if self.agent.state().is_disconnected() {
            let cause = "the peer does not answer connectivity checks";
            return Some(Reset::new(ResetKind::TimedOut, cause));
        }
        match self.chosen {
            Some(index) => self.paths[index].0.failure(true),
            None => (self.paths.iter().map(|(path, _)| path.failure(false))).reduce(Option::and)?,
        }
    }

    /// Sends on the chosen path, if there is one.
    pub(super) fn send(&mut self, datagram: &[u8]) {
        if let Some(index) = self.chosen {
            send(&mut self.paths[index].0, datagram);
        }
    }

    /// Reads a datagram, and gives its length if it is for DTLS.
    pub(super) fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
        now: Instant,
    ) -> Poll<Option<usize>> {
        for (path, local) in &mut self.paths {
            let Poll::Ready(read) = path.poll_read(cx, |mut socket| socket.read(buffer)) else {
                continue;
            };
            // RFC 7983 tells the protocols apart by their first byte.
            let datagram = &buffer[..read.unwrap_or(0)];
            if let [20..=63, ..] = datagram {
                return Poll::Ready(read);
            }
            if let Ok(message) = StunMessage::parse(datagram) {
                let packet = StunPacket {
                    proto: Protocol::Udp,
                    source: path.remote,
                    destination: *local,
                    message,
                };
                self.agent.handle_packet(now, packet);
                self.pass_time(now);
            }
            return Poll::Ready(None);
        }
        Poll::Pending
    }

    /// Serves the agent's timers, sends its checks, and follows its choice of a path.
    pub(super) fn pass_time(&mut self, now: Instant) {
        self.agent.handle_timeout(now);
        let find = |paths: &[(Path, _)], to| paths.iter().position(|(path, _)| path.remote == to);
        while let Some(packet) = self.agent.poll_transmit() {
            if let Some(index) = find(&self.paths, packet.destination) {
                send(&mut self.paths[index].0, &packet.contents);
            }
        }
        while let Some(event) = self.agent.poll_event() {
            if let IceAgentEvent::NominatedSend { destination, .. } = event {
                self.chosen = find(&self.paths, destination);
            }
        }
        let latest = self.agent.nominated_pair_rtt();
        self.least_round_trip = self.least_round_trip.into_iter().chain(latest).min();
        self.due = self.agent.poll_timeout().unwrap_or(now + LONGEST_PAUSE);
    }
}

fn send(path: &mut Path, datagram: &[u8]) {
    let outcome = path.socket.os_socket().0.send(datagram);
    path.sent(outcome);
}
