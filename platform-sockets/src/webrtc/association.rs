//! Drives str0m from the caller's poll: its socket, its timer and its events.

use std::{
    collections::{HashMap, VecDeque},
    task::{Context, Poll},
    time::Instant,
};

use futures::FutureExt;
use platform_core::{
    Clock, Reset, ResetKind,
    webrtc::{ChannelEvent, ChannelId, DataChannels},
};
use str0m::{
    Event, IceConnectionState, Input, Output, Rtc, RtcError,
    channel::{ChannelConfig, ChannelId as RtcChannel},
    net::{Protocol, Receive},
};

use super::{clock::AnyClock, paths::Paths, send_window::SendWindow};
use crate::clock::Sleep;

/// Datagrams that are read before other tasks get a turn. One update of a stream does this twice,
/// which is less than its read buffer takes, so a reader that keeps reading is never outrun.
const DATAGRAMS_PER_TURN: usize = 24;
/// str0m's own limit.
const MAX_DATAGRAM: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Dialling,
    Connected,
    Failed,
}

/// One peer connection: ICE, DTLS and SCTP over UDP.
pub(crate) struct Association {
    rtc: Rtc,
    paths: Paths,
    phase: Phase,
    events: VecDeque<ChannelEvent>,
    window: SendWindow,
    datagrams_this_turn: usize,

    /// Our name for each channel that is not closed, and the reverse.
    ids: HashMap<RtcChannel, ChannelId>,
    channels: HashMap<ChannelId, RtcChannel>,
    next_id: u64,

    clock: AnyClock,
    /// When str0m next wants to be told the time.
    due: Instant,
    /// Set for `due` or earlier. `due` moves with every packet, and the timer need not follow.
    timer: Option<(Instant, Sleep)>,
}

impl Association {
    pub(super) fn new(rtc: Rtc, paths: Paths, clock: AnyClock) -> Self {
        Self {
            rtc,
            paths,
            phase: Phase::Dialling,
            events: VecDeque::new(),
            window: SendWindow::default(),
            datagrams_this_turn: 0,
            ids: HashMap::new(),
            channels: HashMap::new(),
            next_id: 0,
            clock,
            due: Instant::now(),
            timer: None,
        }
    }

    pub(super) fn create(&mut self, config: ChannelConfig) -> ChannelId {
        let channel = self.rtc.direct_api().create_data_channel(config);
        // str0m opens it when it is next told the time.
        self.due = Instant::now();
        self.name(channel)
    }

    fn name(&mut self, channel: RtcChannel) -> ChannelId {
        let id = ChannelId(self.next_id);
        self.next_id += 1;
        self.ids.insert(channel, id);
        self.channels.insert(id, channel);
        id
    }

    fn fail(&mut self, kind: ResetKind, cause: impl Into<String>) {
        if self.phase != Phase::Failed {
            self.phase = Phase::Failed;
            let reset = Reset::new(kind, cause.into());
            self.events.push_back(ChannelEvent::Failed(reset));
        }
    }

    fn on_error(&mut self, error: RtcError) {
        let cause = match error {
            // With no SDP in use, this can only be the check of the fingerprint.
            RtcError::RemoteSdp(_) => "the peer's certificate does not match the certhash".into(),
            other => format!("WebRTC failed: {other}"),
        };
        self.fail(ResetKind::Protocol, cause);
    }

    fn input(&mut self, input: Input<'_>) {
        match self.rtc.handle_input(input) {
            Ok(()) => self.take_output(),
            Err(error) => self.on_error(error),
        }
    }

    /// str0m requires this after every change.
    fn take_output(&mut self) {
        loop {
            match self.rtc.poll_output() {
                Ok(Output::Transmit(packet)) => {
                    self.paths.send(packet.destination, &packet.contents)
                }
                Ok(Output::Event(event)) => self.on_event(event),
                Ok(Output::Timeout(due)) => break self.due = due,
                Err(error) => return self.on_error(error),
            }
        }
        self.window.update(&mut self.rtc, |channel, bytes| {
            let drained = self
                .ids
                .get(&channel)
                .map(|&id| ChannelEvent::Drained(id, bytes));
            self.events.extend(drained);
        });
    }

    fn on_event(&mut self, event: Event) {
        let event = match event {
            Event::ChannelOpen(channel, _) => Some(match self.ids.get(&channel) {
                Some(&id) => ChannelEvent::Opened(id),
                None => ChannelEvent::Incoming(self.name(channel)),
            }),
            Event::ChannelData(message) => {
                let id = self.ids.get(&message.id);
                id.map(|&id| ChannelEvent::Message(id, message.data))
            }
            Event::ChannelClose(channel) => self.ids.remove(&channel).map(|id| {
                self.channels.remove(&id);
                ChannelEvent::Closed(id)
            }),
            other => return self.on_connection_event(&other),
        };
        self.events.extend(event);
    }

    fn on_connection_event(&mut self, event: &Event) {
        match (event, self.phase) {
            (Event::Connected, Phase::Dialling) => self.phase = Phase::Connected,
            (Event::Closed, _) => self.fail(ResetKind::Peer, "it closed the connection"),
            (Event::IceConnectionStateChange(IceConnectionState::Disconnected), phase) => {
                let kind = match phase {
                    Phase::Dialling => ResetKind::TimedOut,
                    _ => ResetKind::ConnectionLost,
                };
                self.fail(kind, "the peer does not answer connectivity checks");
            }
            _ => {}
        }
    }

    /// Takes one datagram, or else lets time pass.
    fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // Anyone can forge the ICMP message behind such an error, so once connected ICE decides.
        if let (Phase::Dialling, Some(error)) = (self.phase, self.paths.failure()) {
            self.fail(ResetKind::Io, format!("cannot reach the peer: {error}"));
            return Poll::Ready(());
        }
        let buffer = &mut [0; MAX_DATAGRAM];
        if let Poll::Ready(arrival) = self.paths.poll_receive(cx, buffer) {
            if let Some(arrival) = arrival
                && let datagram = &buffer[..arrival.length]
                && let Ok(packet) =
                    Receive::new(Protocol::Udp, arrival.remote, arrival.local, datagram)
            {
                self.input(Input::Receive(Instant::now(), packet));
            }
            return Poll::Ready(());
        }

        let now = Instant::now();
        if self.due <= now {
            self.input(Input::Timeout(now));
            return Poll::Ready(());
        }
        self.timer.take_if(|(set_for, _)| *set_for > self.due);
        let (_, sleep) = self
            .timer
            .get_or_insert_with(|| (self.due, self.clock.sleep(self.due - now)));
        sleep.poll_unpin(cx).map(|()| self.timer = None)
    }
}

impl DataChannels for Association {
    type Clock = AnyClock;

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Poll::Ready(event);
            }
            if self.datagrams_this_turn == DATAGRAMS_PER_TURN {
                cx.waker().wake_by_ref();
                break;
            }
            if self.phase == Phase::Failed || self.poll_step(cx).is_pending() {
                break;
            }
            self.datagrams_this_turn += 1;
        }
        self.datagrams_this_turn = 0;
        Poll::Pending
    }

    fn open(&mut self) -> ChannelId {
        self.create(ChannelConfig::default())
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        if !self.window.has_room(message.len()) {
            return false;
        }
        // Retransmission is timed from the last time that str0m was told.
        self.input(Input::Timeout(Instant::now()));
        let Some(&channel) = self.channels.get(&id) else {
            // It has just closed, and its event is queued.
            return true;
        };
        let written = self
            .rtc
            .channel(channel)
            .map(|mut open| open.write(true, message));
        match written {
            Some(Ok(false)) => return false,
            Some(Ok(true)) => self.window.written(channel, message.len()),
            // A later message must not follow the hole.
            Some(Err(error)) => {
                self.close(id);
                let reset = Reset::new(ResetKind::Io, error.to_string());
                self.events.push_back(ChannelEvent::Broken(id, reset));
            }
            // It is closing already.
            None => {
                self.close(id);
                self.events.push_back(ChannelEvent::Closed(id));
            }
        }
        self.take_output();
        true
    }

    fn close(&mut self, id: ChannelId) {
        if let Some(channel) = self.channels.remove(&id) {
            self.ids.remove(&channel);
            self.rtc.direct_api().close_data_channel(channel);
            self.input(Input::Timeout(Instant::now()));
        }
    }
}

/// Tells the peer once, and does not wait for its answer (rule 17).
impl Drop for Association {
    fn drop(&mut self) {
        if self.rtc.close().is_ok() {
            self.take_output();
        }
    }
}
