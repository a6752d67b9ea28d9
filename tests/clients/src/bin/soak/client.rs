//! The client's end of one dial: random calls and waits, many of them cancelled.

use std::{
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use fastrand::Rng;
use futures::channel::oneshot;
use platform_core::{
    Address, DialOptions, Platform, ReadBuffer, ReadError, Reset, SendError, SendState, prelude::*,
};
use platform_peer::pattern;

use crate::{
    Failure,
    dial::Dial,
    fault::{Fault, Faulty},
    plan::{ClientEnd, scattered},
};

/// A time limit that no run reaches. A timer that outlives its wait is then still there to count.
pub(crate) const NEVER: Duration = Duration::from_secs(20 * 60 * 60);

/// What the client has done and seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub(crate) is_open: bool,
    pub(crate) sent: u64,
    pub(crate) flushed: u64,
    pub(crate) received: u64,
    pub(crate) half_closed: bool,
    /// Whether the last wait for room was cancelled, so that a drop must reset (rule 14).
    pub(crate) is_mid_send: bool,
    pub(crate) saw_clean_end: bool,
    pub(crate) finished: bool,
    pub(crate) reset: Option<Reset>,
    pub(crate) cancelled_waits: u64,
    /// The latest wait, to explain a hang.
    pub(crate) waiting_for: &'static str,
}

/// Dials, says so on `connected`, and follows the plan to its end.
pub(crate) async fn run<P: Platform>(
    platform: P,
    dial: Dial,
    address: Address,
    fault: Option<Fault>,
    connected: oneshot::Sender<()>,
) -> Result<(), Failure> {
    let plan = dial.plan();
    let limits = (plan.buffers.limits(&platform)?).with_connect_timeout(NEVER)?;
    dial.record().waiting_for = "connect";
    let options = DialOptions::default().with_limits(limits);
    let mut connect = pin!(platform.connect_stream(&address, options));
    let mut polls = 0;
    let stream = poll_fn(|cx| {
        let poll = connect.as_mut().poll(cx).map(Some);
        polls += 1;
        match plan.client_end {
            ClientEnd::Cancels(after) if polls > after && poll.is_pending() => Poll::Ready(None),
            _ => poll,
        }
    });
    let Some(stream) = stream.await.transpose()? else {
        return Ok(());
    };
    let _ = connected.send(());
    follow_plan(platform, dial, stream, fault).await
}

pub(crate) async fn follow_plan<P: Platform>(
    platform: P,
    dial: Dial,
    stream: P::Stream,
    fault: Option<Fault>,
) -> Result<(), Failure> {
    dial.record().is_open = true;
    let mut client = Client {
        stream: Faulty::new(stream, fault),
        waits: Waits {
            rng: Rng::with_seed(dial.plan().client_seed),
            platform,
            dial: dial.clone(),
        },
        dial: dial.clone(),
    };
    let outcome = client.follow_plan().await;
    client.look();
    dial.record().is_open = false;
    outcome
}

struct Waits<P> {
    platform: P,
    rng: Rng,
    dial: Dial,
}

impl<P: Platform> Waits<P> {
    /// Awaits `wait`, or gives it up. Most have no timer, which would hide a lost wake-up.
    async fn maybe<F: Future>(&mut self, name: &'static str, wait: F) -> Option<F::Output> {
        self.dial.record().waiting_for = name;
        let output = match self.rng.u8(..8) {
            // The next wait has another waker, and that is the one to wake.
            0 => match pin!(wait).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(output) => Some(output),
                Poll::Pending => None,
            },
            1 => {
                let limit = Duration::from_micros(self.rng.u64(..5000));
                self.platform.timeout(limit, wait).await.ok()
            }
            2 => self.platform.timeout(NEVER, wait).await.ok(),
            _ => Some(wait.await),
        };
        self.dial.record().cancelled_waits += u64::from(output.is_none());
        output
    }

    /// A length from 1 to `most`.
    fn length(&mut self, most: u64) -> usize {
        let less = match self.rng.u8(..3) {
            0 => scattered(&mut self.rng, most - 1),
            1 => self.rng.u64(..most),
            _ => most - 1,
        };
        less as usize + 1
    }
}

struct Client<P: Platform> {
    stream: Faulty<P::Stream>,
    waits: Waits<P>,
    dial: Dial,
}

impl<P: Platform> Client<P> {
    async fn follow_plan(&mut self) -> Result<(), Failure> {
        let end = self.dial.plan().client_end;
        for action in 0.. {
            self.look();
            let is_sending = self.stream.status().send == SendState::Open;
            let is_reading = matches!(self.stream.read_buffer(), ReadBuffer::Open(_));
            match end {
                ClientEnd::Cancels(_) => return Ok(()),
                ClientEnd::Drops(after) if action == after => return Ok(()),
                ClientEnd::Resets(after) if action == after => {
                    self.stream.reset();
                    break;
                }
                ClientEnd::Closes if !is_sending => {
                    while self
                        .waits
                        .maybe("close", self.stream.close())
                        .await
                        .is_none()
                    {}
                    return Ok(());
                }
                ClientEnd::DropsFlushed if !is_sending => {
                    while self
                        .waits
                        .maybe("flush", self.stream.flush())
                        .await
                        .is_none()
                    {}
                    return Ok(());
                }
                _ if !is_sending && !is_reading => break,
                _ => self.act(is_sending, is_reading).await?,
            }
        }
        while !matches!(
            self.waits.maybe("the end", self.stream.update()).await,
            Some(Err(_))
        ) {}
        Ok(())
    }

    /// Copies the stream's state to the record.
    fn look(&self) {
        let (status, mut record) = (self.stream.status(), self.dial.record());
        record.flushed = record.sent - status.unflushed as u64;
        record.finished = status.finished;
        record.reset = status.reset.cloned();
        record.saw_clean_end |=
            self.stream.read_buffer() == ReadBuffer::Closed && record.waiting_for != "close";
    }

    async fn act(&mut self, is_sending: bool, is_reading: bool) -> Result<(), Failure> {
        let plan = self.dial.plan();
        // To wait for the reply before the upload is whole would be a deadlock of our own making.
        let due = match is_sending {
            true => plan.unasked.saturating_sub(self.dial.record().received),
            false => u64::MAX,
        };
        match self.waits.rng.u8(..32) {
            0..14 if is_sending => self.send().await?,
            14..28 if is_reading && due > 0 => {
                self.receive(due.min(plan.buffers.read as u64)).await?;
            }
            28 => expected(self.waits.maybe("flush", self.stream.flush()).await)?,
            29 => self.waits.platform.yield_now().await,
            30 if self.waits.rng.u8(..4) == 0 => {
                self.dial.record().waiting_for = "sleep";
                let nap = Duration::from_millis(scattered(&mut self.waits.rng, 100));
                self.waits.platform.sleep(nap).await;
            }
            _ => {}
        }
        Ok(())
    }

    async fn send(&mut self) -> Result<(), Failure> {
        let (plan, sent) = (self.dial.plan(), self.dial.record().sent);
        let left = plan.upload - sent;
        if left == 0 {
            self.stream.close_send();
            self.dial.record().half_closed = true;
        } else if self.waits.rng.bool() {
            let data = pattern::chunk(sent, self.waits.length(left.min(plan.buffers.send as u64)));
            let room = self
                .waits
                .maybe("writable", self.stream.writable(data.len()))
                .await;
            self.dial.record().is_mid_send = room.is_none();
            match room {
                Some(Ok(_)) => {
                    self.stream.send(data)?;
                    self.dial.record().sent += data.len() as u64;
                }
                other => expected(other)?,
            }
        } else {
            let data = pattern::bytes(sent, self.waits.length(left.min(400_000)));
            let mut rest = &data[..];
            let sent = self
                .waits
                .maybe("send_from", self.stream.send_from(&mut rest))
                .await;
            self.dial.record().is_mid_send = sent.is_none();
            expected(sent)?;
            self.dial.record().sent += (data.len() - rest.len()) as u64;
        }
        Ok(())
    }

    async fn receive(&mut self, most: u64) -> Result<(), Failure> {
        let wanted = self.waits.length(most);
        match self.waits.maybe("fill", self.stream.fill(wanted)).await {
            None | Some(Ok(_) | Err(ReadError::CutOff { .. } | ReadError::Reset(_))) => {}
            Some(Err(error)) => return Err(error.into()),
        }
        let (unread, received) = (
            self.stream.read_buffer().bytes(),
            self.dial.record().received,
        );
        if unread.len() > self.dial.plan().buffers.read {
            return Err(format!("the read buffer has grown to {} bytes", unread.len()).into());
        }
        if let Some(offset) = pattern::first_difference(received, unread) {
            return Err(format!("corruption: byte {offset} of the download is wrong").into());
        }
        if !unread.is_empty() {
            let length = self.waits.length(unread.len() as u64);
            self.stream.consume(length)?;
            self.dial.record().received += length as u64;
        }
        Ok(())
    }
}

/// The peer may stop or reset a stream. Whether it did is for the verdict to say.
fn expected<T>(outcome: Option<Result<T, SendError>>) -> Result<(), SendError> {
    match outcome {
        None | Some(Ok(_) | Err(SendError::Stopped | SendError::Reset(_))) => Ok(()),
        Some(Err(error)) => Err(error),
    }
}
