//! Faults that can be put into a sound backend, to show that each check can fail.

use std::{
    future::poll_fn,
    hint::black_box,
    mem,
    task::{Context, Poll, Waker},
};

use platform_core::{
    ConsumeError, Details, DialOptions, Ended, Platform, ReadBuffer, ReceiveState, SendError,
    Status, Stream,
};
use platform_peer::{Control, Listen, Transport};

use crate::{Failure, client::NEVER, gauge::with_counted_waker};

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fault {
    SkipsInput,
    GarblesOutput,
    EndsInputEarly,
    SwallowsOutput,
    LosesWakeUps,
    LeaksMemory,
    LeaksSockets,
    LeaksTimers,
}

impl Fault {
    /// Leaks one of what this fault names, if it is a leak.
    pub(crate) async fn leak(
        self,
        platform: &impl Platform,
        control: &Control,
    ) -> Result<(), Failure> {
        match self {
            Self::LeaksMemory => mem::forget(black_box(vec![0_u8; 256 << 10])),
            Self::LeaksSockets => {
                let listener = control.listen(Listen::new(Transport::Tcp)).await?;
                let options = DialOptions::default();
                let stream = platform.connect_stream(&listener.address().parse()?, options);
                mem::forget((stream.await?, listener));
            }
            Self::LeaksTimers => {
                let mut timer = Box::pin(platform.sleep(NEVER));
                let start = poll_fn(|cx| Poll::Ready(timer.as_mut().poll(cx)));
                let _ = with_counted_waker(start).await;
                mem::forget(timer);
            }
            _ => {}
        }
        Ok(())
    }
}

/// A backend's stream, with a fault or with none.
pub(crate) struct Faulty<S> {
    stream: S,
    fault: Option<Fault>,
    consumed: usize,
    offered: usize,
}

/// How many bytes pass before the faults that cut a stream short.
const CUT: usize = 100;

impl<S: Stream> Faulty<S> {
    pub(crate) fn new(stream: S, fault: Option<Fault>) -> Self {
        Self {
            stream,
            fault,
            consumed: 0,
            offered: 0,
        }
    }

    fn has_ended_early(&self) -> bool {
        self.fault == Some(Fault::EndsInputEarly)
            && self.consumed > CUT
            && self.stream.status().receive == ReceiveState::Draining
    }
}

impl<S: Stream> Stream for Faulty<S> {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        match self.fault {
            Some(Fault::LosesWakeUps) => self
                .stream
                .poll_update(&mut Context::from_waker(Waker::noop())),
            _ => self.stream.poll_update(cx),
        }
    }

    fn status(&self) -> Status<'_> {
        self.stream.status()
    }

    fn signals_half_close(&self) -> bool {
        self.stream.signals_half_close()
    }

    fn read_buffer(&self) -> ReadBuffer<'_> {
        if self.has_ended_early() {
            return ReadBuffer::Closed;
        }
        self.stream.read_buffer()
    }

    fn consume(&mut self, bytes: usize) -> Result<(), ConsumeError> {
        self.stream.consume(bytes)?;
        self.consumed += bytes;
        // A byte that is skipped just before the end would be missing, not wrong.
        if self.fault == Some(Fault::SkipsInput) && self.read_buffer().bytes().len() > CUT {
            self.stream.consume(1)?;
        }
        Ok(())
    }

    fn writable_bytes(&self) -> usize {
        self.stream.writable_bytes()
    }

    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.offered += data.len();
        match (self.fault, data) {
            (Some(Fault::GarblesOutput), [first, rest @ ..]) => {
                self.stream.send(&[&[!first], rest].concat())
            }
            (Some(Fault::SwallowsOutput), _) if self.offered > CUT => Ok(()),
            _ => self.stream.send(data),
        }
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
    ) -> Result<usize, SendError> {
        if self.fault.is_none() {
            return self.stream.send_vectored(cx, slices);
        }
        self.status().check_send()?;
        let data = slices.concat();
        let length = data.len().min(self.writable_bytes());
        self.send(&data[..length]).map(|()| length)
    }

    fn details(&self) -> &Details {
        self.stream.details()
    }

    fn send_last(&mut self, slices: &[&[u8]]) {
        self.stream.send_last(slices);
    }

    fn set_mid_send(&mut self, is_waiting: bool) {
        self.stream.set_mid_send(is_waiting);
    }

    fn close_send(&mut self) {
        self.stream.close_send();
    }

    fn begin_close(&mut self) {
        self.stream.begin_close();
    }

    fn reset(&mut self) {
        self.stream.reset();
    }
}
