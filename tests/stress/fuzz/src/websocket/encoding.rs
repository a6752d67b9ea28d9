//! What the client sends, however it is cut, reads in tungstenite as what was meant.

use arbitrary::{Arbitrary, Unstructured};
use async_tungstenite::tungstenite::protocol::Role;
use futures::executor::block_on;
use platform_core::{Limits, Message};

use super::{
    codec::{Close, Encoder, Mode, Output},
    cut,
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
    farewell: Option<(u8, u8)>,
    /// Whether each is text, and its length.
    messages: [Option<(bool, Length)>; 6],
}

/// Encodes messages in both modes with pongs among them, and reads them with tungstenite.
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
        if let Some((code, reason)) = session.farewell {
            let code = 3000 + u16::from(code);
            (close.code, close.reason) = (Some(code), text(usize::from(reason % 124)));
            socket.close_with(code, &close.reason).await.unwrap();
        }
        socket.close().await.unwrap();
    });
    let frames = sent.try_iter().collect::<Vec<_>>().concat();
    let read = session.encode(&frames, Mode::Messages, close);
    assert!(read == messages, "the messages differ");

    let read = session.encode(&frames, Mode::Bytes, normal());
    assert!(read.iter().all(|piece| matches!(piece, Message::Binary(_))));
    let pieces: Vec<_> = read.iter().map(Message::as_bytes).collect();
    assert!(pieces.concat() == frames, "the bytes differ");
}

impl Session {
    /// Checks the pongs and the Close, and gives the messages that a server would read.
    fn encode(&self, bytes: &[u8], mode: Mode, close: Close) -> Vec<Message> {
        let (mut encoder, mut output) = (Encoder::new(mode), Output::default());
        let (mut wire, mut pings) = (Vec::new(), Vec::new());
        let mut drain = |output: &mut Output| {
            assert!(output.bytes().len() < 260 * 1024, "the output is unbounded");
            while !output.bytes().is_empty() {
                let left = output.bytes().len();
                let length = left.min(self.writes.get().max(left / 8).max(1));
                wire.extend(&output.bytes()[..length]);
                output.advance(length);
            }
        };
        for (turn, mut offer) in cut(bytes, &self.offers).into_iter().enumerate() {
            while !offer.is_empty() {
                let taken = encoder.encode(offer, &mut output).unwrap();
                assert!(taken > 0, "the encoder is stuck");
                offer = &offer[taken..];
                drain(&mut output);
            }
            if turn.is_multiple_of(self.ping_every.into()) {
                let ping = turn.to_be_bytes().to_vec();
                encoder.pong(&ping);
                encoder.write_control(&mut output);
                drain(&mut output);
                pings.push(ping);
            }
        }
        encoder.close();
        // Nothing may follow the Close.
        encoder.pong(b"late");
        encoder.close();
        encoder.write_control(&mut output);
        drain(&mut output);

        let read = reference::read(&wire, Role::Server, 1 << 20);
        assert_eq!(read.end, End::Closed(close));
        let short = reference::read(&wire[..wire.len() - 1], Role::Server, 1 << 20);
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
