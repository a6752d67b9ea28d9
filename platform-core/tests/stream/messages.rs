//! Messages over a scripted wire, which gives and takes frames in any pieces.

use std::{
    cell::Cell,
    task::{
        Context,
        Poll::{self, Pending, Ready},
    },
};

use platform_core::{
    Limits, Message, MessageRef, Messages, ReadError, Reset, ResetKind, SendError, SendState,
    wire::{Buffered, Inbox, Received, SendFailure, Wire},
};
use scripted_wire::{Arrival, Peer, Task, TestStream, pair, reason};

fn socket(read_buffer: usize, send_buffer: usize) -> (Messages<TestStream>, Peer) {
    let (stream, peer) = pair(read_buffer, send_buffer);
    let limits = Limits::default().with_websocket_message(100_000).unwrap();
    (Messages::new(stream, &limits), peer)
}

/// Polls again for as long as the future wakes itself.
fn settle<F: Future>(future: F) -> Poll<F::Output> {
    let (task, mut future) = (Task::default(), std::pin::pin!(future));
    loop {
        let poll = task.poll(future.as_mut());
        if poll.is_ready() || !task.take_wake() {
            return poll;
        }
    }
}

#[test]
fn what_one_socket_writes_another_reads_through_buffers_of_any_size() {
    let mut random = fastrand::Rng::with_seed(24);
    for _ in 0..40 {
        let messages: Vec<Message> = (0..6)
            .map(|_| {
                let length = [0, 1, 125, 126, 65_535, 65_536, 300][random.usize(..7)];
                match random.bool() {
                    true => "é".repeat(length / 2).into(),
                    false => vec![random.u8(..); length].into(),
                }
            })
            .collect();
        let mut size = || [7, 11, 1000, 1 << 17][random.usize(..4)];
        let ((mut sender, far), (mut receiver, near)) = (socket(1, size()), socket(size(), 1));
        far.grant(usize::MAX / 2);
        for message in &messages {
            assert_eq!(settle(sender.send(message.clone())), Ready(Ok(())));
        }
        assert_eq!(settle(sender.flush()), Ready(Ok(())));
        for piece in far.script().written.chunks(size()) {
            near.say(piece);
        }
        near.deliver(Arrival::End);
        for message in messages {
            assert_eq!(settle(receiver.receive()), Ready(Ok(Some(message))));
        }
        assert_eq!(settle(receiver.receive()), Ready(Ok(None)));
    }
}

#[test]
fn one_message_waits_beside_the_send_buffer_and_a_cancelled_send_leaves_nothing() {
    let (mut socket, peer) = socket(8, 4);
    assert_eq!(settle(socket.send("too long")), Ready(Ok(())));
    assert_eq!(socket.status().unflushed, 10);
    assert_eq!(settle(socket.send("cancelled")), Pending);
    let (wanted, writable) = (1, 0);
    let refusal = SendError::NoRoom { wanted, writable };
    let refused = socket.try_send("x").unwrap_err();
    assert_eq!((refused.error, refused.message), (refusal, "x".into()));
    peer.grant(100);
    assert_eq!(settle(socket.send(vec![7])), Ready(Ok(())));
    assert_eq!(settle(socket.flush()), Ready(Ok(())));
    assert_eq!(peer.script().written, b"\x81\x08too long\x82\x01\x07");
}

#[test]
fn a_reply_leaves_before_the_backlog_is_read() {
    let (mut socket, peer) = socket(64, 64);
    peer.grant(100);
    peer.say(b"\x81\x01a\x81\x01b\x81\x01c");
    assert_eq!(settle(socket.receive()), Ready(Ok(Some("a".into()))));
    socket.try_send("reply").unwrap();
    assert_eq!(settle(socket.receive()), Ready(Ok(Some("b".into()))));
    assert_eq!(peer.script().written, b"\x81\x05reply");
}

#[test]
fn a_close_follows_the_waiting_message_and_discards_input_meanwhile() {
    let (mut socket, peer) = socket(2, 4);
    socket.try_send("the last").unwrap();
    for (code, reason) in [(1005, ""), (2000, ""), (1000, &*"x".repeat(124))] {
        let refused = settle(socket.close_with(code, reason));
        assert_eq!(refused, Ready(Err(SendError::InvalidClose)));
    }
    peer.say(b"\x81\x08unwanted");
    assert_eq!(settle(socket.close_with(4001, "bye")), Pending);
    assert!(peer.script().arrivals.is_empty());
    assert_eq!(socket.status().send, SendState::Closing);
    assert_eq!(
        socket.try_send("late").unwrap_err().error,
        SendError::Closed
    );
    assert_eq!(settle(socket.receive()), Ready(Err(ReadError::Discarding)));
    peer.grant(100);
    assert_eq!(settle(socket.close()), Pending);
    assert_eq!(
        peer.script().written,
        b"\x81\x08the last\x88\x05\x0f\xa1bye"
    );
    assert!(peer.script().close_sent);
    peer.deliver(Arrival::End);
    assert_eq!(settle(socket.close()), Ready(Ok(())));
}

#[test]
fn a_stop_fails_the_close_of_a_socket_that_holds_a_message() {
    let (mut socket, peer) = socket(8, 4);
    socket.try_send("never sent").unwrap();
    assert_eq!(settle(socket.close()), Pending);
    peer.fail_sends(SendFailure::Stopped);
    peer.deliver(Arrival::End);
    assert_eq!(settle(socket.close()), Ready(Err(SendError::Stopped)));
}

#[test]
fn a_part_of_a_message_is_never_given() {
    let reset = reason(ResetKind::Peer);
    let (wanted, available) = (3, 2);
    for (end, error) in [
        (Arrival::End, ReadError::CutOff { wanted, available }),
        (Arrival::Failure(reset.clone()), reset.into()),
    ] {
        let (mut socket, peer) = socket(64, 4);
        peer.say(b"\x82\x00\x01\x02ab");
        peer.deliver(end);
        assert_eq!(settle(socket.receive()), Ready(Ok(Some(vec![].into()))));
        assert_eq!(settle(socket.receive()), Ready(Err(error)));
    }
}

#[test]
fn a_faulty_backends_frames_reset_the_socket() {
    for (frames, kind) in [
        (&b"\x80\x00"[..], ResetKind::Protocol),
        (b"\x01\x00\x82\x00", ResetKind::Protocol),
        (b"\x89\x00", ResetKind::Protocol),
        (b"\x81\x01\xff", ResetKind::Protocol),
        (
            b"\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff",
            ResetKind::Overflow,
        ),
    ] {
        let (mut socket, peer) = socket(64, 4);
        peer.say(frames);
        let Ready(Err(ReadError::Reset(reset))) = settle(socket.receive()) else {
            panic!("{frames:?} passed");
        };
        assert_eq!(reset.kind(), kind);
        assert_eq!(socket.status().reset, Some(&reset));
        assert!(peer.script().aborted);
    }
}

#[test]
fn memory_follows_the_bytes_that_came_and_not_the_claim() {
    let (mut socket, peer) = socket(64, 4);
    peer.say(b"\x82\x7e\xff\xffsome");
    let held = allocation_counter::measure(|| assert_eq!(settle(socket.receive()), Pending));
    assert!(held.bytes_max < 1024, "{held:?}");
}

#[test]
fn a_lent_message_allocates_nothing_and_a_reply_leaves_before_the_next() {
    let (mut socket, peer) = socket(64, 64);
    peer.grant(100);
    peer.say(b"\x81\x01a\x82\x01b\x81\x01c\x81\x01d");
    let text = |text| Ready(Ok(Some(MessageRef::Text(text))));
    assert_eq!(settle(socket.receive_ref()), text("a"));
    let task = Task::default();
    let allocated = allocation_counter::measure(|| {
        let bytes = MessageRef::Binary(b"b");
        assert_eq!(task.poll(socket.receive_ref()), Ready(Ok(Some(bytes))));
    });
    assert_eq!(allocated.count_total, 0);
    assert_eq!(settle(socket.send_ref("reply")), Ready(Ok(())));
    assert_eq!(settle(socket.receive_ref()), text("c"));
    assert_eq!(peer.script().written, b"\x81\x05reply");
    assert_eq!(settle(socket.receive()), Ready(Ok(Some("d".into()))));
    assert_eq!(settle(socket.receive_ref()), Pending);
}

#[test]
fn false_text_is_not_lent_nor_what_follows_it() {
    let (mut socket, peer) = socket(64, 64);
    peer.say(b"\x81\x01\xff\x81\x01a");
    for _ in 0..2 {
        let Ready(Err(ReadError::Reset(reset))) = settle(socket.receive_ref()) else {
            panic!("a message was lent");
        };
        assert_eq!(reset.kind(), ResetKind::Protocol);
    }
    assert!(peer.script().aborted);
}

#[test]
fn a_borrowed_send_keeps_its_rest_and_a_cancelled_one_leaves_nothing() {
    let (mut socket, peer) = socket(8, 4);
    assert_eq!(settle(socket.send_ref("too long")), Ready(Ok(())));
    assert_eq!(socket.status().unflushed, 10);
    assert_eq!(settle(socket.send_ref("cancelled")), Pending);
    peer.grant(100);
    assert_eq!(settle(socket.send_ref(&vec![7])), Ready(Ok(())));
    assert_eq!(settle(socket.flush()), Ready(Ok(())));
    assert_eq!(peer.script().written, b"\x81\x08too long\x82\x01\x07");
}

#[test]
fn small_messages_gather_until_the_next_wait() {
    let (mut socket, peer) = socket(64, 1 << 17);
    peer.grant(1 << 17);
    for _ in 0..100 {
        assert_eq!(settle(socket.send("owned")), Ready(Ok(())));
        assert_eq!(settle(socket.send_ref("lent")), Ready(Ok(())));
    }
    assert_eq!(peer.script().written, b"");
    assert_eq!(settle(socket.receive_ref()), Pending);
    let expected = b"\x81\x05owned\x81\x04lent".repeat(100);
    assert_eq!(peer.script().written, expected);
}

#[test]
fn a_large_message_is_read_past_the_read_buffer() {
    const SIZE: usize = 100_000;
    let payload: Vec<u8> = (0..251).cycle().take(SIZE).collect();
    let header = [&b"\x82\x7f"[..], &(SIZE as u64).to_be_bytes()].concat();
    let (mut socket, peer) = socket(64, 4);
    peer.deliver(Arrival::Read([&header, &payload[..10_000]].concat()));
    assert_eq!(settle(socket.receive()), Pending);
    peer.deliver(Arrival::Read([&payload[10_000..], b"\x81\x01a"].concat()));
    // Through a buffer of 64 bytes, this would take many yields.
    let received = Task::default().poll(socket.receive());
    assert!(received == Ready(Ok(Some(payload.into()))));
    assert_eq!(settle(socket.receive()), Ready(Ok(Some("a".into()))));
    assert_eq!(socket.details().bytes_received, 10 + SIZE as u64 + 3);
}

#[test]
fn a_reply_leaves_before_a_large_message_that_an_earlier_wait_has_read() {
    let header = [&b"\x82\x7f"[..], &100_000_u64.to_be_bytes()].concat();
    let (mut socket, peer) = socket(64, 64);
    peer.say(&[&header[..], &[0; 10_000]].concat());
    assert_eq!(settle(socket.receive_ref()), Pending);
    peer.say(&[0; 90_000]);
    assert_eq!(settle(socket.send_ref("reply")), Ready(Ok(())));
    assert_eq!(settle(socket.flush()), Pending);
    peer.grant(100);
    assert!(matches!(settle(socket.receive_ref()), Ready(Ok(Some(_)))));
    assert_eq!(peer.script().written, b"\x81\x05reply");
}

/// It hands over chunks, as a browser's wire does. It soils the space that it is lent, and so can count
/// the bytes that are zeroed for it.
struct Chunked<'a> {
    chunks: std::slice::Chunks<'a, u8>,
    zeroed: &'a Cell<usize>,
}

impl Wire for Chunked<'_> {
    fn signals_half_close(&self) -> bool {
        false
    }

    fn poll_receive(
        &mut self,
        _: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let _ = inbox.read_with::<Reset>(|space| {
            let zeros = space.iter().filter(|&&byte| byte == 0).count();
            self.zeroed.set(self.zeroed.get() + zeros);
            space.fill(1);
            Pending
        });
        let Some(chunk) = self.chunks.next() else {
            return Pending;
        };
        inbox.hand_over(chunk.to_vec());
        Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, _: &mut Context<'_>, _: &[u8]) -> Poll<Result<usize, SendFailure>> {
        Pending
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        Pending
    }

    fn abort(&mut self, _: &Reset) {}
}

#[test]
fn room_that_a_wire_leaves_unused_is_zeroed_only_once() {
    const SIZE: usize = 300_000;
    let payload: Vec<u8> = (0..251).cycle().take(SIZE).collect();
    let frame = [&b"\x82\x7f"[..], &(SIZE as u64).to_be_bytes(), &payload].concat();
    let (chunks, zeroed) = (frame.chunks(4096), &Cell::new(0));
    let limits = Limits::default().with_read_buffer(4096).unwrap();
    let stream = Buffered::new(Chunked { chunks, zeroed }, &limits);
    let mut socket = Messages::new(stream, &limits);
    assert!(settle(socket.receive()) == Ready(Ok(Some(payload.into()))));
    assert!(
        zeroed.get() < 2 * SIZE,
        "{} bytes were zeroed",
        zeroed.get()
    );
}

#[cfg(feature = "std")]
#[test]
fn the_halves_of_the_adapter_are_both_woken() {
    use futures::{SinkExt, StreamExt};

    let (socket, peer) = socket(8, 4);
    let (mut sink, mut incoming) = platform_core::MessageIo::new(socket).split();
    let (reading, writing) = (Task::default(), Task::default());
    assert_eq!(reading.poll(incoming.next()), Pending);
    assert_eq!(writing.poll(sink.send("too long".into())), Pending);
    assert_eq!(reading.poll(incoming.next()), Pending);
    assert_eq!(writing.poll(sink.flush()), Pending);
    reading.take_wake();
    peer.say(b"\x81\x02in");
    assert!(reading.take_wake());
    assert_eq!(reading.poll(incoming.next()), Ready(Some(Ok("in".into()))));
    assert_eq!(reading.poll(incoming.next()), Pending);
    assert_eq!(writing.poll(sink.flush()), Pending);
    writing.take_wake();
    peer.grant(100);
    assert!(writing.take_wake());
    assert_eq!(writing.poll(sink.flush()), Ready(Ok(())));
    assert_eq!(peer.script().written, b"\x81\x08too long");
    assert_eq!(writing.poll(sink.close()), Pending);
    assert_eq!(reading.poll(incoming.next()), Ready(None));
}
