//! Handles in different tasks (rules 1 and 3).

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::{
    task::{Context, Waker},
    time::Duration,
};
use std::sync::Mutex;

use platform_core::{ConnectionExt, Framing, Limits, Stream};

use super::rig::*;
use crate::webrtc::{ChannelEvent, frame::Flag::*};

#[test]
fn a_waiter_is_woken_whatever_became_of_the_handle_that_polled_last() {
    for dropped in [false, true] {
        let (peer, mut connection, mut stream) = Peer::connect();
        let (_, mut last) = peer.accept(&mut connection);
        let task = settle(&mut stream);
        settle(&mut last);
        let _kept = (!dropped).then_some(last);
        assert!(!task.was_woken());
        peer.say(FIRST, b"news");
        assert!(task.was_woken());
    }
}

#[test]
fn a_change_that_another_handle_finds_wakes_only_its_owner() {
    let (peer, mut connection, mut stream) = Peer::connect();
    let (_, mut bystander) = peer.accept(&mut connection);
    peer.script().holds_messages = true;
    stream.send(b"x").unwrap();
    let (owner, other) = (settle(&mut stream), settle(&mut bystander));
    // As in a browser, where the backend wakes nobody and calls the driver.
    peer.emit_quietly(ChannelEvent::Drained(FIRST, 4));
    connection.driver().drive();
    assert!(owner.was_woken() && !other.was_woken());
}

#[test]
fn a_substream_with_a_full_buffer_still_drives_the_others() {
    let limits = Limits::default().with_read_buffer(1).unwrap();
    let (peer, mut connection, mut full) = Peer::connect_with(limits, Framing::Libp2p);
    let (id, _unpolled) = peer.accept(&mut connection);
    peer.say(FIRST, b"more than fits");
    let task = settle(&mut full);
    peer.signal(id, Fin);
    assert!(task.was_woken());
    settle(&mut full);
    assert_eq!(peer.calls(), [flag(id, FinAck)]);
}

#[test]
fn a_flood_of_events_is_taken_a_part_at_a_time() {
    let (peer, mut connection, mut stream) = Peer::connect();
    (0..5000).for_each(|_| peer.say(FIRST, b"x"));
    let task = Arc::<Task>::default();
    let poll = connection.poll_next_substream(&mut Context::from_waker(&task.clone().into()));
    assert!(poll.is_pending() && task.was_woken());
    assert!(connection.shared.peek(|all| all.channel(FIRST).unread()) < 1000);
    assert_eq!(read(&mut stream).len(), 5000);
}

/// An executor that has shut down drops a task, and the handles in it, when it is woken.
#[test]
fn a_waker_may_drop_a_handle() {
    struct Doomed(Mutex<Option<Substream>>);
    impl Wake for Doomed {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().take();
        }
    }

    let (peer, mut connection, mut stream) = Peer::connect();
    let (id, other) = peer.accept(&mut connection);
    let waker = Waker::from(Arc::new(Doomed(Mutex::new(Some(other)))));
    assert!(
        stream
            .poll_update(&mut Context::from_waker(&waker))
            .is_pending()
    );
    (0..1000).for_each(|_| peer.emit_quietly(ChannelEvent::Drained(FIRST, 0)));
    connection.driver().drive();
    assert_eq!(peer.calls(), [flag(id, Fin), flag(id, StopSending)]);
}

#[test]
fn of_many_waiters_a_few_are_woken_and_the_rest_only_if_none_of_those_comes() {
    let (peer, mut connection, _first) = Peer::connect();
    let accept = |_| peer.accept(&mut connection).1;
    let mut streams: Vec<_> = (0..500).map(accept).collect();
    let tasks: Vec<_> = streams.iter_mut().map(settle).collect();
    let woken = || tasks.iter().filter(|task| task.was_woken()).count();
    peer.say(FIRST, b"news");
    assert!((1..=4).contains(&woken()), "{}", woken());
    peer.pass(Duration::from_millis(25));
    assert_eq!(woken(), 500);
}
