//! A peer connection of the host, as the data channels that `platform_proto::webrtc` builds on.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use platform_core::{ConnectError, WebRtcVersion};
use platform_proto::webrtc::{ChannelEvent, ChannelId, DataChannels, Driver};

use crate::{
    host::{
        abi,
        event::{Event, Failure, Violation},
        handle::{Handle, Listener, lock, wake},
    },
    time::HostClock,
};

/// A channel's credit, which is renewed with each event: the connection bounds its own input.
const WINDOW: usize = 1024 * 1024;

/// Dropping it closes the peer connection.
pub(crate) struct HostChannels {
    handle: Handle,
    shared: Shared,
}

#[derive(Clone, Default)]
pub(crate) struct Shared(Arc<Mutex<State>>);

/// The local fingerprint, and the handshake that the host chose.
pub(crate) type Started = ([u8; 32], WebRtcVersion);

#[derive(Default)]
struct State {
    started: Option<Result<Started, ConnectError>>,
    failed: bool,
    channels: BTreeMap<u64, Handle>,
    next_channel: u64,
    events: VecDeque<ChannelEvent>,
    driver: Option<Driver<HostChannels>>,
    waker: Option<Waker>,
}

impl State {
    fn fail(&mut self, failure: Failure) {
        self.started
            .get_or_insert_with(|| Err(failure.connect_error()));
        if !std::mem::replace(&mut self.failed, true) {
            self.events.push_back(ChannelEvent::Failed(failure.reset));
        }
    }
}

impl Shared {
    /// With a driver, events are taken as they come. So the connection's bounds also hold while
    /// nothing polls it.
    pub(crate) fn set_driver(&self, driver: Driver<HostChannels>) {
        lock(&self.0).driver = Some(driver);
    }

    /// Registers a channel, which `start` then asks the host for.
    fn add_channel(&self, state: &mut State, start: impl FnOnce(u32)) -> ChannelId {
        let id = ChannelId(state.next_channel);
        state.next_channel += 1;
        let handle = Handle::new(Arc::new(Channel {
            id,
            shared: self.clone(),
        }));
        start(handle.id);
        abi::stream_credit(handle.id, WINDOW);
        state.channels.insert(id.0, handle);
        id
    }

    fn update(
        &self,
        apply: impl FnOnce(&mut State) -> Result<(), Violation>,
    ) -> Result<(), Violation> {
        let mut state = lock(&self.0);
        if state.failed {
            return Ok(());
        }
        let outcome = apply(&mut state);
        if let Err(violation) = outcome {
            state.fail(violation.into());
        }
        match state.driver.clone() {
            Some(driver) => {
                drop(state);
                driver.drive();
            }
            None => wake(state, |state| &mut state.waker),
        }
        outcome
    }
}

/// The events of the connection itself.
impl Listener for Shared {
    fn on_event(&self, handle: u32, event: Event) -> Result<(), Violation> {
        self.update(|state| {
            match (&state.started, event) {
                (_, Event::Failed(failure)) => state.fail(failure),
                (
                    None,
                    Event::Open {
                        fingerprint,
                        is_version_2,
                        ..
                    },
                ) => {
                    let mut local = [0; 32];
                    fingerprint
                        .copy_to(&mut local)
                        .map_err(|_| Violation::DATA)?;
                    let version = if is_version_2 {
                        WebRtcVersion::V2
                    } else {
                        WebRtcVersion::Auto
                    };
                    state.started = Some(Ok((local, version)));
                }
                (Some(_), Event::Channel) if state.driver.is_some() => {
                    let id = self.add_channel(state, |new| abi::channel_accept(handle, new));
                    state.events.push_back(ChannelEvent::Incoming(id));
                }
                // Nothing bounds a backlog yet, so the host is left to refuse it.
                (Some(_), Event::Channel) => {}
                _ => return Err(Violation::ORDER),
            }
            Ok(())
        })
    }
}

struct Channel {
    id: ChannelId,
    shared: Shared,
}

impl Listener for Channel {
    fn on_event(&self, handle: u32, event: Event) -> Result<(), Violation> {
        self.shared.update(|state| {
            state.events.push_back(match event {
                Event::Open { .. } => ChannelEvent::Opened(self.id),
                Event::Data(buffer) => {
                    let mut message = Vec::new();
                    buffer
                        .append_to(&mut message, WINDOW)
                        .map_err(|_| Violation::DATA)?;
                    abi::stream_credit(handle, message.len());
                    ChannelEvent::Message(self.id, message)
                }
                Event::Drained(bytes) => ChannelEvent::Drained(self.id, bytes),
                // A channel closes in both directions at once, so `End` follows.
                Event::Stopped => return Ok(()),
                Event::SendFailed(failure) => ChannelEvent::SendFailed(self.id, failure.reset),
                Event::End => {
                    state.channels.remove(&self.id.0);
                    ChannelEvent::Closed(self.id)
                }
                Event::Failed(failure) => {
                    state.channels.remove(&self.id.0);
                    ChannelEvent::Broken(self.id, failure.reset)
                }
                Event::Timer | Event::Channel | Event::Detail(_) => return Err(Violation::ORDER),
            });
            Ok(())
        })
    }
}

impl HostChannels {
    pub(crate) fn connect(target: &abi::Target<'_>) -> Self {
        let shared = Shared::default();
        let handle = Handle::new(Arc::new(shared.clone()));
        abi::connect(handle.id, target);
        Self { handle, shared }
    }

    pub(crate) fn poll_started(&mut self, cx: &Context<'_>) -> Poll<Result<Started, ConnectError>> {
        let mut state = lock(&self.shared.0);
        state.waker = Some(cx.waker().clone());
        state.started.clone().map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn shared(&self) -> Shared {
        self.shared.clone()
    }

    pub(crate) fn open_channel(&mut self, handshake: bool) -> ChannelId {
        let start = |new| abi::channel_open(self.handle.id, new, handshake.into());
        self.shared.add_channel(&mut lock(&self.shared.0), start)
    }
}

impl DataChannels for HostChannels {
    type Clock = HostClock;

    /// No waker is kept: the driver is told of each event.
    fn poll_event(&mut self, _: &mut Context<'_>) -> Poll<ChannelEvent> {
        lock(&self.shared.0)
            .events
            .pop_front()
            .map_or(Poll::Pending, Poll::Ready)
    }

    fn open(&mut self) -> ChannelId {
        self.open_channel(false)
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        if let Some(handle) = lock(&self.shared.0).channels.get(&id.0) {
            abi::stream_send(handle.id, message);
        }
        true
    }

    fn close(&mut self, id: ChannelId) {
        lock(&self.shared.0).channels.remove(&id.0);
    }
}

impl Drop for HostChannels {
    fn drop(&mut self) {
        lock(&self.shared.0).channels.clear();
    }
}
