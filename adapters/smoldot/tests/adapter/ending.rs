//! What smoldot means by a drop, and the deadline that it lacks.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll, Waker},
    time::Duration,
};

use platform_core::{Limits, wire::Received};
use smoldot_light::platform::PlatformRef;

use crate::{Task, WEBRTC, Woken, at_once, platform};

#[test]
fn a_drop_resets_unless_both_sides_have_closed() {
    for (ours, theirs) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut task = Task::connected();
        task.script.change(|world| {
            world.window = usize::MAX;
            world.end = theirs.then_some(Ok(Received::End));
        });
        task.run(|_| {}).unwrap();
        task.prompt(|io| {
            if ours {
                io.close_write();
            }
        })
        .unwrap();
        drop(task.stream);
        let world = task.script.world();
        assert_eq!((world.aborted, world.sent_end), (!(ours && theirs), ours));
    }
}

#[test]
fn a_dropped_channel_sends_its_last_frame() {
    let mut task = Task::channel();
    task.script.change(|world| world.window = usize::MAX);
    let mut access = task.platform.read_write_access(task.stream.as_mut());
    access.as_mut().unwrap().write_out(b"\x02\x08\x00".to_vec());
    drop(access);
    drop(task.stream);
    let world = task.script.world();
    assert_eq!(world.sent, b"\x02\x08\x00");
    assert!(!world.aborted);
}

#[test]
fn a_dropped_connection_resets_unless_a_substream_is_held() {
    for holds_substream in [false, true] {
        let (script, platform) = platform();
        let mut connection = at_once(platform.connect_multistream(WEBRTC)).connection;
        platform.open_out_substream(&mut connection);
        let substream = at_once(platform.next_substream(&mut connection));
        let _held = substream.filter(|_| holds_substream);
        drop(connection);
        assert_eq!(script.world().connection_is_reset, !holds_substream);
    }
}

#[test]
fn the_handshake_has_the_connect_timeout() {
    let timeout = Limits::default().connect_timeout();
    // smoldot asks for its second substream when the handshake has succeeded.
    for (opens, is_given_up) in [(1, true), (2, false)] {
        let (script, platform) = platform();
        let mut connection = at_once(platform.connect_multistream(WEBRTC)).connection;
        for _ in 0..opens {
            platform.open_out_substream(&mut connection);
            at_once(platform.next_substream(&mut connection)).unwrap();
        }
        let woken = Arc::new(Woken(false.into()));
        let waker = Waker::from(woken.clone());
        let mut poll = || {
            let next = pin!(platform.next_substream(&mut connection));
            let next = next.poll(&mut Context::from_waker(&waker));
            next.map(|substream| substream.is_some())
        };
        script.change(|world| world.now = timeout - Duration::from_millis(1));
        assert_eq!(poll(), Poll::Pending);
        script.change(|world| world.now = timeout);
        assert_eq!(woken.0.load(Ordering::SeqCst), is_given_up);
        assert_eq!(poll() == Poll::Ready(false), is_given_up);
        assert_eq!(script.world().connection_is_reset, is_given_up);
    }
}
