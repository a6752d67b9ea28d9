//! ICE: choosing a path, and showing the listener that we still want its datagrams.

mod consent;

use std::{
    io::Read,
    net::SocketAddr,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use is::{
    Candidate, IceAgent, IceAgentEvent, IceCreds, Protocol,
    stun::{StunMessage, StunPacket},
};
use platform_core::{ConnectError, Dial, Entropy, Reset, ResetKind, WebRtcVersion};

use self::consent::Consent;
use crate::{
    Runtime, SocketPlatform,
    udp::{Path, Race, unreachable},
};

/// Between two tries of a connectivity check, during the dial.
const LONGEST_PAUSE: Duration = Duration::from_millis(2500);
/// The agent never tries a path again once it has given it up, so the connect time-out and the
/// [heartbeat](super::workarounds::heartbeat) get to decide first.
const UNANSWERED_CHECKS: usize = 100;

pub(super) struct Ice {
    attempts: Race<Attempt>,
    /// One attempt has won the race, and is the only one left.
    has_path: bool,
}

/// The checks of one address. Each has its own agent: a shared one would pair every socket with every
/// address.
struct Attempt {
    agent: IceAgent,
    /// Its socket is connected, so whatever the agent is told, nothing goes to an address that the
    /// policy has not seen.
    path: Path,
    local: SocketAddr,
    is_nominated: bool,
    /// The agent's own timer, which counts until there is a `consent`.
    agent_due: Instant,
    /// `None` until the dial is over.
    consent: Option<Consent>,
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
    pub(super) fn new<R: Runtime>(
        platform: SocketPlatform<R>,
        addresses: &[SocketAddr],
        dial: &Dial,
        now: Instant,
    ) -> Result<Self, ConnectError> {
        let version = dial.options().webrtc_version;
        let attempts = Race::new(
            addresses,
            dial.ticket().clone(),
            now,
            move |address, now| {
                let path = Path::open(platform.runtime(), address, true)?;
                Attempt::new(path, credentials(version, &platform), now)
            },
        )?;
        Ok(Self {
            attempts,
            has_path: false,
        })
    }

    pub(super) fn has_path(&self) -> bool {
        self.has_path
    }

    pub(super) fn due(&self) -> Instant {
        let checks = self.attempts.iter().map(Attempt::due);
        checks
            .chain(self.attempts.due())
            .fold(self.attempts[0].due(), Instant::min)
    }

    /// Slows the checks to those that keep consent. It is for when DTLS is connected, since only that shows
    /// that the listener has had our nomination.
    pub(super) fn keep_consent(&mut self, now: Instant) {
        let attempt = &mut self.attempts[0];
        attempt.consent = Some(Consent::granted(now));
        // With no pause of its own, the agent sends a check each time that it is given the time.
        attempt.agent.set_max_stun_rto(Duration::ZERO);
    }

    /// The shortest that a check has taken, which is the path's own with no queue in it.
    pub(super) fn round_trip(&self) -> Duration {
        self.attempts[0].least_round_trip.unwrap_or_default()
    }

    /// Drops the attempts that have failed, and gives the reason once no address is of any more use.
    pub(super) fn check(&mut self, now: Instant) -> Result<(), Reset> {
        if self.has_path {
            return self.attempts[0].failure().map_or(Ok(()), Err);
        }
        for index in (0..self.attempts.len()).rev() {
            if let Some(reset) = self.attempts[index].failure() {
                self.attempts.fail(index, reset, now)?;
            }
        }
        Ok(())
    }

    /// Sends on the chosen path, if there is one.
    pub(super) fn send(&mut self, datagram: &[u8]) {
        if self.has_path {
            self.attempts[0].send(datagram);
        }
    }

    /// Reads a datagram, and gives its length if it is for DTLS.
    pub(super) fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
        now: Instant,
    ) -> Poll<Option<usize>> {
        let mut reads =
            (self.attempts.iter_mut()).map(|attempt| attempt.poll_receive(cx, buffer, now));
        let read = reads.find(Poll::is_ready).unwrap_or(Poll::Pending);
        self.choose();
        read
    }

    /// Serves the agents' timers, and starts the next attempt when its turn has come.
    pub(super) fn pass_time(&mut self, now: Instant) {
        for attempt in self.attempts.iter_mut() {
            attempt.pass_time(now);
        }
        self.choose();
        // Last, so that a new attempt is left due: that brings the poll which first reads its socket.
        self.attempts.pass_time(now);
    }

    fn choose(&mut self) {
        if !self.has_path
            && let Some(index) = self
                .attempts
                .iter()
                .position(|attempt| attempt.is_nominated)
        {
            self.attempts.win(index);
            self.has_path = true;
        }
    }
}

impl Attempt {
    fn new(
        path: Path,
        (ours, theirs): (IceCreds, IceCreds),
        now: Instant,
    ) -> Result<Self, ConnectError> {
        let local = path.socket.os_socket().0.local_addr().ok();
        let local = local.and_then(|address| address.as_socket());
        let local = local.ok_or_else(|| unreachable("the UDP socket", "it has no address"))?;
        let mut agent = IceAgent::new(ours);
        agent.set_controlling(true);
        agent.set_remote_credentials(theirs);
        agent.set_max_stun_rto(LONGEST_PAUSE);
        agent.set_max_stun_retransmits(UNANSWERED_CHECKS);
        agent.add_local_candidate(candidate(local)?);
        agent.add_remote_candidate(candidate(path.remote)?);
        Ok(Self {
            agent,
            path,
            local,
            is_nominated: false,
            agent_due: now,
            consent: None,
            least_round_trip: None,
        })
    }

    fn due(&self) -> Instant {
        self.consent.as_ref().map_or(self.agent_due, Consent::due)
    }

    fn failure(&self) -> Option<Reset> {
        if self.agent.state().is_disconnected() {
            let cause = "the peer does not answer connectivity checks";
            return Some(Reset::new(ResetKind::TimedOut, cause));
        }
        self.path.failure(self.is_nominated)
    }

    fn send(&mut self, datagram: &[u8]) {
        let outcome = self.path.socket.os_socket().0.send(datagram);
        self.path.sent(outcome);
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
        now: Instant,
    ) -> Poll<Option<usize>> {
        let read = ready!(self.path.poll_read(cx, |mut socket| socket.read(buffer)));
        // RFC 7983 tells the protocols apart by their first byte.
        let datagram = &buffer[..read.unwrap_or(0)];
        if let [20..=63, ..] = datagram {
            return Poll::Ready(read);
        }
        if let Ok(message) = StunMessage::parse(datagram) {
            let packet = StunPacket {
                proto: Protocol::Udp,
                source: self.path.remote,
                destination: self.local,
                message,
            };
            let answers = self.agent.stats().bind_success_recv;
            self.agent.handle_packet(now, packet);
            let is_answer = self.agent.stats().bind_success_recv > answers;
            match &mut self.consent {
                None => self.agent.handle_timeout(now),
                Some(consent) if is_answer => consent.on_answer(),
                Some(_) => {}
            }
            self.take_output(now);
        }
        Poll::Ready(None)
    }

    /// Serves the agent's timers, and sends its checks.
    fn pass_time(&mut self, now: Instant) {
        self.agent.handle_timeout(now);
        if let Some(consent) = &mut self.consent {
            consent.on_check(now);
        }
        self.take_output(now);
    }

    fn take_output(&mut self, now: Instant) {
        while let Some(packet) = self.agent.poll_transmit() {
            self.send(&packet.contents);
        }
        while let Some(event) = self.agent.poll_event() {
            self.is_nominated |= matches!(event, IceAgentEvent::NominatedSend { .. });
        }
        let latest = self.agent.nominated_pair_rtt();
        self.least_round_trip = self.least_round_trip.into_iter().chain(latest).min();
        self.agent_due = self.agent.poll_timeout().unwrap_or(now + LONGEST_PAUSE);
    }
}
