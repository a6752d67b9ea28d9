//! What either end sends, however it is cut, reads in tungstenite as what was meant.

use arbitrary::{Arbitrary, Unstructured};
use futures::executor::block_on;
use platform_core::{Limits, Message, Mode};
use platform_proto::websocket::{Close, Encoder, Role};

use super::{
    ROLES, cut,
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
        let read = session.encode(&frames, role, Mode::Messages, close.clone());
        assert!(read == messages, "the messages differ");

        let read = session.encode(&frames, role, Mode::Bytes, normal());
        assert!(read.iter().all(|piece| matches!(piece, Message::Binary(_))));
        let pieces: Vec<_> = read.iter().map(Message::as_bytes).collect();
        assert!(pieces.concat() == frames, "the bytes differ");
    }
}

impl Session {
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

        let peer = match role {
            Role::Client => Role::Server,
            Role::Server => Role::Client,
        };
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
