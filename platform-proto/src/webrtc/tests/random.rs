//! Seeded sequences of calls and events, sensible or not.

use alloc::{collections::BTreeMap, sync::Arc, vec, vec::Vec};
use core::time::Duration;

use fastrand::Rng;

use platform_core::{Connection, Framing, Limits, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent, ChannelId,
    channel::LINGER,
    frame::{self, Flag, Flag::*},
    queue::ByteQueue,
};

struct Held {
    id: ChannelId,
    stream: Substream,
    /// The task that was left waiting, until the caller does something to the stream.
    task: Option<Arc<Task>>,
    read: Vec<u8>,
}

#[derive(Default)]
struct Traffic {
    said: Vec<u8>,
    accepted: Vec<u8>,
}

fn bytes(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(1..40)).map(|_| rng.u8(..)).collect()
}

fn act(rng: &mut Rng, peer: &Peer, held: &mut Held, traffic: &mut Traffic) {
    let Held { id, stream, .. } = held;
    let (id, payload) = (*id, bytes(rng));
    match rng.u8(..40) {
        0..10 => {
            traffic.said.extend(&payload);
            return peer.say(id, &payload);
        }
        10..13 => return peer.signal(id, rng.choice([Fin, FinAck]).unwrap()),
        13 => return peer.signal(id, rng.choice([StopSending, ResetStream]).unwrap()),
        14 if rng.bool() => return peer.emit(ChannelEvent::Closed(id)),
        14 => return peer.emit(ChannelEvent::Message(id, vec![1, 0xff])),
        15 => return peer.emit(ChannelEvent::Opened(id)),
        16..20 => return peer.emit(ChannelEvent::Drained(id, rng.usize(..100))),
        20..28 if stream.send(&payload).is_ok() => traffic.accepted.extend(payload),
        28..30 => stream.close_send(),
        30 if rng.bool() => stream.reset(),
        _ => held.read.extend(read(stream)),
    }
    held.task = rng.bool().then(|| settle(stream));
}

/// A task that was not woken has missed nothing.
fn check_wake_up(held: &mut Held) -> bool {
    let Some(_) = held.task.as_ref().filter(|task| !task.was_woken()) else {
        return true;
    };
    let sight = |s: &Substream| {
        (
            s.status().send,
            s.writable_bytes(),
            s.read_buffer().bytes().len(),
        )
    };
    let before = sight(&held.stream);
    held.task = Some(settle(&mut held.stream));
    sight(&held.stream) == before
}

/// The data is a prefix of what was accepted, and all of it if a FIN follows. No flag is repeated.
fn check_sent(calls: &[Call], id: ChannelId, accepted: &[u8]) -> bool {
    let (mut sent, mut flags) = (Vec::new(), Vec::<Flag>::new());
    for call in calls {
        if let Call::Send(to, message) = call
            && *to == id
        {
            let frame = frame::decode(message).unwrap();
            let repeated = frame.flag.is_some_and(|flag| flags.contains(&flag));
            let cut_off = frame.flag == Some(Fin) && sent != accepted;
            if repeated || cut_off || flags.contains(&ResetStream) {
                return false;
            }
            sent.extend(frame.payload);
            flags.extend(frame.flag);
        }
    }
    accepted.starts_with(&sent)
}

#[test]
fn any_sequence_keeps_bytes_in_order_wakes_its_waiters_and_leaves_nothing_behind() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let limits = Limits::default()
            .with_send_buffer(rng.usize(20..200))
            .and_then(|limits| limits.with_read_buffer(rng.usize(1..100)))
            .and_then(|limits| limits.with_inbound_queue(rng.usize(50..500)));
        let (peer, mut connection, mut first) =
            Peer::connect_with(limits.unwrap(), Framing::Libp2p);
        first.reset();
        peer.script().holds_messages = rng.bool();
        let mut all = Vec::<Held>::new();
        let mut traffic = BTreeMap::<ChannelId, Traffic>::new();

        for _ in 0..200 {
            match rng.u8(..30) {
                0 | 1 => peer.set_room(rng.bool().then(|| rng.usize(..3))),
                2 => peer.pass(Duration::from_secs(rng.u64(..8))),
                3 if !all.is_empty() => drop(all.swap_remove(rng.usize(..all.len()))),
                n if n == 4 || all.is_empty() => {
                    let (id, stream) = peer.accept(&mut connection);
                    let stream = if rng.bool() {
                        peer.let_linger(stream)
                    } else {
                        stream
                    };
                    let (task, read) = (None, Vec::new());
                    all.push(Held {
                        id,
                        stream,
                        task,
                        read,
                    });
                }
                _ => {
                    let index = rng.usize(..all.len());
                    let traffic = traffic.entry(all[index].id).or_default();
                    act(rng, &peer, &mut all[index], traffic);
                    assert!(traffic.said.starts_with(&all[index].read), "seed {seed}");
                }
            }
            peer.run_tasks();
            assert!(
                all.iter_mut().all(check_wake_up),
                "seed {seed}: a lost wake-up"
            );
        }

        all.clear();
        while peer.run_tasks() > 0 {
            peer.pass(Limits::default().connect_timeout());
        }
        peer.pass(LINGER);
        assert_eq!(channel_count(&connection), 0, "seed {seed}");
        assert_eq!(peer.script().timers, 0, "seed {seed}");
        connection.reset();
        let calls = peer.calls();
        for (id, traffic) in traffic {
            assert!(
                check_sent(&calls, id, &traffic.accepted),
                "seed {seed}, {id:?}"
            );
        }
    }
}

#[test]
fn the_byte_queue_gives_back_what_it_was_given() {
    for seed in 0..50 {
        let rng = &mut Rng::with_seed(seed);
        let (mut queue, mut model) = (ByteQueue::default(), Vec::new());
        for _ in 0..100 {
            let most = rng.choice([3, 40_000]).unwrap();
            if rng.bool() {
                let mut bytes = vec![0; rng.usize(..most)];
                rng.fill(&mut bytes);
                queue.push(&bytes);
                model.extend_from_slice(&bytes);
            } else {
                let length = rng.usize(..most).min(queue.front().len());
                queue.advance(length);
                model.drain(..length);
            }
            assert_eq!(
                (queue.len(), queue.front().is_empty()),
                (model.len(), model.is_empty())
            );
            assert!(model.starts_with(queue.front()), "seed {seed}");
        }
    }
}
