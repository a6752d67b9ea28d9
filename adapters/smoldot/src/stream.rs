//! Streams, in the two steps that smoldot alternates: an access to the buffers, and a wait.

mod bridge;
mod pace;

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{
    fmt, mem,
    ops::{Deref, DerefMut},
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{AddressError, ConnectError, Instant, Platform, Reset, future::Connect};
use smoldot_light::platform::read_write::ReadWrite;

use self::{
    bridge::{Bridge, Kind},
    pace::{Pace, Phase},
};

/// Why a stream is of no more use to smoldot.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The dial failed.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The stream was reset.
    #[error(transparent)]
    Reset(#[from] Reset),
    /// The peer closed a data channel. smoldot has no other way to hear of that.
    #[error("the peer closed the data channel")]
    ChannelClosed,
}

/// A stream or a substream, as smoldot holds it.
#[pin_project::pin_project]
pub struct Stream<P: Platform> {
    platform: P,
    state: State<P>,
    pace: Pace,
    /// When smoldot wants its next access, whatever else happens.
    deadline: Option<Instant>,
    /// Made only when a wait must really wait, and kept while the deadline stays.
    #[pin]
    timer: Option<P::Sleep>,
    /// A substream's place in its connection's count.
    place: Option<Arc<()>>,
}

enum State<P: Platform> {
    /// Boxed, so that an open stream does not carry the room for it.
    Dialling(Pin<Box<Connect<P::ConnectStream>>>),
    Open(Bridge<P::Stream>),
    Failed(StreamError),
}

impl<P: Platform> Stream<P> {
    fn new(platform: P, state: State<P>) -> Self {
        Self {
            platform,
            state,
            pace: Pace::default(),
            deadline: None,
            timer: None,
            place: None,
        }
    }

    pub(crate) fn dialling(
        platform: P,
        dial: Result<Connect<P::ConnectStream>, AddressError>,
    ) -> Self {
        let state = match dial {
            Ok(dial) => State::Dialling(Box::pin(dial)),
            Err(error) => State::failed(ConnectError::from(error)),
        };
        Self::new(platform, state)
    }

    pub(crate) fn substream(platform: P, stream: P::Stream, place: Arc<()>) -> Self {
        let mut this = Self::new(platform, State::Open(Bridge::new(stream, Kind::Channel)));
        this.place = Some(place);
        this
    }

    pub(crate) fn access(mut self: Pin<&mut Self>) -> Result<Access<'_, P>, StreamError> {
        let this = self.as_mut().project();
        if let State::Open(bridge) = this.state {
            if bridge.pull() {
                this.pace.note_event();
            }
            // What came before a reset is smoldot's to read first (rule 13).
            if matches!(this.pace.phase(), Phase::Unasked | Phase::Idle)
                && let Some(error) = bridge.failure()
            {
                *this.state = State::failed(error);
            }
        }
        let mut read_write = ReadWrite {
            now: this.platform.now(),
            incoming_buffer: Vec::new(),
            expected_incoming_bytes: Some(0),
            read_bytes: 0,
            write_buffers: Vec::new(),
            write_bytes_queued: 0,
            write_bytes_queueable: Some(0),
            wake_up_after: None,
        };
        match this.state {
            State::Dialling(_) => {}
            State::Open(bridge) => bridge.lend(&mut read_write),
            State::Failed(error) => {
                let error = error.clone();
                this.pace.stop();
                self.set_deadline(None);
                return Err(error);
            }
        }
        Ok(Access {
            stream: self,
            read_write,
        })
    }

    fn end_access(mut self: Pin<&mut Self>, read_write: &mut ReadWrite<Instant>) {
        let this = self.as_mut().project();
        let deadline = read_write.wake_up_after;
        let progress = match this.state {
            State::Open(bridge) => bridge.take_back(read_write),
            _ => false,
        };
        let is_due = deadline.is_some_and(|due| due <= read_write.now);
        this.pace.end_access(progress || is_due);
        // A busy access often names no deadline, and the next one names the old one again.
        if this.pace.phase() == Phase::Idle {
            self.set_deadline(deadline);
        }
    }

    fn set_deadline(self: Pin<&mut Self>, deadline: Option<Instant>) {
        let mut this = self.project();
        if mem::replace(this.deadline, deadline) != deadline {
            this.timer.set(None);
        }
    }

    pub(crate) fn wait(mut self: Pin<&mut Self>) -> Wait<'_, P> {
        self.as_mut().project().pace.begin_wait();
        Wait(self)
    }

    fn poll_wait(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.as_mut().project();
        // A spare access is not worth a system call.
        if this.pace.phase() == Phase::Settling {
            return Poll::Ready(());
        }
        if let State::Dialling(dial) = this.state
            && let Poll::Ready(outcome) = dial.as_mut().poll(cx)
        {
            this.pace.note_event();
            *this.state = match outcome {
                Ok(stream) => State::Open(Bridge::new(stream, Kind::Whole)),
                Err(error) => State::failed(error),
            };
        }
        // Even when an access is owed, or a busy smoldot would never flush.
        if let State::Open(bridge) = this.state
            && bridge.poll_change(cx).is_ready()
        {
            this.pace.note_event();
        }
        if this.pace.phase() != Phase::Idle {
            return Poll::Ready(());
        }
        if let State::Open(bridge) = this.state {
            if bridge.failure().is_some() {
                return Poll::Ready(());
            }
            bridge.rest();
        }

        if let (None, Some(deadline)) = (&*this.timer, *this.deadline) {
            this.timer.set(Some(this.platform.sleep_until(deadline)));
        }
        let Some(timer) = this.timer.as_pin_mut() else {
            return Poll::Pending;
        };
        ready!(timer.poll(cx));
        this.pace.note_event();
        self.set_deadline(None);
        Poll::Ready(())
    }
}

impl<P: Platform> State<P> {
    fn failed(error: impl Into<StreamError>) -> Self {
        let error = error.into();
        // smoldot shows the cause at its trace level only. A channel's end is routine.
        if error != StreamError::ChannelClosed {
            log::debug!("{error}");
        }
        Self::Failed(error)
    }
}

impl<P: Platform> fmt::Debug for Stream<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("pace", &self.pace)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}

/// What `PlatformRef::read_write_access` lends. What was written leaves in the next wait.
pub struct Access<'a, P: Platform> {
    stream: Pin<&'a mut Stream<P>>,
    read_write: ReadWrite<Instant>,
}

impl<P: Platform> Deref for Access<'_, P> {
    type Target = ReadWrite<Instant>;

    fn deref(&self) -> &Self::Target {
        &self.read_write
    }
}

impl<P: Platform> DerefMut for Access<'_, P> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.read_write
    }
}

impl<P: Platform> Drop for Access<'_, P> {
    fn drop(&mut self) {
        self.stream.as_mut().end_access(&mut self.read_write);
    }
}

impl<P: Platform> fmt::Debug for Access<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Access").field(&self.stream).finish()
    }
}

/// The future of `PlatformRef::wait_read_write_again`, which drives the stream. It is cancel-safe.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Wait<'a, P: Platform>(Pin<&'a mut Stream<P>>);

impl<P: Platform> Future for Wait<'_, P> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let poll = self.0.as_mut().poll_wait(cx);
        self.0.as_mut().project().pace.end_poll(poll, cx)
    }
}
