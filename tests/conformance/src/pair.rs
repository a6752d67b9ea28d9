//! A stream and the peer's end of it, with the moves that most cases share.
//!
//! Both ends send the peer's [`pattern`], and every byte that is read is checked against it.

use std::{
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, ready},
};

use futures::future::{Either, select};
use platform_core::{
    Ended, ReadBuffer, ReceiveState, Reset, ResetKind, SendState, Stream, StreamExt,
};
use platform_peer::{ControlError, Remote, Seen, Step, Until, pattern};

use crate::{
    check::{Check, Stop, Succeed, ensure, equal},
    erased::AnyStream,
    lab::{Lab, QUIET},
};

/// Far more than the fixed buffers of a system or a host hold for one stream.
pub(crate) const UNBOUNDED: u64 = 32 << 20;

/// A buffer size well above the defaults.
pub(crate) const LARGE: usize = 1 << 20;

/// Updates in a row after which a loop returns to the executor, where the watchdog is.
const TURN: usize = 256;

/// All that a caller can see of a stream, less the bytes themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sight {
    pub(crate) receive: ReceiveState,
    pub(crate) unread: usize,
    pub(crate) send: SendState,
    pub(crate) writable: usize,
    pub(crate) unflushed: usize,
    pub(crate) reset: Option<ResetKind>,
    pub(crate) finished: bool,
}

impl Sight {
    pub(crate) fn of(stream: &dyn Stream) -> Self {
        let status = stream.status();
        Self {
            receive: status.receive,
            unread: stream.read_buffer().bytes().len(),
            send: status.send,
            writable: stream.writable_bytes(),
            unflushed: status.unflushed,
            reset: status.reset.map(Reset::kind),
            finished: status.finished,
        }
    }
}

pub(crate) struct Pair<'a> {
    lab: &'a Lab<'a>,
    pub(crate) stream: AnyStream,
    pub(crate) peer: Remote,
    /// Bytes that the stream has accepted.
    pub(crate) sent: u64,
    /// Bytes that have been consumed.
    pub(crate) read: u64,
    /// The most bytes that have been seen to arrive or leave, in all.
    moved: u64,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(lab: &'a Lab<'a>, stream: AnyStream, peer: Remote) -> Self {
        Self {
            lab,
            stream,
            peer,
            sent: 0,
            read: 0,
            moved: 0,
        }
    }

    pub(crate) fn sight(&self) -> Sight {
        Sight::of(&*self.stream)
    }

    /// Looks at the stream on behalf of the watchdog, to which bytes that have moved are progress.
    fn report(&mut self) -> Sight {
        let sight = self.sight();
        self.lab.sight.set(Some(sight));
        let arrived = self.read + sight.unread as u64;
        let moved = arrived + self.sent.saturating_sub(sight.unflushed as u64);
        if moved > self.moved {
            self.moved = moved;
            self.lab.progress.note();
        }
        sight
    }

    /// The failure "expected `what`", with the state of the stream.
    pub(crate) fn broken(&self, what: &str) -> Stop {
        let sight = self.sight();
        match self.stream.status().reset {
            Some(reset) => Stop::broken(what, format_args!("\"{reset}\" and {sight:?}")),
            None => Stop::broken(what, format_args!("{sight:?}")),
        }
    }

    /// Checks the stream as it is now.
    pub(crate) fn shows(&self, what: &str, holds: impl FnOnce(Sight) -> bool) -> Check {
        if holds(self.sight()) {
            Ok(())
        } else {
            Err(self.broken(what))
        }
    }

    /// Gives the peer steps, and does not poll the stream.
    pub(crate) async fn tell(&self, steps: impl Into<Vec<Step>>) -> Check<Seen> {
        let order = self.peer.run(steps);
        self.lab.ask("the peer to take its steps", order).await
    }

    /// Has the peer do these steps to their end, and does not poll the stream.
    pub(crate) async fn have_done(&self, steps: impl Into<Vec<Step>>) -> Check<Seen> {
        self.tell(steps).await?;
        self.lab.observe(&self.peer, Until::Done).await
    }

    pub(crate) async fn resume_peer(&self) -> Check<Seen> {
        self.lab.ask("the peer to resume", self.peer.resume()).await
    }

    /// Polls the stream until `step`, which may use it, says that it is done.
    pub(crate) async fn work(
        &mut self,
        what: &str,
        mut step: impl FnMut(&mut Self) -> Check<bool>,
    ) -> Check {
        let lab = self.lab;
        let working = poll_fn(|cx| {
            for _ in 0..TURN {
                let before = self.sight();
                if step(self)? {
                    return Poll::Ready(Ok(()));
                }
                let after = self.report();
                if ready!(self.stream.poll_update(cx)).is_err()
                    && (before, after) == (self.sight(), self.sight())
                {
                    return Poll::Ready(Err(self.broken(&format!("{what} before `Ended`"))));
                }
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        });
        lab.expect(what, working).await
    }

    /// Polls the stream until it shows something.
    pub(crate) async fn until(&mut self, what: &str, holds: impl Fn(Sight) -> bool) -> Check {
        self.work(what, |pair| Ok(holds(pair.sight()))).await
    }

    /// Polls the stream until nothing more can change.
    pub(crate) async fn ended(&mut self) -> Ended {
        let lab = self.lab;
        let ended = poll_fn(|cx| self.poll_ended(cx));
        lab.expect("the stream to give `Ended`", ended).await
    }

    fn poll_ended(&mut self, cx: &mut Context<'_>) -> Poll<Ended> {
        for _ in 0..TURN {
            self.report();
            if let Err(ended) = ready!(self.stream.poll_update(cx)) {
                return Poll::Ready(ended);
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Polls the stream while the peer answers.
    pub(crate) async fn beside<T>(
        &mut self,
        what: &str,
        order: impl Future<Output = Result<T, ControlError>>,
    ) -> Check<T> {
        let lab = self.lab;
        let polling = poll_fn(|cx| self.poll_ended(cx));
        match select(pin!(lab.ask(what, order)), pin!(polling)).await {
            Either::Left((answer, _)) => answer,
            Either::Right((_, answer)) => answer.await,
        }
    }

    /// Polls the stream until the peer has seen something.
    pub(crate) async fn observe(&mut self, until: Until) -> Check<Seen> {
        let peer = self.peer.clone();
        let what = format!("the peer to reach {until:?}");
        self.beside(&what, peer.wait(until)).await
    }

    /// Polls the stream until the peer has done its steps on `other`, which nobody reads.
    pub(crate) async fn beside_sender(&mut self, other: &Remote) -> Check {
        let (lab, mut sent) = (self.lab, 0);
        let sending = async {
            loop {
                lab.control.sleep(QUIET).await?;
                let seen = other.seen().await?;
                if seen.satisfies(Until::Done) {
                    return Ok(());
                }
                if seen.sent > sent {
                    sent = seen.sent;
                    lab.progress.note();
                }
            }
        };
        self.beside("the peer to send it all", sending).await
    }

    /// Polls the stream for a moment, in which something must not happen.
    pub(crate) async fn linger(&mut self) -> Check {
        let timer = self.lab.control.sleep(QUIET);
        self.beside("the peer's timer to fire", timer).await?;
        Ok(())
    }

    /// One call of `send`, which must be accepted.
    pub(crate) fn put(&mut self, bytes: usize) -> Check {
        let sent = self.stream.send(&pattern::bytes(self.sent, bytes));
        sent.succeeds("a send within the credit")?;
        self.sent += bytes as u64;
        Ok(())
    }

    /// Sends what there is credit for, until `total` have been sent in all, and says if they have.
    pub(crate) fn put_towards(&mut self, total: u64) -> Check<bool> {
        let bytes = (total - self.sent).min(self.stream.writable_bytes() as u64);
        self.put(bytes.min(UNBOUNDED) as usize)?;
        Ok(self.sent == total)
    }

    /// Queues so many bytes as credit appears.
    pub(crate) async fn send(&mut self, bytes: u64) -> Check {
        let total = self.sent + bytes;
        let what = format!("credit for {bytes} bytes");
        self.work(&what, |pair| pair.put_towards(total)).await
    }

    pub(crate) async fn flush(&mut self) -> Check {
        let flushed = self.lab.expect("`flush` to end", self.stream.flush());
        flushed.await.succeeds("`flush`")
    }

    /// Sends until no more credit comes, and says so, or until `total` have been sent in all.
    pub(crate) async fn runs_out_of_credit(&mut self, total: u64) -> Check<bool> {
        let control = self.lab.control;
        loop {
            let before = self.sent;
            let sending = self.work("credit to run out", |pair| pair.put_towards(total));
            match select(pin!(sending), pin!(control.sleep(QUIET))).await {
                Either::Left((sent, _)) => return sent.map(|()| false),
                Either::Right((time, _)) => drop(time?),
            }
            if self.sent == before {
                return Ok(true);
            }
        }
    }

    /// Pauses the peer, and fills every buffer on the way to it.
    ///
    /// On a busy machine a slow spell can pass for that, so a case must allow for more bytes leaving.
    pub(crate) async fn stall(&mut self) -> Check {
        self.lab.ask("the peer to pause", self.peer.pause()).await?;
        let stalled = self.runs_out_of_credit(self.sent + UNBOUNDED).await?;
        let expected = "credit to run out against a peer that does not read";
        let sent = self.sent;
        ensure(stalled, expected, format_args!("{sent} bytes accepted"))
    }

    /// Checks and consumes up to `most` of the unread bytes, and says how many.
    pub(crate) fn take(&mut self, most: usize) -> Check<usize> {
        let unread = self.stream.read_buffer().bytes();
        let bytes = &unread[..most.min(unread.len())];
        if let Some(offset) = pattern::first_difference(self.read, bytes) {
            let seen = format!("another byte at offset {offset}");
            return Err(Stop::broken("the bytes that the peer sent", seen));
        }
        let count = bytes.len();
        let consumed = self.stream.consume(count);
        consumed.succeeds("consuming unread bytes")?;
        self.read += count as u64;
        self.report();
        Ok(count)
    }

    /// Reads exactly so many bytes.
    pub(crate) async fn receive(&mut self, bytes: u64) -> Check {
        let total = self.read + bytes;
        let what = format!("{bytes} bytes from the peer");
        self.work(&what, |pair| {
            pair.take((total - pair.read).min(UNBOUNDED) as usize)?;
            match pair.stream.read_buffer() {
                _ if pair.read == total => Ok(true),
                ReadBuffer::Open(_) => Ok(false),
                _ => Err(pair.broken(&format!("{total} bytes in all, and not {}", pair.read))),
            }
        })
        .await
    }

    /// Reads to the end of the input, and gives the reset if that is how it ended.
    pub(crate) async fn drain(&mut self) -> Check<Option<Reset>> {
        self.work("the input to end", |pair| {
            pair.take(usize::MAX)?;
            Ok(!matches!(pair.stream.read_buffer(), ReadBuffer::Open(_)))
        })
        .await?;
        Ok(match self.stream.read_buffer() {
            ReadBuffer::Reset(reset) => Some(reset.clone()),
            _ => None,
        })
    }

    /// Reads to a clean end, which must come after `total` bytes in all.
    pub(crate) async fn drain_clean(&mut self, total: u64) -> Check {
        if self.drain().await?.is_some() {
            return Err(self.broken("a clean end"));
        }
        equal("the bytes read before the end", self.read, total)
    }

    /// Reads to a reset.
    pub(crate) async fn drain_reset(&mut self) -> Check<Reset> {
        let reset = self.drain().await?;
        reset.ok_or_else(|| self.broken("the input to end in a reset"))
    }

    /// Waits until the peer has exactly what was sent.
    pub(crate) async fn delivered(&mut self) -> Check {
        let seen = self.observe(Until::Received(self.sent)).await?;
        intact(&seen, self.sent)
    }

    /// Waits until the peer has exactly what was sent, and then a clean end.
    pub(crate) async fn delivered_with_end(&mut self) -> Check {
        let seen = self.observe(Until::Ended).await?;
        intact_with_end(&seen, self.sent)
    }

    /// Checks that bytes still flow both ways.
    pub(crate) async fn round_trip(&mut self) -> Check {
        self.send(100).await?;
        self.tell([Step::AwaitReceived(self.sent), Step::Send(100)])
            .await?;
        self.receive(100).await?;
        self.delivered().await
    }

    /// Drops the stream, and gives the peer's end and the bytes that were accepted.
    pub(crate) fn drop_stream(self) -> (Remote, u64) {
        (self.peer, self.sent)
    }
}

/// Checks that the peer has the first `sent` bytes of the pattern, and no more.
pub(crate) fn intact(seen: &Seen, sent: u64) -> Check {
    if seen.received != sent {
        let seen = format!("{} bytes, and the end {:?}", seen.received, seen.end);
        return Err(Stop::broken(format!("the peer to get {sent} bytes"), seen));
    }
    equal(
        "the hash of what the peer got",
        seen.hash,
        pattern::hash(sent),
    )
}

pub(crate) fn intact_with_end(seen: &Seen, sent: u64) -> Check {
    intact(seen, sent)?;
    let clean = seen.end.as_ref().is_some_and(|end| end.is_clean());
    ensure(clean, "the peer to see a clean end", &seen.end)
}

/// Checks that the peer cannot take what it got for a whole message.
pub(crate) fn aborted(seen: &Seen) -> Check {
    let abort = seen.end.as_ref().is_some_and(|end| !end.is_clean());
    ensure(abort, "the peer to see an abort", &seen.end)
}
