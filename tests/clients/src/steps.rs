//! What can be checked against a listener.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::future::join_all;
use platform_core::{Elapsed, OpenError, Platform, ReadError, SendError, prelude::*};

use crate::{Session, finish, read, read_to_end, write};

pub(crate) const PING: &str = "/ipfs/ping/1.0.0";
pub(crate) const PING_SIZE: usize = 32;
pub(crate) const REVERSE: &str = "/reverse/1";
const CALL_BACK: &str = "/call-back/1";
const ECHO: &str = "/echo/1";
const IDENTIFY: &str = "/ipfs/id/1.0.0";

const BULK: usize = 1 << 20;
/// Longer than a connection lasts if its heartbeats go unanswered.
const IDLE: Duration = Duration::from_secs(40);

const CHURN_ROUNDS: usize = 30;
const CHURN_AT_ONCE: usize = 8;
const CHURN_PATIENCE: Duration = Duration::from_secs(30);

impl<P: Platform> Session<P> {
    pub(crate) async fn step(&self, name: &str) -> Result<()> {
        match name {
            "ping" => self.ping().await,
            "answer-ping" => self.answer_ping().await,
            "ping-half-closed" => self.ping_half_closed().await,
            "identify" => self.identify().await,
            "echo" => self.echo_bulk().await,
            "reverse" => self.reverse().await,
            "echo-churn" => self.churn(|length| self.echo_and_drop(length)).await,
            "reverse-churn" => self.churn(|length| self.reverse_and_drop(length)).await,
            "call-back" => self.call_back().await,
            "idle" => self.idle().await,
            _ => bail!("there is no such step"),
        }
    }

    /// Has the listener echo so many random bytes on a new substream, which both ends then close.
    pub async fn echo(&self, length: usize) -> Result<()> {
        let (mut stream, request) = (self.open(ECHO).await?, self.random(length));
        write(&mut stream, &request).await?;
        same(&finish(&mut stream).await?, &request)
    }

    /// kubo's forwarder takes a half-close for the end of both directions, so the echo is read first.
    async fn echo_and_drop(&self, length: usize) -> Result<()> {
        let (mut stream, request) = (self.open(ECHO).await?, self.random(length));
        write(&mut stream, &request).await?;
        same(&read(&mut stream, length).await?, &request)
    }

    /// Only once: after a pong, rust-libp2p does not poll the substream until something else happens.
    async fn ping(&self) -> Result<()> {
        let (mut stream, payload) = (self.open(PING).await?, self.random(PING_SIZE));
        write(&mut stream, &payload).await?;
        same(&read(&mut stream, PING_SIZE).await?, &payload)
    }

    async fn answer_ping(&self) -> Result<()> {
        while self.served.pings.load(Relaxed) == 0 {
            self.platform.sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    async fn ping_half_closed(&self) -> Result<()> {
        let (mut stream, payload) = (self.open(PING).await?, self.random(PING_SIZE));
        stream.send(&payload)?;
        stream.close_send();
        same(&read_to_end(&mut stream).await?, &payload)
    }

    /// The listener writes and ends while our side is still open.
    async fn identify(&self) -> Result<()> {
        let message = read_to_end(&mut self.open(IDENTIFY).await?).await?;
        let mut names = message.windows(PING.len());
        ensure!(names.any(|name| name == PING.as_bytes()), "ping is missing");
        Ok(())
    }

    /// Both directions at once, with no half-close.
    async fn echo_bulk(&self) -> Result<()> {
        let (mut stream, request) = (self.open(ECHO).await?, self.random(BULK));
        let (mut unsent, mut reply) = (&request[..], Vec::new());
        loop {
            let (now, later) = unsent.split_at(unsent.len().min(stream.writable_bytes()));
            stream.send(now)?;
            unsent = later;
            let arrived = stream.read_buffer().bytes();
            reply.extend_from_slice(arrived);
            stream.consume(arrived.len())?;
            if reply.len() >= BULK {
                return same(&reply, &request);
            }
            stream.update().await?;
        }
    }

    async fn reverse(&self) -> Result<()> {
        let (mut stream, mut request) = (self.open(REVERSE).await?, self.random(BULK));
        write(&mut stream, &request).await?;
        request.reverse();
        same(&finish(&mut stream).await?, &request)
    }

    /// rust-libp2p sends no FIN_ACK, for which `close` would wait 10 s.
    async fn reverse_and_drop(&self, length: usize) -> Result<()> {
        let (mut stream, mut request) = (self.open(REVERSE).await?, self.random(length));
        write(&mut stream, &request).await?;
        stream.close_send();
        request.reverse();
        same(&read_to_end(&mut stream).await?, &request)
    }

    /// Short exchanges in rounds, each on a new substream. It ends at the first round with a failure, and
    /// tells a wrong byte before a reset or a time-out.
    async fn churn<F: Future<Output = Result<()>>>(
        &self,
        exchange: impl Fn(usize) -> F,
    ) -> Result<()> {
        for round in 0..CHURN_ROUNDS {
            let timed = |index| {
                let exchange = exchange(1 + 90 * round + index);
                async { self.platform.timeout(CHURN_PATIENCE, exchange).await? }
            };
            let outcomes = join_all((0..CHURN_AT_ONCE).map(timed)).await;
            let errors = outcomes.into_iter().filter_map(Result::err);
            match errors.min_by_key(is_interruption) {
                Some(error) if is_interruption(&error) => {
                    bail!("interrupted in round {round}: {error:#}")
                }
                Some(error) => return Err(error),
                None => {}
            }
        }
        Ok(())
    }

    async fn call_back(&self) -> Result<()> {
        let verdict = read_to_end(&mut self.open(CALL_BACK).await?).await?;
        let text = verdict.escape_ascii();
        ensure!(verdict == b"ok", "the listener says: {text}");
        Ok(())
    }

    /// A ping from the listener would keep the connection alive by itself, so the spell begins again.
    async fn idle(&self) -> Result<()> {
        let tick = Duration::from_secs(1);
        let activity = || [&self.served.substreams, &self.served.pings].map(|n| n.load(Relaxed));
        let mut quiet = Duration::ZERO;
        while quiet < IDLE {
            let before = activity();
            self.platform.sleep(tick).await;
            quiet = match activity() == before {
                true => quiet + tick,
                false => Duration::ZERO,
            };
        }
        self.ping().await
    }

    fn random(&self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.platform.fill_random(&mut bytes);
        bytes
    }
}

/// Whether the library reported the failure, as opposed to giving wrong bytes or a false end.
fn is_interruption(error: &anyhow::Error) -> bool {
    error.is::<Elapsed>()
        || error.is::<SendError>()
        || error.is::<OpenError>()
        || matches!(error.downcast_ref(), Some(ReadError::Reset(_)))
}

fn same(reply: &[u8], expected: &[u8]) -> Result<()> {
    let (got, wanted) = (reply.len(), expected.len());
    ensure!(reply == expected, "a wrong reply: {got} bytes of {wanted}");
    Ok(())
}
