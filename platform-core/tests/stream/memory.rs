//! What the buffers allocate and copy.

use platform_core::{Stream, StreamExt};
use scripted_wire::{Arrival, Task, pair};

#[test]
fn an_owned_chunk_is_shown_in_place_a_window_at_a_time() {
    let ((mut stream, peer), task) = (pair(4, 4), Task::default());
    let chunk = b"0123456789".to_vec();
    let start = chunk.as_ptr();
    peer.deliver(Arrival::Owned(chunk));
    for offset in [0, 3, 6] {
        task.settle(&mut stream);
        let window = stream.read_buffer().bytes();
        assert_eq!(
            (window.as_ptr(), window.len()),
            (start.wrapping_add(offset), 4)
        );
        stream.consume(3).unwrap();
    }
}

#[test]
fn a_huge_limit_costs_nothing_until_it_is_used() {
    let ((mut stream, peer), task) = (pair(1 << 30, 1 << 30), Task::default());
    peer.grant(1);
    peer.say(b"in");
    let allocated = allocation_counter::measure(|| {
        stream.send(b"out").unwrap();
        task.settle(&mut stream);
    });
    assert_eq!(stream.read_buffer().bytes(), b"in");
    assert!(allocated.bytes_max < 128 * 1024, "{allocated:?}");
}

#[test]
fn buffers_that_never_empty_stay_near_their_limits() {
    let ((mut stream, peer), task) = (pair(1000, 1000), Task::default());
    peer.script().written.reserve(200_000);
    let allocated = allocation_counter::measure(|| {
        for _ in 0..1000 {
            stream.send(&vec![0; stream.writable_bytes()]).unwrap();
            peer.grant(100);
            peer.say(&vec![0; 1000 - stream.read_buffer().bytes().len()]);
            task.settle(&mut stream);
            stream.consume(100).unwrap();
        }
    });
    assert!(allocated.bytes_max < 16_000, "{allocated:?}");
}

#[test]
fn a_partly_consumed_read_buffer_takes_at_most_twice_its_limit() {
    for limit in [70_000, 1_100_000] {
        let ((mut stream, peer), task) = (pair(limit, limit), Task::default());
        let step = limit / 10;
        let mut held = 0;
        for _ in 0..40 {
            let measured = allocation_counter::measure(|| {
                peer.say(&vec![0; limit - stream.read_buffer().bytes().len()]);
                task.settle(&mut stream);
                assert_eq!(stream.read_buffer().bytes().len(), limit);
                stream.consume(step).unwrap();
            });
            held += measured.bytes_current;
            assert!(held <= 2 * limit as i64 + 1024, "{held} bytes for {limit}");
        }
    }
}

#[test]
fn idle_streams_hold_no_buffer() {
    let task = Task::default();
    let mut pairs: Vec<_> = (0..100).map(|_| pair(65536, 65536)).collect();
    let allocated = allocation_counter::measure(|| {
        for (stream, peer) in &mut pairs {
            peer.grant(65536);
            peer.say(&[0; 65536]);
            stream.send(&[0; 65536]).unwrap();
            assert!(task.poll(stream.fill(65536)).is_ready());
            stream.consume(65536).unwrap();
            task.settle(stream);
            peer.script().written = Vec::new();
        }
    });
    // What is left is the thread's pool, which all its streams share.
    assert!(allocated.bytes_current < 4 * 65536, "{allocated:?}");
}

#[test]
fn a_small_stream_does_not_inherit_a_busy_neighbours_buffer() {
    let task = Task::default();
    let (mut busy, its_peer) = pair(65536, 65536);
    let mut small: Vec<_> = (0..100).map(|_| pair(1024, 1024)).collect();
    let allocated = allocation_counter::measure(|| {
        for (stream, peer) in &mut small {
            its_peer.say(b"x");
            task.settle(&mut busy);
            busy.consume(1).unwrap();
            peer.say(b"x");
            task.settle(stream);
        }
    });
    assert!(allocated.bytes_current < 400_000, "{allocated:?}");
}
