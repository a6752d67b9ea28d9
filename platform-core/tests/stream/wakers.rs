//! Rule 3: who is woken, and how much one poll does.

use std::task::Poll;

use platform_core::{Stream, StreamExt};
use scripted_wire::{Arrival, Task, TestStream, pair};

#[test]
fn a_call_that_creates_work_wakes_the_latest_waiter_alone() {
    let calls: [fn(&mut TestStream); 5] = [
        |stream| stream.send(b"x").unwrap(),
        |stream| stream.consume(1).unwrap(),
        Stream::close_send,
        Stream::begin_close,
        Stream::reset,
    ];
    for (index, call) in calls.into_iter().enumerate() {
        let (mut stream, peer) = pair(4, 4);
        peer.say(b"full and more");
        let (old, new) = (Task::default(), Task::default());
        old.settle(&mut stream);
        new.settle(&mut stream);
        call(&mut stream);
        assert!(new.take_wake() && !old.take_wake(), "call {index}");
    }
}

#[test]
fn a_call_that_changes_nothing_wakes_nobody() {
    let (mut stream, _peer) = pair(4, 4);
    let task = Task::default();
    stream.begin_close();
    task.settle(&mut stream);
    stream.send(b"").unwrap();
    stream.consume(0).unwrap();
    stream.close_send();
    stream.begin_close();
    assert!(!task.take_wake());
}

#[test]
fn a_reader_that_is_never_kept_waiting_still_yields() {
    let (mut stream, peer) = pair(1, 1);
    peer.say(&[0; 1000]);
    let task = Task::default();
    let reader = async {
        while stream.fill(1).await.unwrap().is_some() {
            stream.consume(1).unwrap();
        }
    };
    assert_eq!(task.poll(reader), Poll::Pending);
    assert!(task.take_wake());
    assert!(
        !peer.script().arrivals.is_empty(),
        "it read all in one poll"
    );
}

#[test]
fn a_flood_that_shows_nothing_yields() {
    let floods: [fn() -> Arrival; 2] = [|| Arrival::Nothing, || Arrival::Read(vec![0])];
    for arrival in floods {
        let (mut stream, peer) = pair(4, 4);
        let task = Task::default();
        stream.begin_close();
        task.settle(&mut stream);
        (0..1000).for_each(|_| peer.deliver(arrival()));
        task.take_wake();
        assert_eq!(task.poll(stream.update()), Poll::Pending);
        assert!(task.take_wake());
        assert!(peer.script().arrivals.len() > 900);
    }
}

#[test]
fn a_sender_that_is_never_kept_waiting_still_reads() {
    let (mut stream, peer) = pair(4, 1);
    peer.grant(100);
    peer.say(b"in");
    let sent = Task::default().poll(stream.send_from(&mut &b"abcd"[..]));
    assert_eq!(sent, Poll::Ready(Ok(())));
    assert_eq!(stream.read_buffer().bytes(), b"in");
}
