//! DTLS 1.2 as a client, against the certificate that the address names.

use std::time::{Duration, Instant};

use dimpl::{Config, Error, Output, certificate::generate_self_signed_certificate};
use platform_core::{ConnectError, Reset, ResetKind};
use ring::digest::{SHA256, digest};

use super::ice::Ice;
use crate::udp::unreachable;

/// The largest datagram that is sent. It passes through tunnels on a path of IPv6's least MTU.
pub(super) const MTU: usize = 1150;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unverified,
    /// The peer's certificate matches the certhash.
    Verified,
    Connected,
}

pub(super) struct Dtls {
    engine: dimpl::Dtls,
    certhash: [u8; 32],
    stage: Stage,
    /// `None` until the handshake begins.
    due: Option<Instant>,
    buffer: Vec<u8>,
}

fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, bytes).as_ref());
    hash
}

fn failed(error: Error) -> Reset {
    match error {
        Error::ConnectionClosed => closed(),
        other => Reset::new(ResetKind::Protocol, format!("DTLS failed: {other}")),
    }
}

pub(super) fn closed() -> Reset {
    Reset::new(ResetKind::Peer, "it closed the connection")
}

impl Dtls {
    /// Also gives the hash of our new certificate.
    pub(super) fn new(certhash: [u8; 32], now: Instant) -> Result<(Self, [u8; 32]), ConnectError> {
        let certificate = generate_self_signed_certificate()
            .map_err(|error| unreachable("cannot make a certificate", error))?;
        let local = sha256(&certificate.certificate);
        // dimpl's own limits are set far off, so that it is the connect time-out that gives up.
        let config = Config::builder()
            .mtu(MTU)
            .flight_start_rto(Duration::from_millis(400))
            .flight_retries(12)
            .handshake_timeout(Duration::from_secs(3600))
            .build()
            .map_err(|error| unreachable("cannot start DTLS", error))?;
        let mut engine = dimpl::Dtls::new_12(config.into(), certificate, now);
        engine.set_active(true);
        let dtls = Self {
            engine,
            certhash,
            stage: Stage::Unverified,
            due: None,
            buffer: vec![0; MTU + 400],
        };
        Ok((dtls, local))
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    pub(super) fn is_connected(&self) -> bool {
        self.stage == Stage::Connected
    }

    /// The first call begins the handshake.
    pub(super) fn pass_time(&mut self, now: Instant, ice: &mut Ice) -> Result<(), Reset> {
        self.engine.handle_timeout(now).map_err(failed)?;
        self.take_output(ice, &mut Vec::new())
    }

    /// Adds the SCTP packets in `datagram` to `packets`.
    pub(super) fn receive(
        &mut self,
        datagram: &[u8],
        now: Instant,
        ice: &mut Ice,
        packets: &mut Vec<Vec<u8>>,
    ) -> Result<(), Reset> {
        if !self.is_connected() {
            self.pass_time(now, ice)?;
        }
        match self.engine.handle_packet(datagram) {
            // It is as good as lost, and will come again.
            Ok(()) | Err(Error::ReceiveQueueFull) => self.take_output(ice, packets),
            Err(error) => Err(failed(error)),
        }
    }

    pub(super) fn send(&mut self, packet: &[u8], ice: &mut Ice) -> Result<(), Reset> {
        self.engine.send_application_data(packet).map_err(failed)?;
        self.take_output(ice, &mut Vec::new())
    }

    /// Sends close_notify, once.
    pub(super) fn close(&mut self, ice: &mut Ice) {
        if self.is_connected() && self.engine.close().is_ok() {
            let _ = self.take_output(ice, &mut Vec::new());
        }
    }

    /// Acts on all that the engine has to give. Its next time-out always comes last.
    fn take_output(&mut self, ice: &mut Ice, packets: &mut Vec<Vec<u8>>) -> Result<(), Reset> {
        loop {
            match (self.engine.poll_output(&mut self.buffer), self.stage) {
                (Output::Packet(datagram), _) => ice.send(datagram),
                (Output::BufferTooSmall { needed }, _) => self.buffer.resize(needed, 0),
                (Output::PeerCert(der), Stage::Unverified) if sha256(der) == self.certhash => {
                    self.stage = Stage::Verified;
                }
                (Output::PeerCert(_) | Output::Connected, Stage::Unverified) => {
                    let cause = "the peer's certificate does not match the certhash";
                    return Err(Reset::new(ResetKind::Protocol, cause));
                }
                (Output::Connected, _) => self.stage = Stage::Connected,
                (Output::ApplicationData(packet), Stage::Connected) => packets.push(packet.into()),
                (Output::CloseNotify, _) => return Err(closed()),
                (Output::Timeout(due), _) => {
                    self.due = Some(due);
                    return Ok(());
                }
                _ => {}
            }
        }
    }
}
