//! The stream state machine, under any order of calls, single polls and events of the wire.

use std::task::Poll;

use arbitrary::{Arbitrary, Unstructured};
use platform_core::{ReadBuffer, Reset, ResetKind, SendState, Stream, wire::SendFailure};
use scripted_wire::{Arrival, Peer, Task, TestStream, pair, reason};

use crate::{Length, PATTERN};

const KINDS: [ResetKind; 6] = [
    ResetKind::Peer,
    ResetKind::Io,
    ResetKind::ConnectionLost,
    ResetKind::Protocol,
    ResetKind::Overflow,
    ResetKind::TimedOut,
];

#[derive(Arbitrary, Debug)]
struct Case {
    read_buffer: Length,
    send_buffer: Length,
    /// Whether the stream is run to its end before it is dropped.
    completes: bool,
    steps: Vec<Step>,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Poll,
    PollUntilIdle,
    Send(Length),
    SendEagerly(Length),
    Consume(Length),
    ConsumeAll,
    Arrive(u8, Length),
    Grant(Length),
    Ending(Ending),
    Wire(WireEvent),
}

#[derive(Arbitrary, Debug)]
enum Ending {
    CloseSend,
    BeginClose,
    Reset,
    PeerEnds,
    PeerStops,
    ReceivingFails(u8),
    SendingFails(u8),
}

#[derive(Arbitrary, Debug)]
enum WireEvent {
    Pings(u8),
    Bites(Length),
    Holds,
    Drains(Length),
    AwaitsAcknowledgement(bool),
}

/// Runs the steps that `input` stands for, and checks the contract after each.
pub fn stream(input: &[u8]) {
    let Ok(case) = Case::arbitrary_take_rest(Unstructured::new(input)) else {
        return;
    };
    let (stream, peer) = pair(case.read_buffer.get().max(1), case.send_buffer.get().max(1));
    let mut run = Run {
        stream,
        peer,
        parked: None,
        history: History::default(),
    };
    for step in case.steps {
        run.step(step);
        run.check();
    }
    if case.completes {
        run.complete();
    }
    run.drop_stream();
}

struct Run {
    stream: TestStream,
    peer: Peer,
    /// The task of the last poll, if that was pending.
    parked: Option<Task>,
    history: History,
}

#[derive(Default)]
struct History {
    accepted: usize,
    /// How much of what the wire took has been compared.
    verified: usize,
    arrived: usize,
    consumed: usize,
    /// Whether the peer's end was clean, once there is one.
    peer_end: Option<bool>,
    closed_send: bool,
    discarding: bool,
    /// Something was done that may reset the stream.
    troubled: bool,
    stopped: bool,
    reset: Option<Reset>,
    ended: bool,
}

impl Run {
    fn step(&mut self, step: Step) {
        let history = &mut self.history;
        match step {
            Step::Poll => _ = self.poll(),
            Step::PollUntilIdle => self.settle(),
            Step::Send(length) => self.send(length, false),
            Step::SendEagerly(length) => self.send(length, true),
            Step::Consume(length) => self.consume(length.get()),
            Step::ConsumeAll => self.consume(self.unread()),
            Step::Arrive(way, length) if history.peer_end.is_none() => {
                let bytes = length.of_pattern(history.arrived).to_vec();
                history.arrived += bytes.len();
                let ways = [Arrival::Copied, Arrival::Read, Arrival::Owned];
                self.peer.deliver(ways[usize::from(way) % 3](bytes));
            }
            Step::Arrive(..) => {}
            Step::Grant(length) => self.peer.grant(length.get()),
            Step::Ending(ending) => self.end(ending),
            Step::Wire(WireEvent::Pings(count)) => {
                (0..count % 40).for_each(|_| self.peer.deliver(Arrival::Nothing));
            }
            Step::Wire(WireEvent::Bites(length)) => self.peer.script().bite = length.get(),
            Step::Wire(WireEvent::Holds) => self.peer.script().holding = true,
            Step::Wire(WireEvent::Drains(length)) => {
                let length = length.get();
                self.peer
                    .change(|wire| wire.held = wire.held.saturating_sub(length));
            }
            Step::Wire(WireEvent::AwaitsAcknowledgement(awaits)) => {
                self.peer
                    .change(|wire| wire.awaiting_acknowledgement = awaits);
            }
        }
    }

    fn send(&mut self, length: Length, is_eager: bool) {
        let (stream, history) = (&mut self.stream, &mut self.history);
        let (data, room) = (length.of_pattern(history.accepted), stream.writable_bytes());
        let fits = data.len() <= room;
        let result = if is_eager && fits {
            // A waker that is not the parked task's, which must be woken all the same.
            let taken = Task::default().with(|cx| stream.send_vectored(cx, &[data]));
            taken.map(|taken| assert_eq!(taken, data.len()))
        } else {
            stream.send(data)
        };
        assert_eq!(result.is_ok(), fits);
        let taken = if fits { data.len() } else { 0 };
        // Only an eager send can meet the wire's failure, which takes all the room.
        let has_failed = is_eager
            && (history.troubled || history.stopped)
            && stream.status().send != SendState::Open;
        let left = if has_failed { 0 } else { room - taken };
        assert_eq!(stream.writable_bytes(), left);
        history.accepted += taken;
    }

    fn end(&mut self, ending: Ending) {
        let history = &mut self.history;
        let failure = |kind| reason(KINDS[usize::from(kind) % KINDS.len()]);
        match ending {
            Ending::CloseSend => {
                history.closed_send = true;
                self.stream.close_send();
            }
            Ending::BeginClose => {
                (history.closed_send, history.discarding) = (true, true);
                self.stream.begin_close();
            }
            Ending::Reset => {
                history.troubled = true;
                self.stream.reset();
                assert!(self.peer.script().dropped, "a reset must act at once");
            }
            Ending::PeerEnds | Ending::ReceivingFails(_) if history.peer_end.is_some() => {}
            Ending::PeerEnds => {
                history.peer_end = Some(true);
                self.peer.deliver(Arrival::End);
            }
            Ending::ReceivingFails(kind) => {
                (history.peer_end, history.troubled) = (Some(false), true);
                self.peer.deliver(Arrival::Failure(failure(kind)));
            }
            Ending::PeerStops => {
                history.stopped = true;
                self.peer.fail_sends(SendFailure::Stopped);
            }
            Ending::SendingFails(kind) => {
                history.troubled = true;
                self.peer.fail_sends(failure(kind));
            }
        }
    }

    fn unread(&self) -> usize {
        self.stream.read_buffer().bytes().len()
    }

    fn consume(&mut self, length: usize) {
        let unread = self.unread();
        assert_eq!(self.stream.consume(length).is_ok(), length <= unread);
        let taken = if length <= unread { length } else { 0 };
        assert_eq!(self.unread(), unread - taken);
        self.history.consumed += taken;
    }

    fn sight(&self) -> impl PartialEq + use<> {
        let status = self.stream.status();
        let sending = (status.send, status.unflushed);
        (status.receive, self.unread(), sending, status.finished)
    }

    /// Polls once, with a new waker, and says whether there may be more to do.
    fn poll(&mut self) -> bool {
        let was_asleep = self.parked.take().is_some_and(|task| !task.take_wake());
        let (task, before) = (Task::default(), self.sight());
        let poll = task.with(|cx| self.stream.poll_update(cx));
        assert!(!was_asleep || poll.is_pending(), "a lost wake-up");
        assert!(
            poll == Poll::Ready(Ok(())) || self.sight() == before,
            "a change went unreported"
        );
        let has_ended = matches!(poll, Poll::Ready(Err(_)));
        assert!(has_ended || !self.history.ended, "the end was not final");
        self.history.ended = has_ended;
        if poll.is_pending() && !task.take_wake() {
            self.parked = Some(task);
        }
        !has_ended && self.parked.is_none()
    }

    fn settle(&mut self) {
        // A poll that finds work moves a byte at least, or takes one of the wire's events.
        let work = self.history.accepted + self.history.arrived + self.peer.script().arrivals.len();
        assert!((0..2 * work + 16).any(|_| !self.poll()), "it spins");
        let (status, wire) = (self.stream.status(), self.peer.script());
        if status.send == SendState::Open {
            let drained = wire.written.len() - wire.held;
            assert_eq!(status.unflushed, self.history.accepted - drained, "credit");
        }
    }

    fn check(&mut self) {
        let (status, wire, history) = (self.stream.status(), self.peer.script(), &mut self.history);

        let unread = self.stream.read_buffer().bytes();
        assert!(unread.len() <= status.read_capacity);
        assert!(
            PATTERN[history.consumed..history.arrived].starts_with(unread),
            "the input is not a prefix of what arrived"
        );
        if self.stream.read_buffer() == ReadBuffer::Closed {
            let is_whole = history.consumed == history.arrived || history.discarding;
            assert!(history.peer_end == Some(true) && is_whole, "a false end");
        }

        assert!(
            PATTERN[history.verified..history.accepted]
                .starts_with(&wire.written[history.verified..]),
            "the output is not a prefix of what was accepted"
        );
        history.verified = wire.written.len();
        let undrained = history.accepted - wire.written.len() + wire.held;
        assert!((undrained..=status.send_capacity).contains(&status.unflushed));
        assert!(!wire.end_sent || (history.closed_send && undrained == 0));

        assert!(history.troubled || status.reset.is_none());
        assert!(history.reset.is_none() || history.reset.as_ref() == status.reset);
        history.reset = status.reset.cloned();
        assert!(
            !history.ended || wire.dropped,
            "an ended stream holds its wire"
        );
    }

    /// With a willing peer every stream ends, and an untroubled one loses nothing.
    fn complete(&mut self) {
        self.end(Ending::CloseSend);
        self.end(Ending::PeerEnds);
        self.peer.change(|wire| {
            (wire.room, wire.bite, wire.held) = (usize::MAX, 0, 0);
            (wire.holding, wire.awaiting_acknowledgement) = (false, false);
        });
        // A tiny buffer would take too long over a large input.
        for _ in 0..200 {
            self.settle();
            self.check();
            if self.unread() == 0 {
                let (status, history) = (self.stream.status(), &self.history);
                assert!(history.ended, "it hangs");
                assert!(history.troubled || status.finished);
                assert!(history.troubled || history.stopped || self.peer.script().end_sent);
                return;
            }
            self.consume(self.unread());
        }
    }

    /// Rule 14: the peer sees an end only after the whole message.
    fn drop_stream(self) {
        drop(self.stream);
        let (wire, history) = (self.peer.script(), self.history);
        assert!(wire.dropped);
        let is_whole = wire.written.len() == history.accepted;
        assert!(!wire.end_sent || is_whole);
        assert!(wire.end_sent || wire.aborted || history.troubled || history.stopped);
    }
}
