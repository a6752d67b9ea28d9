use std::{
    pin::pin,
    sync::atomic::Ordering,
    task::{Context, Waker},
};

use adapter_smoldot::StreamError;
use platform_core::{Limits, ResetKind, wire::Received};
use smoldot_light::platform::PlatformRef;

use crate::{CAPACITY, Task, WEBRTC, at_once, platform};

#[test]
fn a_closed_channel_is_an_error_after_its_last_byte() {
    let mut task = Task::channel();
    task.script.change(|world| {
        world.arriving.extend(b"\x02\x08\x00");
        world.end = Some(Ok(Received::End));
    });
    let mut read = Vec::new();
    let outcome = task.run(|io| {
        assert!(io.expected_incoming_bytes.is_some() && io.write_bytes_queueable.is_some());
        read.extend(io.incoming_bytes_take(1).unwrap().unwrap_or_default());
    });
    assert_eq!(outcome, Err(StreamError::ChannelClosed));
    assert_eq!(read, b"\x02\x08\x00");
}

#[test]
fn both_flags_fit_behind_a_full_buffer() {
    let mut task = Task::channel();
    let mut written = 0;
    // Frames as large as smoldot makes them, with the longest header.
    task.run(|io| {
        let payload = io.write_bytes_queueable.unwrap().saturating_sub(8);
        if payload > 0 {
            io.write_out(vec![1; payload + 7]);
            written += payload + 7;
        }
    })
    .unwrap();
    let mut flags = vec![b"\x04\x08\x03\x12\x00", b"\x04\x08\x00\x12\x00"];
    task.prompt(|io| io.write_out(flags.pop().map_or(Vec::new(), |flag| flag.to_vec())))
        .unwrap();
    task.script.change(|world| world.window = usize::MAX);
    task.run(|_| {}).unwrap();
    assert_eq!(task.script.world().sent.len(), written + 10);
    assert!((CAPACITY - 8..=CAPACITY).contains(&(written + 10)));
}

/// A frame whose length takes three bytes.
fn frame(length: usize) -> Vec<u8> {
    let prefix = [length | 0x80, length >> 7 | 0x80, length >> 14].map(|byte| byte as u8);
    [&prefix[..], &vec![0xff; length]].concat()
}

#[test]
fn a_frame_fits_whatever_the_read_buffer_and_no_more_is_held() {
    // The second is litep2p's full frame.
    for length in [16_384, 16_388, 257 * 1024] {
        let mut task = Task::channel();
        task.script
            .change(|world| world.arriving.extend(frame(length).repeat(3)));
        let mut held = 0;
        task.run(|io| {
            io.expected_incoming_bytes = Some(16 << 20);
            held = io.incoming_buffer.len();
        })
        .unwrap();
        assert_eq!(held, 3 + length);

        // The reader has paused with a frame waiting, and now goes on.
        let mut taken = 0;
        task.prompt(|io| {
            if let Some(bytes) = io.incoming_bytes_take(3 + length).unwrap() {
                assert!(bytes == frame(length));
                taken += 1;
            }
        })
        .unwrap();
        assert_eq!(taken, 3);
    }
}

#[test]
fn small_frames_are_held_only_up_to_the_read_buffer() {
    let mut task = Task::channel();
    task.script
        .change(|world| world.arriving.extend(b"\x02\x12\x00".repeat(10_000)));
    let mut held = 0;
    task.run(|io| held = io.incoming_buffer.len()).unwrap();
    assert_eq!(held, CAPACITY);
}

#[test]
fn a_larger_frame_is_an_error() {
    for prefix in [[0x81, 0x88, 0x10], [0x80, 0x80, 0x7f], [0xff, 0xff, 0xff]] {
        let mut task = Task::channel();
        task.script.change(|world| world.arriving.extend(prefix));
        let Err(StreamError::Reset(reset)) = task.run(|_| {}) else {
            panic!("{prefix:x?} was accepted");
        };
        assert_eq!(reset.kind(), ResetKind::Protocol);
    }
}

#[test]
fn no_frame_is_too_large_for_rust_libp2p() {
    let (script, platform) = platform();
    script.world().limits = Limits::default();
    let mut task = Task::channel_on((script, platform));
    let mut credit = None;
    task.run(|io| credit = io.write_bytes_queueable).unwrap();
    assert_eq!(credit, Some(8192));
}

#[test]
fn a_peer_has_only_so_many_substreams_at_once() {
    let (script, platform) = platform();
    let mut connection = at_once(platform.connect_multistream(WEBRTC)).connection;
    let mut accept = |count| {
        script.world().inbound = count;
        let cx = &mut Context::from_waker(Waker::noop());
        let polls = (0..count).map(|_| pin!(platform.next_substream(&mut connection)).poll(cx));
        polls.filter(|poll| poll.is_ready()).collect::<Vec<_>>()
    };
    let mut live = accept(300);
    assert_eq!(live.len(), 256);
    assert!(script.world().aborted);
    live.pop();
    assert_eq!(accept(5).len(), 1);
}

#[test]
fn a_busy_channel_lets_other_tasks_run() {
    let mut task = Task::channel();
    task.woken.0.store(false, Ordering::SeqCst);
    let waker = Waker::from(task.woken.clone());
    let yielded = (0..100).any(|_| {
        let stream = task.stream.as_mut();
        task.platform
            .read_write_access(stream)
            .unwrap()
            .wake_up_asap();
        let wait = task.platform.wait_read_write_again(task.stream.as_mut());
        pin!(wait)
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    });
    assert!(yielded && task.woken.0.load(Ordering::SeqCst));
}
