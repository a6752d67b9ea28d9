//! Message mode (rules 24 and 25).

use std::pin::pin;

use futures::future::{Either, select};
use platform_core::{Limits, Message, MessageRef, Messages, ReadError, Reset, ResetKind};
use platform_peer::{End, Remote, Seen, Step, Until, pattern};

use super::websocket::{BINARY, CONTINUATION, LAST, PING, TEXT, frame};
use crate::{
    check::{Check, Stop, Succeed, ensure, equal},
    erased::AnyStream,
    lab::Lab,
    pair::{UNBOUNDED, aborted, intact},
};

struct Socket<'a> {
    lab: &'a Lab<'a>,
    messages: Messages<AnyStream>,
    peer: Remote,
}

impl<'a> Socket<'a> {
    async fn open(lab: &'a Lab<'a>, limits: Limits) -> Check<Self> {
        let (messages, peer) = lab.open_messages(limits).await?;
        Ok(Self {
            lab,
            messages,
            peer,
        })
    }

    async fn tell(&self, steps: impl Into<Vec<Step>>) -> Check<Seen> {
        let order = self.peer.run(steps);
        self.lab.ask("the peer to take its steps", order).await
    }

    async fn send(&mut self, message: impl Into<Message>) -> Check {
        let sent = self
            .lab
            .expect("room for a message", self.messages.send(message));
        sent.await.succeeds("`send`")
    }

    /// Flushes, and gives what the peer has seen once it has `total` bytes.
    async fn deliver(&mut self, total: u64) -> Check<Seen> {
        let flushed = self.lab.expect("`flush` to end", self.messages.flush());
        flushed.await.succeeds("`flush`")?;
        self.lab.observe(&self.peer, Until::Received(total)).await
    }

    async fn next(&mut self) -> Result<Option<Message>, ReadError> {
        self.lab.expect("a message", self.messages.receive()).await
    }

    async fn receives(&mut self, expected: impl Into<Message>) -> Check {
        let (expected, seen) = (expected.into(), self.next().await.succeeds("`receive`")?);
        let outline = |m: &Message| (matches!(m, Message::Text(_)), m.as_bytes().len());
        let outlines = (seen.as_ref().map(outline), Some(outline(&expected)));
        equal("the next message (is text, length)", outlines.0, outlines.1)?;
        ensure(seen == Some(expected), "the bytes that were sent", "others")
    }

    async fn is_reset(&mut self) -> Check<Reset> {
        match self.next().await {
            Err(ReadError::Reset(reset)) => Ok(reset),
            other => Err(Stop::broken("a reset", format_args!("{other:?}"))),
        }
    }
}

fn small(send_buffer: usize, read_buffer: usize) -> Check<Limits> {
    let limits = Limits::default().with_send_buffer(send_buffer)?;
    Ok(limits.with_read_buffer(read_buffer)?)
}

pub(crate) async fn one_send_is_one_message_of_its_kind(lab: &Lab<'_>) -> Check {
    // The small buffer cuts headers and characters.
    for limits in [Limits::default(), small(3, 64)?] {
        let mut socket = Socket::open(lab, limits).await?;
        let text = "\u{feff}naïve 🦀";
        let messages: [Message; 6] = [
            text.into(),
            "".into(),
            vec![].into(),
            text.as_bytes().into(),
            "x".repeat(126).into(),
            vec![0xff].into(),
        ];
        let outline = |m: &Message| (matches!(m, Message::Text(_)), m.as_bytes().len() as u64);
        let expected: Vec<_> = messages.iter().map(outline).collect();
        let all: Vec<u8> = messages
            .iter()
            .flat_map(Message::as_bytes)
            .copied()
            .collect();
        for message in messages {
            socket.send(message).await?;
        }
        let seen = socket.deliver(all.len() as u64).await?;
        equal("the messages (is text, length)", seen.messages, expected)?;
        equal("the hash of their bytes", seen.hash, crc32fast::hash(&all))?;
    }
    Ok(())
}

pub(crate) async fn messages_arrive_whole_with_their_kind(lab: &Lab<'_>) -> Check {
    for limits in [Limits::default(), small(64, 1)?] {
        let mut socket = Socket::open(lab, limits).await?;
        let text = "\u{feff}naïve 🦀";
        let (head, tail) = text.as_bytes().split_at(text.len() - 2);
        socket
            .tell([
                frame(LAST | BINARY, &[]),
                frame(BINARY, &[0, 1]),
                frame(PING, &[9]),
                frame(CONTINUATION, &[]),
                frame(LAST | CONTINUATION, &[255]),
                frame(LAST | TEXT, &[]),
                // The fragments part inside a character.
                frame(TEXT, head),
                frame(LAST | CONTINUATION, tail),
                Step::Say(vec![7; 126]),
                Step::Finish,
            ])
            .await?;
        socket.receives(vec![]).await?;
        socket.receives(vec![0, 1, 255]).await?;
        socket.receives("").await?;
        socket.receives(text).await?;
        socket.receives(vec![7; 126]).await?;
        equal("the end", socket.next().await, Ok(None))?;
    }
    Ok(())
}

pub(crate) async fn a_message_may_be_larger_than_both_buffers(lab: &Lab<'_>) -> Check {
    const SIZE: usize = 400_000;
    let mut socket = Socket::open(lab, Limits::default()).await?;
    socket.send(pattern::bytes(0, SIZE)).await?;
    socket.send(pattern::bytes(SIZE as u64, 1)).await?;
    let seen = socket.deliver(SIZE as u64 + 1).await?;
    intact(&seen, SIZE as u64 + 1)?;
    let expected = vec![(false, SIZE as u64), (false, 1)];
    equal("the messages (is text, length)", seen.messages, expected)?;
    socket.tell([Step::Say(pattern::bytes(0, SIZE))]).await?;
    socket.receives(pattern::bytes(0, SIZE)).await
}

pub(crate) async fn a_borrowed_message_is_sent_as_an_owned_one(lab: &Lab<'_>) -> Check {
    const SIZES: [usize; 7] = [0, 1, 126, 20_000, 65_536, 400_000, 2];
    let mut socket = Socket::open(lab, Limits::default()).await?;
    let (mut sent, mut expected) = (0, Vec::new());
    for size in SIZES {
        let bytes = pattern::bytes(sent, size);
        let borrowed = lab.expect("room for a message", socket.messages.send_ref(&bytes[..]));
        borrowed.await.succeeds("`send_ref`")?;
        socket
            .send(pattern::bytes(sent + size as u64, size))
            .await?;
        sent += 2 * size as u64;
        expected.extend([(false, size as u64); 2]);
    }
    intact(&socket.deliver(sent).await?, sent)?;
    let text = lab.expect("room for a message", socket.messages.send_ref("naïve"));
    text.await.succeeds("`send_ref`")?;
    expected.push((true, 6));
    let seen = socket.deliver(sent + 6).await?;
    equal("the messages (is text, length)", seen.messages, expected)
}

pub(crate) async fn a_lent_message_is_given_once(lab: &Lab<'_>) -> Check {
    let large = pattern::bytes(0, 400_000);
    let mut socket = Socket::open(lab, Limits::default()).await?;
    socket
        .tell([
            frame(LAST | TEXT, "naïve".as_bytes()),
            frame(LAST | BINARY, &[]),
            frame(TEXT, b"in "),
            frame(LAST | CONTINUATION, b"fragments"),
            Step::Say(large.clone()),
            Step::Say(vec![1]),
            Step::Say(vec![2]),
            Step::Finish,
        ])
        .await?;
    for expected in [
        MessageRef::Text("naïve"),
        MessageRef::Binary(&[]),
        MessageRef::Text("in fragments"),
        MessageRef::Binary(&large),
        MessageRef::Binary(&[1]),
    ] {
        let lent = lab.expect("a message", socket.messages.receive_ref()).await;
        let is_expected = lent.succeeds("`receive_ref`")? == Some(expected);
        ensure(is_expected, "the message that was sent", "another")?;
    }
    socket.receives(vec![2]).await?;
    let end = lab.expect("the end", socket.messages.receive_ref()).await;
    equal("the end", end, Ok(None))
}

pub(crate) async fn a_cancelled_receive_keeps_its_part(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    socket.tell([frame(TEXT, b"one ")]).await?;
    let early = lab.within(1, socket.messages.receive()).await?;
    equal("the result before the last fragment", early, None)?;
    socket.tell([frame(LAST | CONTINUATION, b"piece")]).await?;
    socket.receives("one piece").await
}

pub(crate) async fn a_stalled_reader_stops_messages(lab: &Lab<'_>) -> Check {
    const SIZE: usize = 300_000;
    let mut socket = Socket::open(lab, Limits::default()).await?;
    lab.ask("the peer to pause", socket.peer.pause()).await?;
    let mut sent = 0;
    while let Some(result) = {
        let send = socket.messages.send(pattern::bytes(sent, SIZE));
        lab.within(2, send).await?
    } {
        result.succeeds("`send`")?;
        lab.progress.note();
        sent += SIZE as u64;
        ensure(
            sent < UNBOUNDED,
            "a peer that does not read to stop `send`",
            sent,
        )?;
    }
    // The send that was cancelled has left nothing behind.
    lab.ask("the peer to resume", socket.peer.resume()).await?;
    socket.send(pattern::bytes(sent, 1)).await?;
    intact(&socket.deliver(sent + 1).await?, sent + 1)
}

pub(crate) async fn the_limit_holds_for_messages(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default().with_websocket_message(100)?).await?;
    socket.tell([Step::Say(vec![1; 100])]).await?;
    socket.receives(vec![1; 100]).await?;
    let fragments = [frame(BINARY, &[2; 100]), frame(LAST | CONTINUATION, &[2])];
    socket.tell(fragments).await?;
    equal(
        "the reset",
        socket.is_reset().await?.kind(),
        ResetKind::Overflow,
    )?;
    aborted(&lab.observe(&socket.peer, Until::Ended).await?)
}

pub(crate) async fn messages_before_a_close_code_are_kept(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    let close = frame(LAST | 0x8, b"\x0f\xa1over quota");
    // The peer does not know that this is a Close, and would send a second in answer to the echo.
    socket.tell([Step::Say(vec![1]), close, Step::Cut]).await?;
    socket.receives(vec![1]).await?;
    let reset = socket.is_reset().await?;
    equal("the close code", reset.close_code(), Some(4001))?;
    let has_reason = reset.message().contains("over quota");
    ensure(has_reason, "the reset to give the reason", reset)
}

pub(crate) async fn a_close_carries_its_code_and_reason(lab: &Lab<'_>) -> Check {
    for (code, reason) in [(4001, "adieu ✓"), (1000, "done")] {
        let mut socket = Socket::open(lab, Limits::default()).await?;
        socket.send(pattern::bytes(0, 300_000)).await?;
        // The peer answers any other code by itself, with the same one.
        socket
            .tell([Step::AwaitEnd, Step::Close(Some(code))])
            .await?;
        let closed = lab.expect("the close to end", socket.messages.close_with(code, reason));
        closed.await.succeeds("`close_with`")?;
        let seen = lab.observe(&socket.peer, Until::Ended).await?;
        intact(&seen, 300_000)?;
        let expected = (Some(End::Close(Some(code))), reason);
        equal("the Close", (seen.end, &*seen.close_reason), expected)?;
    }
    Ok(())
}

pub(crate) async fn a_drop_delivers_the_message_and_a_close(lab: &Lab<'_>) -> Check {
    // The larger is not all in the send buffer when it is dropped.
    for size in [100, 1_000_000] {
        let mut socket = Socket::open(lab, Limits::default()).await?;
        socket.tell([Step::AwaitEnd, Step::Finish]).await?;
        socket.send(pattern::bytes(0, size)).await?;
        drop(socket.messages);
        let seen = lab.observe(&socket.peer, Until::Ended).await?;
        intact(&seen, size as u64)?;
        let expected = vec![(false, size as u64)];
        equal("the messages (is text, length)", seen.messages, expected)?;
        equal("the end", seen.end, Some(End::Close(Some(1000))))?;
    }
    Ok(())
}

pub(crate) async fn a_reset_aborts_a_message_socket(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    socket.send("flushed").await?;
    socket.deliver(7).await?;
    socket.messages.reset();
    aborted(&lab.observe(&socket.peer, Until::Ended).await?)
}

pub(crate) async fn a_hang_up_at_our_close_is_clean(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    let reply = Step::Say(vec![1]);
    socket
        .tell([Step::AwaitReceived(7), reply, Step::AwaitEnd, Step::Cut])
        .await?;
    socket.send("request").await?;
    socket.receives(vec![1]).await?;
    let closed = lab.expect("the close to end", socket.messages.close());
    closed.await.succeeds("`close`")
}

pub(crate) async fn a_close_during_a_long_message_is_answered(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    lab.ask("the peer to pause", socket.peer.pause()).await?;
    socket.send(pattern::bytes(0, 8 << 20)).await?;
    lab.within(1, socket.messages.flush()).await?;
    socket.tell([Step::Close(Some(1000))]).await?;
    lab.ask("the peer to resume", socket.peer.resume()).await?;
    equal("the end", socket.next().await, Ok(None))?;
    drop(socket.messages);
    let seen = lab.observe(&socket.peer, Until::Ended).await?;
    equal("the answer", seen.end, Some(End::Close(Some(1000))))
}

pub(crate) async fn a_wait_for_a_message_answers_pings(lab: &Lab<'_>) -> Check {
    let mut socket = Socket::open(lab, Limits::default()).await?;
    socket.tell([frame(TEXT, b"a"), frame(PING, b"?")]).await?;
    let pong = lab.observe(&socket.peer, Until::Pongs(1));
    match select(pin!(pong), pin!(socket.messages.receive())).await {
        Either::Left((seen, _)) => equal("the pong", &seen?.last_pong[..], b"?"),
        Either::Right((early, _)) => ensure(false, "no message before its end", early),
    }
}
