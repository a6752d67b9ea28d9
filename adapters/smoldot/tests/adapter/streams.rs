use std::time::Duration;

use adapter_smoldot::StreamError;
use platform_core::{Instant, Limits, Reset, ResetKind, wire::Received};
use smoldot_light::platform::{PlatformRef, read_write::ReadWrite};

use crate::{CAPACITY, TCP, Task, at_once, platform};

fn reading(read: &mut Vec<u8>, length: usize) -> impl FnMut(&mut ReadWrite<Instant>) {
    move |io| {
        read.extend(
            io.incoming_bytes_take(length)
                .ok()
                .flatten()
                .unwrap_or_default(),
        )
    }
}

/// A platform that reads only into spare capacity sleeps here until smoldot's 2 s timer. The clock
/// stands still in this test, so a stall would leave bytes unread.
#[test]
fn an_exactly_full_buffer_does_not_stall() {
    for length in [1, CAPACITY - 1, CAPACITY, CAPACITY + 1, 2 * CAPACITY] {
        for asks_for_more in [true, false] {
            let mut task = Task::connected();
            let mut held = 0;
            let mut step = |io: &mut ReadWrite<Instant>| {
                io.wake_up_after(&Instant::from_origin(Duration::from_secs(2)));
                // What `incoming_bytes_take` leaves behind has no spare capacity either.
                io.incoming_buffer.shrink_to_fit();
                held = io.incoming_buffer.len();
                let wanted = if asks_for_more { length + 1 } else { length };
                io.expected_incoming_bytes = Some(wanted);
            };
            task.script
                .change(|world| world.arriving.extend(vec![7; length]));
            task.run(&mut step).unwrap();
            task.script.change(|world| world.arriving.push_back(7));
            task.run(&mut step).unwrap();
            let has_room = asks_for_more || length < CAPACITY;
            assert_eq!(held, length + usize::from(has_room), "{length} bytes");
        }
    }
}

#[test]
fn a_reader_that_learns_late_what_it_wants_gets_another_access() {
    let mut task = Task::connected();
    task.run(|_| {}).unwrap();
    task.script.change(|world| world.arriving.extend(b"late"));
    let (mut read, mut accesses) = (Vec::new(), 0);
    task.run(|io| {
        accesses += 1;
        if accesses > 1 {
            reading(&mut read, 4)(io);
        }
    })
    .unwrap();
    assert_eq!(read, b"late");
}

/// smoldot's multiplexer serves one substream per access, and is silent if that one had no work.
#[test]
fn work_behind_silent_substreams_is_reached() {
    for substreams in 1..=20 {
        let mut task = Task::connected();
        task.script.world().window = usize::MAX;
        task.run(|_| {}).unwrap();
        // Each substream writes, which puts it in line once more. Another one waits behind them.
        let (writes, silences) = (vec![Some(1); substreams], vec![None; substreams]);
        let mut line = [writes, silences, vec![Some(2)]].concat().into_iter();
        task.prompt(|io| io.write_out(line.next().flatten().into_iter().collect()))
            .unwrap();
        assert_eq!(task.script.world().sent.last(), Some(&2), "{substreams}");
    }
}

#[test]
fn a_message_that_interrupts_the_wait_counts_as_work() {
    let mut task = Task::connected();
    task.script.world().window = usize::MAX;
    task.run(|_| {}).unwrap();
    let mut line = [vec![], vec![], vec![2]].into_iter();
    task.prompt(|io| io.write_out(line.next().unwrap_or_default()))
        .unwrap();
    assert_eq!(task.script.world().sent, [2]);
}

#[test]
fn a_reader_that_takes_nothing_slows_the_peer() {
    let mut task = Task::connected();
    task.script
        .change(|world| world.arriving.extend([0; 10 * CAPACITY]));
    task.run(|_| {}).unwrap();
    assert_eq!(task.script.world().arriving.len(), 8 * CAPACITY);
}

#[test]
fn a_stalled_peer_holds_the_writer_to_the_send_buffer() {
    let mut task = Task::connected();
    let mut data = vec![1; 10 * CAPACITY];
    task.run(|io| io.write_from_vec(&mut data)).unwrap();
    assert_eq!(data.len(), 9 * CAPACITY);
    task.script.change(|world| world.window = 100);
    task.run(|io| io.write_from_vec(&mut data)).unwrap();
    assert_eq!(data.len(), 9 * CAPACITY - 100);
}

#[test]
fn writing_past_the_credit_resets_and_leaves_no_hole() {
    let mut task = Task::connected();
    task.run(|_| {}).unwrap();
    task.script.world().window = usize::MAX;
    let mut buffers = vec![vec![1; CAPACITY + 1], vec![2]];
    let outcome = task.prompt(|io| io.write_buffers.append(&mut buffers));
    assert!(matches!(outcome, Err(StreamError::Reset(_))));
    let world = task.script.world();
    assert!(world.aborted && world.sent.is_empty());
}

#[test]
fn the_wait_ends_at_the_deadline_and_keeps_one_timer() {
    let mut task = Task::connected();
    let deadline = Instant::from_origin(Duration::from_secs(5));
    let mut last = Duration::MAX;
    for (seconds, accessed_at) in [(0, 0), (4, 0), (5, 5)] {
        task.script
            .change(|world| world.now = Duration::from_secs(seconds));
        task.run(|io| {
            last = io.now.since_origin();
            io.wake_up_after = (io.now < deadline).then_some(deadline);
        })
        .unwrap();
        assert_eq!(last.as_secs(), accessed_at);
    }
    assert_eq!(task.script.world().timers_made, 1);
}

#[test]
fn each_side_closes_by_itself() {
    let mut task = Task::connected();
    task.run(|_| {}).unwrap();
    task.script.world().window = usize::MAX;
    let mut request = b"request".to_vec();
    task.prompt(|io| {
        io.write_from_vec(&mut request);
        io.close_write();
    })
    .unwrap();
    assert!(task.script.world().sent_end);
    assert_eq!(task.script.world().sent, b"request");

    task.script.change(|world| {
        world.arriving.extend(b"reply");
        world.end = Some(Ok(Received::End));
    });
    let (mut read, mut is_dead) = (Vec::new(), false);
    task.run(|io| {
        reading(&mut read, 1)(io);
        is_dead = io.is_dead();
    })
    .unwrap();
    assert_eq!((&read[..], is_dead), (&b"reply"[..], true));
}

#[test]
fn a_reset_follows_the_last_byte_and_is_told_once() {
    let mut task = Task::connected();
    let reset = Reset::new(ResetKind::Peer, "RST");
    task.script.change(|world| {
        world.arriving.extend([9; 3 * CAPACITY]);
        world.end = Some(Err(reset.clone()));
    });
    let mut read = Vec::new();
    let outcome = task.run(|io| {
        assert!(io.expected_incoming_bytes.is_some() && io.write_bytes_queueable.is_some());
        reading(&mut read, 8)(io);
    });
    assert_eq!((outcome, read.len()), (Err(reset.into()), 3 * CAPACITY));
    // smoldot keeps waiting until its coordinator has answered, and must not spin meanwhile.
    assert_eq!(task.run(|_| {}), Ok(()));
}

#[test]
fn an_echo_survives_any_pacing() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let data: Vec<u8> = (0..8 * CAPACITY).map(|_| rng.u8(..)).collect();
        let mut task = Task::connected();
        let (mut unsent, mut held, mut left) = (&data[..], Vec::new(), data.len());
        let mut wanted = 1;
        for _ in 0..200 {
            let (now, later) = unsent.split_at(rng.usize(..2 * CAPACITY).min(unsent.len()));
            unsent = later;
            task.script.change(|world| {
                world.arriving.extend(now);
                world.window += rng.usize(..CAPACITY);
            });
            task.run(|io| {
                if held.is_empty()
                    && let Some(message) = io.incoming_bytes_take(wanted).unwrap()
                {
                    left -= message.len();
                    held = message;
                    wanted = rng.usize(1..3 * CAPACITY).min(left.max(1));
                }
                io.write_from_vec(&mut held);
            })
            .unwrap();
        }
        assert!(task.script.world().sent == data, "seed {seed}");
    }
}

/// The capacity that stays after each group of arrivals. The stream rests only between groups.
fn capacities_after(groups: &[&[usize]]) -> Vec<usize> {
    let (script, platform) = platform();
    script.world().limits = Limits::default();
    script.world().answer = Some(Ok(()));
    let stream = at_once(platform.connect_stream(TCP));
    let mut task = Task::new(script.clone(), platform, stream);
    let after = |lengths: &&[usize]| {
        let mut arrivals = lengths.iter().map(|&length| vec![0; length]);
        task.prompt(|io| {
            io.discard_all_incoming();
            script.change(|world| world.arriving.extend(arrivals.next().unwrap_or_default()));
        })
        .unwrap();
        assert!(arrivals.next().is_none() && script.world().arriving.is_empty());
        let io = task.platform.read_write_access(task.stream.as_mut());
        io.unwrap().incoming_buffer.capacity()
    };
    groups.iter().map(after).collect()
}

#[test]
fn the_buffer_outlasts_a_pause_in_a_download_but_not_a_quiet_spell() {
    assert_eq!(capacities_after(&[&[], &[8192], &[1]]), [0, 8192, 0]);
}

#[test]
fn a_small_reply_right_behind_a_download_frees_the_buffer() {
    assert_eq!(capacities_after(&[&[], &[8192, 0, 0, 1]]), [0, 0]);
}

#[test]
fn what_a_run_of_accesses_writes_shares_one_bound_and_leaves_in_order() {
    let mut task = Task::connected();
    task.script.world().window = usize::MAX;
    task.run(|_| {}).unwrap();
    let mut expected = Vec::new();
    for byte in 0..100 {
        let mut io = task
            .platform
            .read_write_access(task.stream.as_mut())
            .unwrap();
        assert_eq!(io.write_bytes_queued, expected.len());
        assert_eq!(io.write_bytes_queueable, Some(CAPACITY - expected.len()));
        io.write_out(vec![byte; 10]);
        expected.extend([byte; 10]);
    }
    task.prompt(|_| {}).unwrap();
    assert_eq!(task.script.world().sent, expected);
}
