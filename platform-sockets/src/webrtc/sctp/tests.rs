//! Orders of packets that a real listener cannot be made to produce, with sctp-proto as the server.

use std::mem;

use platform_proto::webrtc::ChannelEvent;
use sctp_proto::{PayloadProtocolIdentifier as Protocol, ServerConfig, StreamEvent};

use super::*;

const OPEN: [u8; 12] = [3, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const TICK: Duration = Duration::from_millis(10);

struct Rig {
    now: Instant,
    ours: Sctp,
    channels: Channels,
    listener: Endpoint,
    theirs: Option<Association>,
    /// The streams that the server has seen reset.
    finished: Vec<u16>,
}

impl Rig {
    fn connected() -> Self {
        let now = Instant::now();
        let server = Some(ServerConfig::default().into());
        let mut rig = Self {
            now,
            ours: Sctp::connect(now).unwrap(),
            channels: Channels::new(now),
            listener: Endpoint::new(EndpointConfig::default().into(), server),
            theirs: None,
            finished: Vec::new(),
        };
        rig.run(1, |_| true, |_| true);
        assert!(matches!(rig.events()[..], [ChannelEvent::Opened(_)]));
        rig
    }

    fn events(&mut self) -> Vec<ChannelEvent> {
        mem::take(&mut self.channels.events).into()
    }

    fn server(&mut self) -> &mut Association {
        self.theirs.as_mut().unwrap()
    }

    fn our_packets(&mut self) -> Result<Vec<Vec<u8>>, Reset> {
        let mut sent = Vec::new();
        self.ours.flush(&mut self.channels, self.now, |packet| {
            sent.push(packet.to_vec());
            Ok(())
        })?;
        Ok(sent)
    }

    fn their_packets(&mut self) -> Vec<Vec<u8>> {
        let (mut sent, now) = (Vec::new(), self.now);
        self.server().handle_timeout(now);
        while let Some(event) = self.server().poll() {
            match event {
                Event::Stream(StreamEvent::Finished { id }) => self.finished.push(id),
                Event::Stream(StreamEvent::Readable { id }) => {
                    let mut stream = self.server().stream(id).unwrap();
                    while let Ok(Some(_)) = stream.read() {}
                }
                _ => {}
            }
        }
        while let Some(transmit) = self.server().poll_transmit(now) {
            if let Payload::RawEncode(packets) = transmit.payload {
                sent.extend(packets.into_iter().map(Vec::from));
            }
        }
        sent
    }

    /// Lets so many seconds pass. The filters say which of our packets, and of theirs, arrive.
    fn run(
        &mut self,
        seconds: u32,
        mut up: impl FnMut(&[u8]) -> bool,
        mut down: impl FnMut(&[u8]) -> bool,
    ) {
        let end = self.now + Duration::from_secs(seconds.into());
        while self.now < end {
            self.now += TICK;
            self.ours.association.handle_timeout(self.now);
            for packet in self.our_packets().unwrap().into_iter().filter(|p| up(p)) {
                match (self.listener).handle(self.now, NOWHERE, None, None, packet.into()) {
                    Some((_, DatagramEvent::NewAssociation(new))) => self.theirs = Some(new),
                    Some((_, DatagramEvent::AssociationEvent(event))) => {
                        self.server().handle_event(event);
                    }
                    None => {}
                }
            }
            for packet in self.their_packets().into_iter().filter(|p| down(p)) {
                self.ours.receive(packet, &mut self.channels, self.now);
            }
        }
    }

    fn open(&mut self, count: usize) -> Vec<ChannelId> {
        let ids = (0..count).map(|_| self.channels.open()).collect();
        self.run(3, |_| true, |_| true);
        ids
    }

    fn close(&mut self, id: ChannelId) {
        self.ours.close(id, &mut self.channels, self.now);
    }

    fn peer_writes(&mut self, number: u16, message: &[u8], protocol: Protocol) {
        let _ = self.server().open_stream(number, protocol);
        let mut stream = self.server().stream(number).unwrap();
        stream.write_with_ppi(message, protocol).unwrap();
    }
}

fn has(packet: &[u8], is_it: impl Fn(Chunk<'_>) -> bool) -> bool {
    packet::chunks(packet).any(is_it)
}

fn has_data(packet: &[u8]) -> bool {
    has(packet, |chunk| matches!(chunk, Chunk::Data { .. }))
}

fn is_request(packet: &[u8]) -> bool {
    has(packet, |chunk| matches!(chunk, Chunk::ResetRequest(_)))
}

#[test]
fn the_peers_own_init_is_ignored() {
    let mut rig = Rig::connected();
    let connected = mem::replace(&mut rig.ours, Sctp::connect(rig.now).unwrap());
    let init = rig.our_packets().unwrap().remove(0);
    assert!(packet::is_init(&init));
    for mut ours in [Sctp::connect(rig.now).unwrap(), connected] {
        ours.receive(init.clone(), &mut rig.channels, rig.now);
        assert!(!ours.association.is_closed());
    }
}

#[test]
fn a_reset_does_not_overtake_lost_data() {
    let mut rig = Rig::connected();
    let first = rig.open(1)[0];
    rig.channels.open();
    rig.close(first);
    let only_data_is_lost = |packet: &[u8]| {
        assert!(!is_request(packet));
        !has_data(packet)
    };
    rig.run(2, only_data_is_lost, |_| true);
    rig.run(5, |_| true, |_| true);
    assert_eq!(rig.finished, [4]);
}

#[test]
fn the_peers_reset_is_not_answered_before_its_lost_data_has_come() {
    let mut rig = Rig::connected();
    let id = rig.open(1)[0];
    rig.events();
    rig.peer_writes(0, b"late", Protocol::Binary);
    rig.run(1, |_| true, |packet| !has_data(packet));
    rig.server().stream(4).unwrap().close().unwrap();
    let is_no_answer = |packet: &[u8]| {
        assert_ne!(packet[12], 130);
        true
    };
    rig.run(2, is_no_answer, |packet| !has_data(packet));
    rig.run(20, |_| true, |_| true);
    let events = rig.events();
    let is_right = matches!(events[..], [ChannelEvent::Message(..), ChannelEvent::Closed(closed)] if closed == id);
    assert!(is_right, "{events:?}");
}

#[test]
fn thousands_of_closes_fit_their_datagrams() {
    let mut rig = Rig::connected();
    for id in rig.open(2000) {
        rig.close(id);
    }
    rig.run(3, |packet| packet.len() < MTU, |_| true);
    assert_eq!(rig.finished.len(), 2000);
}

#[test]
fn an_open_waits_for_the_last_reset_of_its_number() {
    let mut rig = Rig::connected();
    rig.peer_writes(1, &OPEN, Protocol::Dcep);
    rig.run(1, |_| true, |_| true);
    rig.server().stream(1).unwrap().close().unwrap();
    // The server's answer to our reset is lost, though it has now freed the number.
    let is_no_answer = |packet: &[u8]| packet[12] != 130 || is_request(packet);
    rig.run(1, |_| true, is_no_answer);
    rig.events();
    rig.peer_writes(1, &OPEN, Protocol::Dcep);
    rig.peer_writes(1, b"hello", Protocol::Binary);
    rig.run(1, |_| true, is_no_answer);
    rig.run(5, |_| true, |_| true);
    let events = rig.events();
    let [ChannelEvent::Incoming(_), ChannelEvent::Message(_, hello)] = &events[..] else {
        panic!("{events:?}");
    };
    assert_eq!(hello, b"hello");
}

#[test]
fn our_close_of_the_peers_channel_spares_the_next_under_its_number() {
    let mut rig = Rig::connected();
    for closes in 1..=3 {
        rig.peer_writes(1, &OPEN, Protocol::Dcep);
        rig.peer_writes(1, b"hello", Protocol::Binary);
        rig.run(10, |_| true, |_| true);
        let events = rig.events();
        let [ChannelEvent::Incoming(id), ChannelEvent::Message(..)] = events[..] else {
            panic!("{events:?}");
        };
        rig.close(id);
        // The close is complete for the server, and any further request comes after its next OPEN.
        let mut requests = (0..).map(|count| count == 0);
        let only_one = |packet: &[u8]| !is_request(packet) || requests.next().unwrap();
        rig.run(1, only_one, |_| true);
        assert_eq!(rig.finished, vec![1; closes]);
    }
}

#[test]
fn data_far_beyond_a_missing_chunk_is_not_kept() {
    let mut rig = Rig::connected();
    rig.peer_writes(0, b"x", Protocol::Binary);
    let packet = rig.their_packets().remove(0);
    let missing = u32::from_be_bytes(*packet[16..].first_chunk().unwrap());
    for (ahead, is_kept) in [(5000, false), (4000, true)] {
        let mut packet = packet.clone();
        packet[16..20].copy_from_slice(&missing.wrapping_add(ahead).to_be_bytes());
        packet::seal(&mut packet);
        rig.ours.receive(packet, &mut rig.channels, rig.now);
        // A chunk that is kept after a gap is acknowledged at once.
        assert_eq!(!rig.our_packets().unwrap().is_empty(), is_kept);
    }
}

#[test]
fn a_peer_that_gives_data_up_resets_the_connection() {
    let mut rig = Rig::connected();
    let forward = [&[0; 12][..], &[192, 0, 0, 8, 0, 0, 0, 1]].concat();
    rig.ours.receive(forward, &mut rig.channels, rig.now);
    assert_eq!(rig.our_packets().unwrap_err().kind(), ResetKind::Protocol);
}

#[test]
fn a_reset_that_the_peer_refused_is_made_good_when_it_closes() {
    let mut rig = Rig::connected();
    rig.peer_writes(1, &OPEN, Protocol::Dcep);
    rig.run(1, |_| true, |_| true);
    let [ChannelEvent::Incoming(id)] = rig.events()[..] else {
        panic!("the channel did not open");
    };
    rig.close(id);
    let request = rig
        .our_packets()
        .unwrap()
        .into_iter()
        .find(|p| is_request(p));
    rig.peer_writes(0, b"x", Protocol::Binary);
    // Under the server's header: a response (16) to that serial number, which says "denied" (2).
    let header = &rig.their_packets()[0][..12];
    let serial = &request.unwrap()[20..24];
    let mut refusal = [
        header,
        &[130, 0, 0, 16, 0, 16, 0, 12],
        serial,
        &[0, 0, 0, 2],
    ]
    .concat();
    packet::seal(&mut refusal);
    rig.ours.receive(refusal, &mut rig.channels, rig.now);

    rig.server().stream(1).unwrap().close().unwrap();
    let mut named = Vec::new();
    let note = |packet: &[u8]| {
        for chunk in packet::chunks(packet) {
            if let Chunk::ResetRequest(request) = chunk {
                named.extend(request.streams());
            }
        }
        true
    };
    rig.run(10, note, |_| true);
    assert_eq!(named.first(), Some(&1));
}

/// A RE-CONFIG chunk that asks to reset one stream, and answers no request of ours.
fn request_chunk(serial: u32, last_tsn: u32, stream: u16) -> Vec<u8> {
    let numbers = [serial, 0, last_tsn].map(u32::to_be_bytes).concat();
    [
        &[130, 0, 0, 22, 0, 13, 0, 18][..],
        &numbers,
        &stream.to_be_bytes(),
        &[0, 0],
    ]
    .concat()
}

/// As pion does, the peer has three requests open at once, and sends none again that was answered.
#[test]
fn several_resets_at_once_are_all_performed_in_any_order() {
    let orders: [&[&[u32]]; 4] = [
        &[&[1], &[2], &[0]],
        &[&[2], &[2], &[0], &[1]],
        &[&[2, 0, 1]],
        &[&[0], &[1], &[0], &[2]],
    ];
    for packets in orders {
        let mut rig = Rig::connected();
        let ids = rig.open(3);
        rig.events();
        // The server's own request shows its header and its numbers, and is lost.
        rig.server().stream(4).unwrap().close().unwrap();
        let lost = rig
            .their_packets()
            .into_iter()
            .find(|p| is_request(p))
            .unwrap();
        let (first, _) = packet::reset_requests(&lost).next().unwrap();

        let mut answers = Vec::new();
        for requests in packets {
            let mut packet = lost[..12].to_vec();
            for &index in *requests {
                let (serial, stream) = (first.serial.wrapping_add(index), 4 + 2 * index as u16);
                packet.extend(request_chunk(serial, first.last_tsn, stream));
            }
            packet::seal(&mut packet);
            rig.ours.receive(packet, &mut rig.channels, rig.now);
            let is_answer = |packet: &Vec<u8>| packet[12] == 130 && !is_request(packet);
            answers.extend(rig.our_packets().unwrap().into_iter().filter(is_answer));
        }
        const PERFORMED: [u8; 4] = [0, 0, 0, 1];
        assert!(answers.len() >= 3, "{packets:?}");
        assert!(
            answers.iter().all(|answer| answer.ends_with(&PERFORMED)),
            "{packets:?}"
        );
        let closed: Vec<_> = ids.into_iter().map(ChannelEvent::Closed).collect();
        assert_eq!(rig.events(), closed, "{packets:?}");
    }
}

#[test]
fn data_in_the_packet_of_a_reset_that_must_wait_is_delivered() {
    let mut rig = Rig::connected();
    rig.peer_writes(0, b"data", Protocol::Binary);
    let mut packet = rig.their_packets().remove(0);
    let tsn = u32::from_be_bytes(*packet[16..].first_chunk().unwrap());
    packet.extend(request_chunk(tsn.wrapping_add(9), tsn, 4));
    packet::seal(&mut packet);
    rig.ours.receive(packet, &mut rig.channels, rig.now);
    rig.our_packets().unwrap();
    assert_eq!(
        rig.events(),
        [ChannelEvent::Message(ChannelId(0), b"data".into())]
    );
}
