//! What either end sends, however it is cut, reads in tungstenite as what was meant.

use arbitrary::{Arbitrary, Unstructured};
use futures::executor::block_on;
use platform_core::{
    Limits, Message, Mode,
    wire::frame::{BINARY, Header},
};
use platform_proto::websocket::{Close, Encoder, Role};

use super::{
    ROLES, cut,
    link::Link,
    reference::{self, End},
    tape, text,
};
use crate::Length;

/// So many pongs may wait before the older ones are dropped.
const KEPT_PONGS: usize = 16;

#[derive(Arbitrary, Debug)]
struct Session {
    /// The lengths that the encoder is offered, and that the socket takes.
    offers: [Length; 3],
    writes: Length,
    /// A ping comes after every so many offers.
    ping_every: u8,
    first_mask: u32,
    /// For the whole wire: its send buffer, and a bit for each message that is borrowed.
    send_buffer: Option<Length>,
    borrowed: u8,
    close_with: Option<(u8, u8)>,
    /// Whether each is text, and its length.
    messages: [Option<(bool, Length)>; 6],
}

/// Encodes messages in both roles and modes with pongs among them, and reads them with tungstenite.
pub fn websocket_encoder(input: &[u8]) {
    let Ok(session) = Session::arbitrary_take_rest(Unstructured::new(input)) else {
        return;
    };
    let make = |(at, &(is_text, length)): (usize, &(bool, Length))| match is_text {
        true => Message::from(text(length.get())),
        false => length.of_pattern(at).into(),
    };
    let messages = session.messages.iter().flatten();
    let messages: Vec<_> = messages.enumerate().map(make).collect();
    let normal = || Close {
        code: Some(1000),
        reason: String::new(),
    };

    let (mut socket, sent) = tape::messages(Vec::new(), &Limits::default());
    let mut close = normal();
    block_on(async {
        for message in &messages {
            socket.send(message.clone()).await.unwrap();
        }
        if let Some((code, reason)) = session.close_with {
            let code = 3000 + u16::from(code);
            (close.code, close.reason) = (Some(code), text(usize::from(reason % 124)));
            socket.close_with(code, &close.reason).await.unwrap();
        }
        socket.close().await.unwrap();
    });
    let frames = sent.try_iter().collect::<Vec<_>>().concat();
    for role in ROLES {
        session.send(&messages, role);

        let read = session.encode(&frames, role, Mode::Messages, close.clone());
        assert!(read == messages, "the messages differ");

        let read = session.encode(&frames, role, Mode::Bytes, normal());
        assert!(read.iter().all(|piece| matches!(piece, Message::Binary(_))));
        let pieces: Vec<_> = read.iter().map(Message::as_bytes).collect();
        assert!(pieces.concat() == frames, "the bytes differ");
    }
}

fn peer_of(role: Role) -> Role {
    match role {
        Role::Client => Role::Server,
        Role::Server => Role::Client,
    }
}

impl Session {
    /// Sends through the whole wire, which masks a large message in place, while the peer pings.
    fn send(&self, messages: &[Message], role: Role) {
        let mut pinger = Encoder::new(peer_of(role), Mode::Bytes);
        (0..KEPT_PONGS / 2).for_each(|_| pinger.ping());
        pinger.encode_control(|| self.first_mask.to_le_bytes());
        let link = Link::new(pinger.output(), &self.offers);
        link.is_held_open.set(true);

        // A tiny buffer would make a long message slow.
        let total: usize = messages
            .iter()
            .map(|message| message.as_bytes().len())
            .sum();
        let default = Limits::default().send_buffer();
        let send_buffer = (self.send_buffer).map_or(default, |size| size.get() + 1 + total / 256);
        let limits = Limits::default().with_send_buffer(send_buffer).unwrap();
        // The pings then come a few at a time, between the fragments.
        let limits = limits.with_read_buffer(1).unwrap();
        let mut socket = link.messages(role, &limits);
        block_on(async {
            for (at, message) in messages.iter().enumerate() {
                match self.borrowed >> at & 1 {
                    0 => socket.send(message.clone()).await.unwrap(),
                    _ => socket.send_ref(message).await.unwrap(),
                }
            }
            socket.flush().await.unwrap();
        });
        let frame_size = |message: &Message| {
            let length = message.as_bytes().len();
            Header::new(BINARY, length).format().1 + length
        };
        let counted: usize = messages.iter().map(frame_size).sum();
        assert_eq!(socket.details().bytes_sent, counted as u64);

        let read = reference::read(&link.written.borrow(), peer_of(role), 1 << 20);
        assert_eq!(read.end, End::Open);
        assert!(read.messages == messages, "the wire's messages differ");
    }

    /// Checks the pongs and the Close, and gives the messages that the peer would read.
    fn encode(&self, bytes: &[u8], role: Role, mode: Mode, close: Close) -> Vec<Message> {
        let mut encoder = Encoder::new(role, mode);
        let mut mask = self.first_mask;
        let mut next_mask = || {
            mask = mask.wrapping_add(0x0103_0507);
            mask.to_le_bytes()
        };
        let (mut wire, mut pings) = (Vec::new(), Vec::new());
        let mut drain = |encoder: &mut Encoder| {
            assert!(
                encoder.output().len() < 260 * 1024,
                "the output is unbounded"
            );
            while !encoder.output().is_empty() {
                let left = encoder.output().len();
                let length = left.min(self.writes.get().max(left / 8).max(1));
                wire.extend(&encoder.output()[..length]);
                encoder.advance(length);
            }
        };
        for (turn, mut offer) in cut(bytes, &self.offers).into_iter().enumerate() {
            while !offer.is_empty() {
                let taken = encoder.encode(offer, &mut next_mask).unwrap();
                assert!(taken > 0, "the encoder is stuck");
                offer = &offer[taken..];
                drain(&mut encoder);
            }
            if turn.is_multiple_of(self.ping_every.into()) {
                let ping = turn.to_be_bytes().to_vec();
                encoder.pong(&ping);
                encoder.encode_control(&mut next_mask);
                drain(&mut encoder);
                pings.push(ping);
            }
        }
        encoder.close();
        // Nothing may follow the Close.
        encoder.pong(b"late");
        encoder.close();
        encoder.encode_control(&mut next_mask);
        drain(&mut encoder);

        let peer = peer_of(role);
        let read = reference::read(&wire, peer, 1 << 20);
        assert_eq!(read.end, End::Closed(close));
        let short = reference::read(&wire[..wire.len() - 1], peer, 1 << 20);
        assert_eq!(short.end, End::Open, "bytes follow the Close");
        assert_eq!(read.pongs.last(), pings.last());
        assert!(read.pongs.is_sorted_by(|earlier, later| earlier < later));
        assert!(read.pongs.iter().all(|pong| pings.contains(pong)));
        assert!(read.pongs == pings || pings.len() > KEPT_PONGS);
        read.messages
    }
}

#[test]
fn any_cut_of_any_messages_reads_back_in_tungstenite() {
    crate::tests::on_random_input(300, websocket_encoder);
}
