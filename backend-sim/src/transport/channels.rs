//! WebRTC's data channels, as packets on one connection. `platform_proto::webrtc` does all the rest.

use std::{
    collections::{BTreeSet, VecDeque},
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::future::BoxFuture;
use platform_core::{
    Address, BoxedConnection, DialOptions, Fingerprints, Reset, ResetKind, Ticket, WebRtcVersion,
    prelude::*,
};
use platform_proto::webrtc::{ChannelEvent, ChannelId, DataChannels, Setup, WebRtcConnection};

use super::{socket::Socket, stream::SimStream, traced::Traced};
use crate::handles::platform::SimPlatform;

/// How long ICE bears with a peer that does not answer its checks (RFC 7675).
const CONSENT: Duration = Duration::from_secs(30);
const HANDSHAKE_CHANNEL: ChannelId = ChannelId(0);

// A packet is a channel's id, a payload, and one of these.
const OPEN: u8 = 0;
const OPENED: u8 = 1;
const MESSAGE: u8 = 2;
const CLOSE: u8 = 3;

/// A simulated WebRTC or WebTransport connection, at either end.
pub type SimConnection = BoxedConnection<SimStream>;

/// The dialler's end. It exists before the peer is reached (rule 18).
pub(crate) fn dial(
    host: &SimPlatform,
    address: Address,
    options: &DialOptions,
    ticket: &Ticket,
) -> SimConnection {
    let remote = address.certhashes().first().copied().unwrap_or_default();
    let (mut local, dialler) = ([0; 32], host.clone());
    host.fill_random(&mut local);
    let hello = Hello {
        fingerprint: local,
        version: options.webrtc_version,
    };
    let logged = ticket.clone();
    let dial = Box::pin(async move {
        let reached = dialler.reach(&address, &logged).await;
        let (mut socket, _) = reached.map_err(|e| Reset::new(ResetKind::Io, e.to_string()))?;
        hello.say(&mut socket, remote).await?;
        Ok(socket)
    });
    let channels = Channels::new(State::Dialling(dial), 2);
    connection(
        host,
        channels,
        Fingerprints { local, remote },
        options,
        ticket,
    )
}

/// The listener's end.
pub(crate) fn accept(host: &SimPlatform, channels: Channels, hello: Hello) -> SimConnection {
    let (local, remote) = (host.certificate_hash(), hello.fingerprint);
    let fingerprints = Fingerprints { local, remote };
    connection(
        host,
        channels,
        fingerprints,
        &DialOptions::default(),
        &host.current_registry().ticket(),
    )
}

fn connection(
    host: &SimPlatform,
    channels: Channels,
    fingerprints: Fingerprints,
    options: &DialOptions,
    ticket: &Ticket,
) -> SimConnection {
    let mut setup = Setup::new(HANDSHAKE_CHANNEL, fingerprints, host.now());
    setup.limits = options.limits.unwrap_or(host.limits());
    setup.framing = options.framing;
    setup.version = options.webrtc_version;
    let (owner, closer) = (host.clone(), host.closer(ticket));
    let connection = WebRtcConnection::new(channels, host.clone(), setup, move |wire, limits| {
        SimStream::boxed(
            Traced::new(wire, &owner, "a substream"),
            limits,
            closer.clone(),
        )
    });
    BoxedConnection::registered(connection, ticket)
}

/// What stands for ICE and DTLS: the dialler's hello, the listener's fingerprint, and a confirmation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hello {
    pub(crate) fingerprint: [u8; 32],
    pub(crate) version: WebRtcVersion,
}

impl Hello {
    async fn say(self, socket: &mut Socket, expected: [u8; 32]) -> Result<(), Reset> {
        let is_v2 = u8::from(self.version == WebRtcVersion::V2);
        socket.write_packet([&self.fingerprint[..], &[is_v2]].concat());
        if socket.read().await?.as_deref() != Some(&expected) {
            let cause = "the peer's certificate does not match the certhash";
            return Err(Reset::new(ResetKind::Protocol, cause));
        }
        socket.write_packet(vec![0]);
        socket.set_patience(CONSENT);
        Ok(())
    }

    pub(crate) async fn answer(socket: &mut Socket, own: [u8; 32]) -> Option<Self> {
        socket.set_patience(CONSENT);
        let hello = socket.read().await.ok()??;
        let (&fingerprint, rest) = hello.split_first_chunk()?;
        let version = match rest {
            [1] => WebRtcVersion::V2,
            _ => WebRtcVersion::V1,
        };
        socket.write_packet(own.into());
        socket.read().await.ok()??;
        Some(Self {
            fingerprint,
            version,
        })
    }
}

enum State {
    Dialling(BoxFuture<'static, Result<Socket, Reset>>),
    Connected(Socket),
    Failed,
}

pub(crate) struct Channels {
    state: State,
    /// The dialler's ids are even, and the listener's odd.
    next_id: u64,
    /// Those that neither end has closed, as far as this end knows.
    live: BTreeSet<ChannelId>,
    events: VecDeque<ChannelEvent>,
}

impl Channels {
    fn new(state: State, next_id: u64) -> Self {
        Self {
            state,
            next_id,
            live: [HANDSHAKE_CHANNEL].into(),
            events: VecDeque::new(),
        }
    }

    pub(crate) fn accepted(socket: Socket) -> Self {
        let mut channels = Self::new(State::Connected(socket), 1);
        channels
            .events
            .push_back(ChannelEvent::Opened(HANDSHAKE_CHANNEL));
        channels
    }

    fn post(&self, kind: u8, id: ChannelId, payload: &[u8]) {
        if let State::Connected(socket) = &self.state {
            if kind == MESSAGE {
                socket.record_write(payload);
            }
            socket.write_packet([&id.0.to_le_bytes(), payload, &[kind]].concat());
        }
    }

    fn read(&mut self, packet: &[u8]) -> Option<ChannelEvent> {
        let (&id, rest) = packet.split_first_chunk()?;
        let (id, (&kind, payload)) = (ChannelId(u64::from_le_bytes(id)), rest.split_last()?);
        Some(match kind {
            OPEN => {
                self.live.insert(id);
                self.post(OPENED, id, &[]);
                ChannelEvent::Incoming(id)
            }
            _ if !self.live.contains(&id) => return None,
            OPENED => ChannelEvent::Opened(id),
            MESSAGE => ChannelEvent::Message(id, payload.into()),
            _ => {
                self.live.remove(&id);
                ChannelEvent::Closed(id)
            }
        })
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<ChannelEvent, Reset>> {
        loop {
            let socket = match &mut self.state {
                State::Connected(socket) => socket,
                State::Failed => return Poll::Pending,
                State::Dialling(dial) => {
                    self.state = State::Connected(ready!(dial.as_mut().poll(cx))?);
                    let early = self.live.iter().filter(|&&id| id != HANDSHAKE_CHANNEL);
                    early.for_each(|&id| self.post(OPEN, id, &[]));
                    return Poll::Ready(Ok(ChannelEvent::Opened(HANDSHAKE_CHANNEL)));
                }
            };
            let hung_up = || Reset::new(ResetKind::Peer, "the peer closed the connection");
            let packet = ready!(socket.poll_read(cx))?.ok_or_else(hung_up)?;
            if let Some(event) = self.read(&packet) {
                return Poll::Ready(Ok(event));
            }
        }
    }
}

impl DataChannels for Channels {
    type Clock = SimPlatform;

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        if let Some(event) = self.events.pop_front() {
            return Poll::Ready(event);
        }
        Poll::Ready(ready!(self.poll_next(cx)).unwrap_or_else(|reset| {
            self.state = State::Failed;
            ChannelEvent::Failed(reset)
        }))
    }

    fn open(&mut self) -> ChannelId {
        let id = ChannelId(self.next_id);
        self.next_id += 2;
        self.live.insert(id);
        self.post(OPEN, id, &[]);
        id
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        if !matches!(&self.state, State::Connected(socket) if socket.has_room()) {
            // The waker that reading has left is woken when there is room, too.
            return false;
        }
        self.post(MESSAGE, id, message);
        (self.events).push_back(ChannelEvent::Drained(id, message.len()));
        true
    }

    fn close(&mut self, id: ChannelId) {
        if self.live.remove(&id) {
            self.post(CLOSE, id, &[]);
        }
    }
}

impl Drop for Channels {
    fn drop(&mut self) {
        if let State::Connected(socket) = &self.state {
            socket.finish();
        }
    }
}
