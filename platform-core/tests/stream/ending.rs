//! A close that ends by itself, and a drop (rules 11 and 14).

use std::{
    future::poll_fn,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use futures::{AsyncWriteExt, FutureExt, future::BoxFuture};
use platform_core::{
    Clock, Instant, Limits, Messages, Registry, ResetKind, SendError, Spawn, Stream, StreamExt,
    StreamIo, future::YieldNow, wire::Closer,
};
use scripted_wire::{Arrival, Peer, Task, TestStream, pair};

/// The default connect time-out.
const TIMEOUT: u64 = 20;

/// A platform whose time and tasks move only when the test says so.
#[derive(Clone, Default)]
struct Stepped {
    seconds: Arc<Mutex<u64>>,
    tasks: Arc<Mutex<Vec<BoxFuture<'static, ()>>>>,
    registry: Registry,
}

impl Clock for Stepped {
    type Sleep = BoxFuture<'static, ()>;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        Instant::from_origin(self.unix_time())
    }

    fn unix_time(&self) -> Duration {
        Duration::from_secs(*self.seconds.lock().unwrap())
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        let clock = self.clone();
        Box::pin(poll_fn(move |_| {
            if clock.now() >= deadline {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        }))
    }

    fn yield_now(&self) -> YieldNow {
        YieldNow::default()
    }
}

impl Spawn for Stepped {
    fn spawn(&self, _: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().unwrap().push(task.boxed());
    }
}

impl Stepped {
    fn pair(&self) -> (TestStream, Peer) {
        let (stream, peer) = pair(8, 8);
        let closer = Closer::new(
            self.clone(),
            |platform, name, task| platform.spawn(name, task),
            &self.registry.ticket(),
        );
        (stream.with_closer(closer), peer)
    }

    /// Moves the clock on, runs each task until it is idle, and says how many are left.
    fn after(&self, seconds: u64) -> usize {
        *self.seconds.lock().unwrap() += seconds;
        let mut tasks = mem::take(&mut *self.tasks.lock().unwrap());
        tasks.retain_mut(|future| settle(future.as_mut()).is_pending());
        let left = tasks.len();
        self.tasks.lock().unwrap().extend(tasks);
        left
    }
}

fn settle<F: Future + ?Sized>(mut future: Pin<&mut F>) -> Poll<F::Output> {
    let task = Task::default();
    loop {
        let outcome = task.poll(future.as_mut());
        if outcome.is_ready() || !task.take_wake() {
            return outcome;
        }
    }
}

fn close(stream: &mut TestStream) -> Poll<Result<(), ResetKind>> {
    settle(Pin::new(&mut stream.close())).map_err(|error| match error {
        SendError::Reset(reset) => reset.kind(),
        other => panic!("{other}"),
    })
}

#[track_caller]
fn assert_ended_in_order(peer: &Peer, written: &[u8]) {
    let script = peer.script();
    assert_eq!(script.written, written);
    assert!(script.end_sent && script.dropped && !script.aborted);
}

#[track_caller]
fn assert_aborted(peer: &Peer) {
    let script = peer.script();
    assert!(script.aborted && !script.end_sent);
}

#[test]
fn with_no_task_a_drop_delivers_what_the_system_takes_at_once_or_resets() {
    for room in [4, 3] {
        let (stream, peer) = pair(8, 8);
        let mut stream = stream.with_closer(Closer::without_spawn(
            Stepped::default(),
            &Registry::default().ticket(),
        ));
        peer.grant(room);
        stream.send(b"last").unwrap();
        drop(stream);
        if room == 4 {
            assert_ended_in_order(&peer, b"last");
            assert!(peer.script().close_sent);
        } else {
            assert_aborted(&peer);
        }
    }
}

#[test]
fn a_drop_goes_on_while_bytes_move_and_ends_with_the_peer() {
    let platform = Stepped::default();
    let (mut stream, peer) = platform.pair();
    stream.send(b"slowly").unwrap();
    drop(stream);
    assert!(peer.script().resets_if_killed);
    for _ in b"slowly" {
        peer.grant(1);
        assert_eq!(platform.after(TIMEOUT - 1), 1);
    }
    peer.deliver(Arrival::End);
    assert_eq!(platform.after(0), 0);
    assert_ended_in_order(&peer, b"slowly");
}

#[test]
fn a_drop_that_cannot_deliver_resets_and_never_ends_cleanly() {
    let platform = Stepped::default();
    let (mut stream, peer) = platform.pair();
    stream.send(b"stuck").unwrap();
    drop(stream);
    assert_eq!(
        [0, TIMEOUT - 1, 1].map(|wait| platform.after(wait)),
        [1, 1, 0]
    );
    assert_aborted(&peer);

    // As when the executor shuts down.
    let (mut stream, peer) = platform.pair();
    stream.send(b"stuck").unwrap();
    drop(stream);
    drop(mem::take(&mut *platform.tasks.lock().unwrap()));
    assert_eq!(platform.after(0), 0);
    assert_aborted(&peer);
}

#[test]
fn a_drop_with_nothing_left_starts_no_task() {
    let platform = Stepped::default();
    let (unused, peer) = platform.pair();
    peer.script().unacknowledged = Some(0);
    drop(unused);
    assert_ended_in_order(&peer, b"");

    let (mut answered, peer) = platform.pair();
    peer.grant(3);
    peer.deliver(Arrival::End);
    answered.send(b"bye").unwrap();
    drop(answered);
    assert_ended_in_order(&peer, b"bye");

    let (mut aborted, _peer) = platform.pair();
    aborted.send(b"no").unwrap();
    aborted.reset();
    drop(aborted);
    assert!(platform.tasks.lock().unwrap().is_empty());
}

#[test]
fn a_drop_ends_a_download_but_not_before_our_bytes_are_acknowledged() {
    let platform = Stepped::default();
    let (mut stream, peer) = platform.pair();
    peer.change(|script| (script.room, script.unacknowledged) = (3, Some(3)));
    stream.send(b"get").unwrap();
    drop(stream);
    peer.deliver(Arrival::Owned(vec![0; 1 << 20]));
    assert_eq!(platform.after(0), 1);
    peer.script().unacknowledged = Some(0);
    assert_eq!(platform.after(1), 0);
    assert_ended_in_order(&peer, b"get");
}

#[test]
fn a_peer_that_talks_or_trickles_for_ever_is_given_up_after_ten_minutes() {
    let platform = Stepped::default();
    let (mut stream, peer) = platform.pair();
    stream.send_last(&[&[0; 100]]);
    drop(stream);
    platform.after(0);
    for seconds in (10..=600).step_by(10) {
        peer.grant(1);
        assert_eq!(platform.after(10), usize::from(seconds < 600));
    }
    assert_aborted(&peer);

    let (mut stream, peer) = platform.pair();
    for _ in 0..60 {
        assert!(close(&mut stream).is_pending());
        peer.say(b"news");
        platform.after(10);
    }
    assert_eq!(close(&mut stream), Poll::Ready(Err(ResetKind::TimedOut)));
}

#[test]
fn dropped_streams_are_bounded_in_number_and_in_bytes() {
    for (length, most) in [(1, 1024), (32 << 20, 2)] {
        let platform = Stepped::default();
        let drop_one = || {
            let (mut stream, peer) = platform.pair();
            stream.send_last(&[&vec![0; length]]);
            peer
        };
        let peers: Vec<_> = (0..most).map(|_| drop_one()).collect();
        assert_aborted(&drop_one());
        assert!(peers.iter().all(|peer| !peer.script().dropped));
        assert_eq!([0, TIMEOUT].map(|wait| platform.after(wait)), [most, 0]);
        assert!(!drop_one().script().dropped, "their shares have come back");
    }
}

#[test]
fn a_drop_resets_in_a_send_that_was_left_waiting() {
    let task = Task::default();
    let waits: [fn(&mut TestStream, &Task) -> bool; 3] = [
        |stream, task| task.poll(stream.send_from(&mut &[0; 9][..])).is_pending(),
        |stream, task| {
            task.poll(StreamIo::new(stream).write_all(&[0; 9]))
                .is_pending()
        },
        |stream, task| stream.send(&[0; 8]).is_ok() && task.poll(stream.writable(1)).is_pending(),
    ];
    for wait in waits {
        for goes_on in [false, true] {
            let (mut stream, peer) = pair(8, 8);
            assert!(wait(&mut stream, &task));
            peer.grant(100);
            assert_eq!(task.poll(stream.flush()), Poll::Ready(Ok(())));
            if goes_on {
                stream.send(&[0]).unwrap();
                drop(stream);
                assert_ended_in_order(&peer, &[0; 9]);
            } else {
                drop(stream);
                assert_aborted(&peer);
            }
        }
    }
}

#[test]
fn a_drop_resets_in_a_panic_unless_sending_was_closed() {
    let panic_with = |held: Box<dyn Send>| {
        let unwind = || {
            let _held = held;
            std::panic::resume_unwind(Box::new(()))
        };
        catch_unwind(AssertUnwindSafe(unwind)).unwrap_err()
    };
    let half = || {
        let (mut stream, peer) = pair(8, 8);
        peer.grant(100);
        stream.send(b"half").unwrap();
        (stream, peer)
    };
    let (stream, peer) = half();
    panic_with(Box::new(stream));
    assert_aborted(&peer);

    let (stream, peer) = half();
    panic_with(Box::new(Messages::new(stream, &Limits::default())));
    assert_aborted(&peer);

    let (mut stream, peer) = half();
    stream.close_send();
    panic_with(Box::new(stream));
    assert_ended_in_order(&peer, b"half");
}

#[test]
fn a_dropped_socket_delivers_a_message_above_the_bound_within_the_bound() {
    let platform = Stepped::default();
    let (stream, peer) = platform.pair();
    let mut socket = Messages::new(stream, &Limits::default());
    socket.try_send(vec![7; 100]).unwrap();
    peer.change(|script| (script.room, script.holding) = (1000, true));
    drop(socket);
    while !peer.script().end_sent {
        assert!(peer.script().held <= 8);
        peer.change(|script| script.held = 0);
        platform.after(1);
    }
    peer.deliver(Arrival::End);
    platform.after(0);
    assert_ended_in_order(&peer, &[&[0x82, 100][..], &[7; 100]].concat());
}

#[test]
fn close_gives_up_once_nothing_has_moved() {
    let platform = Stepped::default();
    let timed_out = Poll::Ready(Err(ResetKind::TimedOut));
    let (mut stream, peer) = platform.pair();
    peer.change(|script| (script.room, script.unacknowledged) = (3, Some(3)));
    stream.send(b"bye").unwrap();
    for left in [3, 2, 1, 0] {
        peer.script().unacknowledged = Some(left);
        assert!(close(&mut stream).is_pending());
        platform.after(TIMEOUT - 1);
        assert!(close(&mut stream).is_pending());
    }
    platform.after(1);
    assert_eq!(close(&mut stream), timed_out);
    assert_ended_in_order(&peer, b"bye");

    let (mut stream, peer) = platform.pair();
    stream.send(b"stuck").unwrap();
    assert!(close(&mut stream).is_pending());
    platform.after(TIMEOUT);
    assert_eq!(close(&mut stream), timed_out);
    assert_aborted(&peer);
}
