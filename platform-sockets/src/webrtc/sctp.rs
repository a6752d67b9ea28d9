//! SCTP as a client: its packets, its events and its timers.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::{Duration, Instant},
};

use platform_core::{Reset, ResetKind};
use platform_proto::webrtc::ChannelId;
use sctp_proto::{
    Association, ClientConfig, DEFAULT_SCTP_PORT, DatagramEvent, Endpoint, EndpointConfig, Event,
    Payload, StreamEvent, TransportConfig,
};

use super::{
    channels::Channels,
    dtls::{self, MTU},
    workarounds::{
        heartbeat::Heartbeat,
        outflow::Outflow,
        packet::{self, Chunk},
        reordering::Inflow,
        repeated_reset::Repeats,
        reset_order::ResetGate,
        reset_sequence::ResetSequence,
    },
};

/// Inside DTLS no address counts, but sctp-proto wants one.
const NOWHERE: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), DEFAULT_SCTP_PORT);
/// What DTLS and SCTP add to a chunk's payload, at most.
const OVERHEAD: usize = 88;
/// Room for the largest frame that is accepted.
const MAX_MESSAGE: u32 = 260 * 1024;

pub(super) struct Sctp {
    endpoint: Endpoint,
    association: Association,
    outflow: Outflow,
    inflow: Inflow,
    /// The last of our chunks that the peer has, with none missing before it.
    delivered: Option<u32>,
    our_reset: ResetGate,
    their_resets: ResetSequence,
    repeats: Repeats,
    /// The peer has given data up, which no channel of libp2p allows.
    skips_data: bool,
    /// `None` until the handshake is over.
    heartbeat: Option<Heartbeat>,
    /// The ports and the tag of our last packet.
    header: [u8; 8],
}

impl Sctp {
    /// Begins the handshake.
    pub(super) fn connect(now: Instant) -> Result<Self, Reset> {
        let mut sizes = EndpointConfig::default();
        sizes.max_payload_size((MTU - OVERHEAD) as u32);
        let mut config = ClientConfig::default();
        // The usual times, of 1 to 60 s, make each loss and each outage cost far longer than it
        // lasted. The least must stay above the 200 ms of a delayed acknowledgement.
        config.transport = TransportConfig::default()
            .with_rto_initial_ms(500)
            .with_rto_min_ms(400)
            .with_rto_max_ms(4000)
            .with_max_init_retransmits(None)
            .with_max_data_retransmits(None)
            .with_max_receive_message_size(MAX_MESSAGE)
            .into();
        let mut endpoint = Endpoint::new(sizes.into(), None);
        let (_, association) = (endpoint.connect(now, config, NOWHERE))
            .map_err(|error| Reset::new(ResetKind::Io, format!("cannot start SCTP: {error}")))?;
        Ok(Self {
            endpoint,
            association,
            outflow: Outflow::default(),
            inflow: Inflow::default(),
            delivered: None,
            our_reset: ResetGate::default(),
            their_resets: ResetSequence::default(),
            repeats: Repeats::default(),
            skips_data: false,
            heartbeat: None,
            header: [0; 8],
        })
    }

    /// Shows a packet of the peer's to the workarounds, and then to sctp-proto unless one of them
    /// drops it or holds it back.
    pub(super) fn receive(&mut self, packet: Vec<u8>, channels: &mut Channels, now: Instant) {
        // Many listeners send an INIT of their own, on which a client endpoint of sctp-proto 0.11.0
        // panics. They answer ours all the same (RFC 9260, 5.2.1).
        let mut is_for_sctp = !packet::is_init(&packet);
        let mut has_requests = false;
        for chunk in packet::chunks(&packet) {
            match chunk {
                Chunk::InitAck { streams, first_tsn } => {
                    channels.numbers.limit = streams;
                    self.inflow.begins_at(first_tsn);
                    self.their_resets.begins_at(first_tsn);
                }
                Chunk::Sack { cumulative_tsn } => {
                    self.outflow.acknowledged(cumulative_tsn);
                    if (self.delivered).is_some_and(|last| packet::is_after(cumulative_tsn, last)) {
                        self.delivered = Some(cumulative_tsn);
                    }
                }
                // sctp-proto cannot parse it, and would log a warning.
                Chunk::HeartbeatAck => is_for_sctp = false,
                Chunk::Data { tsn, .. } => {
                    is_for_sctp &= self.inflow.admit(tsn);
                    continue;
                }
                Chunk::ForwardTsn => {
                    self.skips_data = true;
                    return;
                }
                Chunk::ResetRequest(_) => {
                    has_requests = true;
                    continue;
                }
                Chunk::Init { .. } => {}
            }
            // DATA and reset requests do not get here, since a peer that no longer hears us sends
            // those too.
            if let Some(heartbeat) = &mut self.heartbeat {
                *heartbeat = Heartbeat::heard(now);
            }
        }
        if is_for_sctp && has_requests {
            self.hold_requests(&packet, now);
        } else if is_for_sctp {
            self.pass_on(packet, now);
        }
        while let Some(request) = self.their_resets.release(self.inflow.arrived) {
            self.pass_on(request, now);
        }
    }

    /// The packet's other chunks pass at once, since a request may be waiting for them.
    fn hold_requests(&mut self, packet: &[u8], now: Instant) {
        if let Some(others) = packet::without_reset_requests(packet) {
            self.pass_on(others, now);
        }
        for (request, alone) in packet::reset_requests(packet) {
            if let Some(repeat) = self
                .their_resets
                .hold(alone, request.serial, request.last_tsn)
            {
                self.pass_on(repeat, now);
            }
        }
    }

    fn pass_on(&mut self, packet: Vec<u8>, now: Instant) {
        let event = (self.endpoint).handle(now, NOWHERE, None, None, packet.into());
        if let Some((_, DatagramEvent::AssociationEvent(event))) = event {
            self.association.handle_event(event);
        }
    }

    /// Says whether there was room.
    pub(super) fn try_send(
        &mut self,
        id: ChannelId,
        message: &[u8],
        round_trip: Duration,
        channels: &mut Channels,
        now: Instant,
    ) -> bool {
        let has_room = self.outflow.has_room(message.len(), round_trip);
        if has_room && channels.send(id, message, &mut self.association, now) {
            self.outflow.written(message.len());
        }
        has_room
    }

    pub(super) fn in_flight(&self, id: ChannelId, channels: &Channels) -> usize {
        let number = channels.number(id);
        number.map_or(0, |number| self.outflow.in_flight(number))
    }

    pub(super) fn close(&mut self, id: ChannelId, channels: &mut Channels, now: Instant) {
        channels.close(id, &mut self.association, now);
    }

    /// The next timer: sctp-proto's own, and once it is connected the heartbeat's and the channels'.
    pub(super) fn due(&self, channels: &Channels) -> Option<Instant> {
        let once_connected = self
            .heartbeat
            .iter()
            .flat_map(|heartbeat| [Some(heartbeat.due()), channels.due()]);
        once_connected
            .chain([self.association.poll_timeout()])
            .flatten()
            .min()
    }

    /// Serves the timers.
    pub(super) fn pass_time(
        &mut self,
        now: Instant,
        send: impl FnOnce(&[u8]) -> Result<(), Reset>,
    ) -> Result<(), Reset> {
        self.association.handle_timeout(now);
        if let Some(heartbeat) = &mut self.heartbeat
            && heartbeat.pass_time(now)?
        {
            send(&packet::heartbeat(self.header))?;
        }
        Ok(())
    }

    /// Hands on the events and the packets that any other call has caused.
    pub(super) fn flush(
        &mut self,
        channels: &mut Channels,
        now: Instant,
        mut send: impl FnMut(&[u8]) -> Result<(), Reset>,
    ) -> Result<(), Reset> {
        while let Some(event) = self.association.poll() {
            match event {
                Event::Connected => {
                    self.heartbeat = Some(Heartbeat::heard(now));
                    channels.on_connected(&mut self.association);
                }
                Event::Stream(_) if self.association.is_closed() => {}
                Event::Stream(StreamEvent::ResetFailed { id, .. }) => self.repeats.on_refused(id),
                Event::Stream(event) => channels.on_event(event, &mut self.association, now),
                Event::HandshakeFailed { reason } => {
                    return Err(Reset::new(
                        ResetKind::Protocol,
                        format!("SCTP failed: {reason}"),
                    ));
                }
                Event::AssociationLost { reason } => {
                    let cause = format!("its SCTP association ended: {reason}");
                    return Err(Reset::new(ResetKind::Peer, cause));
                }
                _ => {}
            }
        }
        if self.skips_data {
            let cause = "the peer gave up data on a reliable channel";
            return Err(Reset::new(ResetKind::Protocol, cause));
        }
        if channels.is_flooded() {
            let cause = "the peer closes channels, and never answers our closes";
            return Err(Reset::new(ResetKind::Protocol, cause));
        }
        if self.heartbeat.is_some() {
            channels.pass_time(&mut self.association, now);
        }
        while let Some(transmit) = self.association.poll_transmit(now) {
            let Payload::RawEncode(packets) = transmit.payload else {
                continue;
            };
            for packet in packets {
                self.header = packet.first_chunk().copied().unwrap_or(self.header);
                if self.note_outgoing(&packet, channels) {
                    send(&packet)?;
                }
            }
        }
        if let Some(request) = self.our_reset.release(self.delivered) {
            send(&request)?;
        }
        self.outflow
            .report(|stream, bytes| channels.on_drained(stream, bytes));
        if self.association.is_closed() || self.association.is_closing() {
            return Err(dtls::closed());
        }
        Ok(())
    }

    /// Shows a packet of ours to the workarounds, and says whether it may leave now.
    fn note_outgoing(&mut self, packet: &[u8], channels: &mut Channels) -> bool {
        for chunk in packet::chunks(packet) {
            match chunk {
                Chunk::Data {
                    tsn,
                    stream,
                    length,
                } => self.outflow.sent(tsn, stream, length),
                Chunk::Init { first_tsn } => self.delivered = Some(first_tsn.wrapping_sub(1)),
                Chunk::Sack { cumulative_tsn } => self.inflow.acknowledged(cumulative_tsn),
                // sctp-proto gives each request a packet of its own.
                Chunk::ResetRequest(request) => {
                    let packet = self.repeats.disarm(packet, &request, channels);
                    self.our_reset.hold(packet, request.last_tsn);
                    return false;
                }
                _ => {}
            }
        }
        true
    }
}

#[cfg(test)]
mod tests;
