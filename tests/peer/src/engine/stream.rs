//! One stream's behaviour, on any transport: it runs steps and keeps a record.

use std::{collections::VecDeque, fmt, future::poll_fn, io, pin::pin, rc::Rc, task::Poll};

use futures::future::{self, Either};
use tokio::sync::watch;

use super::link::{Input, Output, Sink, Source};
use crate::{End, Seen, Step, Until, pattern, protocol::Order};

/// An echo stops reading while it holds this much, so that it slows a dialler that does not read.
const ECHO_LIMIT: usize = 256 * 1024;
const MESSAGES_KEPT: usize = 64;

#[derive(Default)]
struct State {
    seen: Seen,
    steps: VecDeque<Step>,
    /// What is still to be echoed, once an echo is queued.
    echo: Option<Vec<u8>>,
    paused: bool,
    /// Our end has left, or sending has failed.
    sent_last: bool,
    aborted: bool,
}

impl State {
    fn queue(&mut self, steps: Vec<Step>) {
        if steps.contains(&Step::Echo) {
            self.echo.get_or_insert_default();
        }
        self.seen.steps_left += steps.len();
        self.steps.extend(steps);
    }

    fn echo_len(&self) -> usize {
        self.echo.as_ref().map_or(0, Vec::len)
    }

    fn may_read(&self) -> bool {
        !self.paused && self.echo_len() < ECHO_LIMIT
    }

    fn record(&mut self, input: Input) {
        let seen = &mut self.seen;
        match input {
            Input::Data(data) => {
                let mut hasher = crc32fast::Hasher::new_with_initial(seen.hash);
                hasher.update(&data);
                seen.hash = hasher.finalize();
                seen.received += data.len() as u64;
                if let Some(echo) = &mut self.echo {
                    echo.extend_from_slice(&data);
                }
            }
            Input::Pong(payload) => {
                seen.pongs += 1;
                seen.last_pong = payload;
            }
            Input::Message(is_text, length) if seen.messages.len() < MESSAGES_KEPT => {
                seen.messages.push((is_text, length));
            }
            Input::Message(..) => {}
            Input::Reason(reason) => seen.close_reason = reason,
            Input::StopSending => seen.stopped = true,
            Input::End(end) => {
                seen.resets += u32::from(end == End::Reset);
                self.aborted |= !matches!(end, End::Fin | End::Close(_));
                // The transport answers an abort's Close by itself.
                self.sent_last |= !end.is_clean();
                seen.end.get_or_insert(end);
            }
        }
    }
}

/// An accepted stream, which follows its steps and records what it sees.
pub struct Stream {
    state: watch::Sender<State>,
    brake: Box<dyn Fn(bool)>,
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}

impl Stream {
    /// The stream, and the future that runs it.
    pub fn new(
        source: impl Source,
        sink: impl Sink,
        seen: Seen,
        script: Vec<Step>,
    ) -> (Rc<Self>, impl Future<Output = ()>) {
        let mut state = State {
            seen,
            ..State::default()
        };
        state.queue(script);
        let stream = Rc::new(Self {
            state: watch::Sender::new(state),
            brake: source.brake(),
        });
        (stream.clone(), async move {
            stream.run(source, sink).await;
            stream.change(|state| state.seen.gone = true);
        })
    }

    /// Carries out `order`, and gives what the stream has seen by then.
    pub async fn obey(&self, order: Order) -> Seen {
        match order {
            Order::Run(steps) => self.change(|state| state.queue(steps)),
            Order::Pause(paused) => {
                (self.brake)(paused);
                self.change(|state| state.paused = paused);
            }
            Order::Abort => {
                self.change(|state| state.aborted = true);
                self.reach(Until::Gone).await;
            }
            Order::Wait(until) => self.reach(until).await,
        }
        self.state.borrow().seen.clone()
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = T::default();
        self.state.send_modify(|state| result = change(state));
        result
    }

    async fn when(&self, condition: impl FnMut(&State) -> bool) {
        // It cannot fail while `self` holds the sender.
        let _ = self.state.subscribe().wait_for(condition).await;
    }

    async fn reach(&self, until: Until) {
        self.when(|state| state.seen.satisfies(until)).await;
    }

    async fn run(&self, mut source: impl Source, mut sink: impl Sink) {
        let reading = pin!(async {
            self.read(&mut source).await;
            let over = pin!(self.when(|state| state.sent_last));
            if let Either::Right(_) = future::select(over, pin!(source.late_reset())).await {
                self.change(|state| state.record(Input::End(End::Reset)));
            }
        });
        let both = future::select(reading, Box::pin(self.write(&mut sink)));
        future::select(pin!(self.when(|state| state.aborted)), both).await;
    }

    async fn read(&self, source: &mut impl Source) {
        loop {
            let mut next = pin!(source.next());
            let input = loop {
                self.when(State::may_read).await;
                // A pause can come while the read is pending, and holds from then on.
                let paused = pin!(self.when(|state| state.paused));
                let unless_paused = poll_fn(|cx| match self.state.borrow().paused {
                    true => Poll::Pending,
                    false => next.as_mut().poll(cx),
                });
                if let Either::Right((input, _)) = future::select(paused, unless_paused).await {
                    break input;
                }
            };
            let Some(input) = input else {
                return self.change(|state| state.aborted |= state.seen.end.is_none());
            };
            self.change(|state| state.record(input));
        }
    }

    /// Runs steps for as long as the stream lives: a reset may follow our end.
    async fn write(&self, sink: &mut impl Sink) {
        let mut offset = 0;
        loop {
            self.when(|state| !state.steps.is_empty()).await;
            let Some(step) = self.change(|state| state.steps.pop_front()) else {
                continue;
            };
            let last = matches!(step, Step::Finish | Step::Close(_) | Step::Cut);
            let result = self.perform(step, sink, &mut offset).await;
            self.change(|state| {
                state.seen.steps_left -= 1;
                state.sent_last |= last || result.is_err();
                if let Err(error) = result {
                    state.seen.send_error.get_or_insert(error.to_string());
                    state.echo = None;
                }
            });
        }
    }

    async fn perform(&self, step: Step, sink: &mut impl Sink, offset: &mut u64) -> io::Result<()> {
        match step {
            Step::Send(bytes) => {
                let end = offset.saturating_add(bytes);
                while *offset < end {
                    let left = usize::try_from(end - *offset).unwrap_or(usize::MAX);
                    let chunk = pattern::chunk(*offset, left);
                    self.send(sink, chunk).await?;
                    *offset += chunk.len() as u64;
                }
            }
            Step::Say(data) => self.send(sink, &data).await?,
            Step::Raw(data) => sink.put(Output::Raw(&data)).await?,
            Step::Echo => loop {
                self.when(|state| state.echo_len() > 0 || state.seen.end.is_some())
                    .await;
                match self.change(|state| state.echo.as_mut().map(std::mem::take)) {
                    Some(data) if !data.is_empty() => self.send(sink, &data).await?,
                    _ => break,
                }
            },
            Step::AwaitReceived(bytes) => self.reach(Until::Received(bytes)).await,
            Step::AwaitEnd => self.reach(Until::Ended).await,
            Step::Finish => sink.put(Output::Finish).await?,
            Step::Close(code) => sink.put(Output::Close(code)).await?,
            Step::Cut => sink.put(Output::Cut).await?,
            Step::StopSending => sink.put(Output::StopSending).await?,
            Step::Vanish => sink.vanish()?,
            Step::Reset => {
                self.change(|state| state.aborted = true);
                future::pending().await
            }
        }
        Ok(())
    }

    async fn send(&self, sink: &mut impl Sink, data: &[u8]) -> io::Result<()> {
        sink.put(Output::Data(data)).await?;
        self.change(|state| state.seen.sent += data.len() as u64);
        Ok(())
    }
}
