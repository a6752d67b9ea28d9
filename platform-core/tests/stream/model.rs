//! Random calls and wire events, against a model that knows nothing of polling or buffers.

use fastrand::Rng;
use platform_core::{ReadBuffer, ResetKind, SendError, SendState, Stream, wire::SendFailure};
use scripted_wire::{Arrival, Peer, Task, TestStream, pair, reason};

type End = Result<(), ResetKind>;

#[derive(Clone, Debug, PartialEq)]
struct Model {
    read_capacity: usize,
    /// Sent by the peer and not consumed, of which the first `visible` show.
    unread: Vec<u8>,
    visible: usize,
    peer_end: Option<End>,
    seen_end: Option<End>,
    discarding: bool,

    send_capacity: usize,
    send: SendState,
    accepted: Vec<u8>,
    written: usize,
    flushed: usize,
    room: usize,
    holding: bool,
    failure: Option<SendFailure>,

    reset: Option<ResetKind>,
    aborted: bool,
}

impl Model {
    fn is_sending(&self) -> bool {
        matches!(self.send, SendState::Open | SendState::Closing)
    }

    fn is_over(&self) -> bool {
        self.seen_end.is_some() && !self.is_sending()
    }

    fn writable(&self) -> usize {
        match self.send {
            SendState::Open => self.send_capacity - (self.accepted.len() - self.flushed),
            _ => 0,
        }
    }

    fn fail(&mut self, kind: ResetKind) {
        self.aborted |= self.reset.is_none() && kind != ResetKind::Peer;
        if matches!(kind, ResetKind::Local | ResetKind::Overflow) {
            let read_to_the_end = self.seen_end.is_some() && self.unread.is_empty();
            if self.reset.is_none() || !read_to_the_end {
                self.seen_end = Some(Err(kind));
            }
            (self.unread, self.visible) = (Vec::new(), 0);
        }
        self.reset.get_or_insert(kind);
        self.send = SendState::Reset;
    }

    fn settle(&mut self) {
        match self.failure.clone() {
            _ if self.is_over() || self.reset.is_some() => {}
            Some(SendFailure::Reset(reset)) => self.fail(reset.kind()),
            Some(SendFailure::Stopped) if self.is_sending() => self.send = SendState::Stopped,
            _ => {}
        }
        if self.is_sending() {
            let taken = self.room.min(self.accepted.len() - self.written);
            self.room -= taken;
            self.written += taken;
            if !self.holding {
                self.flushed = self.written;
            }
            if self.send == SendState::Closing && self.flushed == self.accepted.len() {
                self.send = SendState::Closed;
            }
        }
        if self.discarding {
            self.unread.clear();
        }
        self.visible = self.unread.len().min(self.read_capacity);
        if self.seen_end.is_none() && self.visible < self.read_capacity {
            self.seen_end = self.peer_end;
            if let Some(Err(kind)) = self.seen_end {
                self.fail(kind);
            }
        }
    }

    /// The unread bytes or else the end, the sending side, its room, its backlog, and the reset.
    fn sight(
        &self,
    ) -> (
        Vec<u8>,
        Option<bool>,
        SendState,
        usize,
        usize,
        Option<ResetKind>,
    ) {
        let end = self.seen_end.filter(|_| self.unread.is_empty());
        (
            self.unread[..self.visible].to_vec(),
            end.map(|end| end.is_ok()),
            self.send,
            self.writable(),
            self.accepted.len() - self.flushed,
            self.reset,
        )
    }
}

struct Run {
    rng: Rng,
    model: Model,
    stream: TestStream,
    peer: Peer,
    task: Task,
    log: Vec<String>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (read_capacity, send_capacity) = (rng.usize(1..=16), rng.usize(1..=16));
        let (stream, peer) = pair(read_capacity, send_capacity);
        peer.script().bite = rng.usize(0..4);
        let model = Model {
            read_capacity,
            unread: Vec::new(),
            visible: 0,
            peer_end: None,
            seen_end: None,
            discarding: false,
            send_capacity,
            send: SendState::Open,
            accepted: Vec::new(),
            written: 0,
            flushed: 0,
            room: 0,
            holding: false,
            failure: None,
            reset: None,
            aborted: false,
        };
        let (task, log) = (Task::default(), vec![format!("seed {seed}")]);
        let mut run = Self {
            rng,
            model,
            stream,
            peer,
            task,
            log,
        };
        run.settle();
        run
    }

    fn bytes(&mut self, most: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.rng.usize(..=most)];
        self.rng.fill(&mut bytes);
        bytes
    }

    fn compare(&self) {
        let (status, buffer) = (self.stream.status(), self.stream.read_buffer());
        let end = match buffer {
            ReadBuffer::Open(_) => None,
            end => Some(end == ReadBuffer::Closed),
        };
        let seen = (
            buffer.bytes().to_vec(),
            end,
            status.send,
            self.stream.writable_bytes(),
            status.unflushed,
            status.reset.map(|reset| reset.kind()),
        );
        assert_eq!(seen, self.model.sight(), "{:?}", self.log);
        let script = self.peer.script();
        assert_eq!(
            (&script.written[..], script.aborted, script.dropped),
            (
                &self.model.accepted[..self.model.written],
                self.model.aborted,
                self.model.is_over()
            ),
            "{:?}",
            self.log
        );
    }

    fn settle(&mut self) {
        let before = self.model.sight();
        self.model.settle();
        let woken = self.task.take_wake();
        assert!(
            woken || before == self.model.sight(),
            "a lost wake-up: {:?}",
            self.log
        );
        // A new waker each time, since only the latest may be relied on.
        self.task = Task::default();
        let ended = self.task.settle(&mut self.stream);
        assert_eq!(ended, self.model.is_over(), "{:?}", self.log);
        self.compare();
    }

    fn call(&mut self) {
        let choice = self.rng.u8(..100);
        self.log.push(format!("call {choice}"));
        let data = self.bytes(self.model.send_capacity + 1);
        let model = &mut self.model;
        match choice {
            0..48 => {
                let (wanted, writable) = (data.len(), model.writable());
                match (self.stream.send(&data), model.send) {
                    (Ok(()), _) if wanted <= writable => model.accepted.extend(data),
                    (Err(error), SendState::Open) if wanted > writable => {
                        assert_eq!(error, SendError::NoRoom { wanted, writable });
                    }
                    (Err(SendError::Closed), SendState::Closing | SendState::Closed)
                    | (Err(SendError::Stopped), SendState::Stopped)
                    | (Err(SendError::Reset(_)), SendState::Reset) => assert!(wanted > 0),
                    other => panic!("{other:?}: {:?}", self.log),
                }
            }
            48..96 => {
                let bytes = self.rng.usize(..=model.visible + 1);
                assert_eq!(self.stream.consume(bytes).is_ok(), bytes <= model.visible);
                if bytes <= model.visible {
                    model.unread.drain(..bytes);
                    model.visible -= bytes;
                }
            }
            96..99 => {
                if model.send == SendState::Open {
                    model.send = SendState::Closing;
                }
                if choice == 98 {
                    self.stream.begin_close();
                    (model.unread, model.visible, model.discarding) = (Vec::new(), 0, true);
                } else {
                    self.stream.close_send();
                }
            }
            _ => {
                self.stream.reset();
                if !model.is_over() || model.reset.is_some() {
                    model.fail(ResetKind::Local);
                }
            }
        }
        self.compare();
    }

    fn wire_event(&mut self) {
        let choice = self.rng.u8(..100);
        self.log.push(format!("wire {choice}"));
        let data = self.bytes(2 * self.model.read_capacity);
        let (model, peer) = (&mut self.model, &self.peer);
        let may_arrive = model.peer_end.is_none() && model.seen_end.is_none();
        match choice {
            0..39 if may_arrive => {
                model.unread.extend(&data);
                peer.deliver(
                    [Arrival::Copied, Arrival::Read, Arrival::Owned][choice as usize % 3](data)
                );
            }
            39..44 if may_arrive => (0..40).for_each(|_| peer.deliver(Arrival::Nothing)),
            44..47 if may_arrive => {
                model.peer_end = Some(Ok(()));
                peer.deliver(Arrival::End);
            }
            47..49 if may_arrive => {
                let kind = [ResetKind::Peer, ResetKind::Protocol][choice as usize % 2];
                model.peer_end = Some(Err(kind));
                peer.deliver(Arrival::Failure(reason(kind)));
            }
            49..52 => {
                let failure = match choice {
                    49 => SendFailure::Stopped,
                    50 => reason(ResetKind::Peer).into(),
                    _ => reason(ResetKind::Overflow).into(),
                };
                model.failure = Some(failure.clone());
                peer.fail_sends(failure);
            }
            52..80 => {
                model.room += data.len();
                peer.grant(data.len());
            }
            80..90 => {
                model.holding = !model.holding;
                peer.change(|script| (script.holding, script.held) = (model.holding, 0));
            }
            // A spurious wake.
            _ => peer.change(|_| {}),
        }
    }
}

#[test]
fn random_sequences_agree_with_the_model() {
    for seed in 0..3000 {
        let mut run = Run::new(seed);
        for _ in 0..40 {
            for _ in 0..run.rng.usize(..4) {
                run.call();
            }
            run.settle();
            run.wire_event();
            // Rule 2: the wire's news shows only in an update.
            assert_eq!(run.stream.read_buffer().bytes().len(), run.model.visible);
            run.settle();
        }
        let Run {
            stream,
            peer,
            model,
            log,
            ..
        } = run;
        let had_ended = peer.script().end_sent;
        drop(stream);
        let script = peer.script();
        assert!(script.dropped);
        // Rule 14, with no task to take over: all of it and then the end, or else no end.
        let is_whole = script.written == model.accepted && script.held == 0;
        let ends = model.is_sending() && is_whole && model.failure.is_none();
        assert_eq!(script.end_sent, ends || had_ended, "{log:?}");
        let is_dead = model.failure.is_some() || model.peer_end == Some(Err(ResetKind::Peer));
        let is_cut_off = model.is_sending() && !is_whole && !is_dead;
        assert!(script.aborted || !(model.aborted || is_cut_off), "{log:?}");
        assert!(!(script.aborted && ends), "{log:?}");
    }
}
