//! What a test can ask of the peer, and what the peer answers.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    relay::{Conditions, Counters},
    webrtc,
};

/// What a listener speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Transport {
    /// Plain TCP.
    Tcp,
    /// WebSocket.
    Ws,
    /// WebSocket over TLS.
    Wss,
    /// WebRTC-direct, where each substream is a stream. The peer needs its `webrtc` feature.
    WebRtc,
    /// TLS over TCP. Its listeners agree on the ALPN protocols `http/1.1` and `peer`.
    Tls,
    /// WebTransport, where each substream is a stream. The peer needs its `webtransport` feature.
    WebTransport,
}

impl Transport {
    /// Every transport.
    pub const ALL: &[Self] = &[
        Self::Tcp,
        Self::Tls,
        Self::Ws,
        Self::Wss,
        Self::WebRtc,
        Self::WebTransport,
    ];

    /// The lower-case name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Ws => "ws",
            Self::Wss => "wss",
            Self::WebRtc => "webrtc",
            Self::Tls => "tls",
            Self::WebTransport => "webtransport",
        }
    }

    /// Whether a dial gives a connection with substreams.
    pub const fn is_multistream(self) -> bool {
        matches!(self, Self::WebRtc | Self::WebTransport)
    }

    /// Whether this is ws or wss.
    pub const fn is_websocket(self) -> bool {
        matches!(self, Self::Ws | Self::Wss)
    }
}

/// How a listener's address names this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Host {
    /// 127.0.0.1.
    #[default]
    Ip4,
    /// ::1.
    Ip6,
    /// `localhost`, listening on 127.0.0.1 alone.
    Name,
}

impl Host {
    /// The address that is bound.
    pub fn ip(self) -> IpAddr {
        match self {
            Self::Ip4 | Self::Name => Ipv4Addr::LOCALHOST.into(),
            Self::Ip6 => Ipv6Addr::LOCALHOST.into(),
        }
    }

    /// The start of a multiaddress.
    pub fn multiaddr(self) -> &'static str {
        match self {
            Self::Ip4 => "/ip4/127.0.0.1",
            Self::Ip6 => "/ip6/::1",
            Self::Name => "/dns/localhost",
        }
    }
}

/// How a listener meets a dial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Welcome {
    /// As its transport prescribes.
    #[default]
    Proper,
    /// The port is reserved, but nothing listens on it.
    Refuse,
    /// No handshake is answered. Over TCP, the bare socket counts as a stream.
    Silent,
    /// The WebSocket upgrade gets a 404, with `Retry-After: 120`. So does WebTransport's CONNECT,
    /// without that header.
    NotWebSocket,
    /// The certificate has the right names, from an authority that nobody trusts.
    UntrustedCertificate,
    /// The certificate is from the peer's authority, for another name.
    MisnamedCertificate,
    /// The certificate has expired.
    ExpiredCertificate,
    /// On WebTransport, the certificate is valid for more than the 14 days that a certhash allows.
    LastingCertificate,
}

/// The description of a listener.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listen {
    /// What it speaks.
    pub transport: Transport,
    /// Where it listens.
    pub host: Host,
    /// How it meets a dial.
    pub welcome: Welcome,
    /// The first steps of each stream.
    pub script: Vec<Step>,
    /// The bad network before it, if there is one.
    pub conditions: Option<Conditions>,
}

impl Listen {
    /// A proper listener on 127.0.0.1, whose streams read everything and wait for steps.
    pub fn new(transport: Transport) -> Self {
        Self {
            transport,
            host: Host::default(),
            welcome: Welcome::default(),
            script: Vec::new(),
            conditions: None,
        }
    }

    /// A listener whose streams send back what they get, and end when the dialler has.
    pub fn echo(transport: Transport) -> Self {
        Self::new(transport).script([Step::Echo, Step::Finish])
    }

    /// Sets where it listens.
    pub fn host(self, host: Host) -> Self {
        Self { host, ..self }
    }

    /// Sets how it meets a dial.
    pub fn welcome(self, welcome: Welcome) -> Self {
        Self { welcome, ..self }
    }

    /// Sets the first steps of each stream.
    pub fn script(self, steps: impl IntoIterator<Item = Step>) -> Self {
        let script = steps.into_iter().collect();
        Self { script, ..self }
    }

    /// Puts a [relay](crate::relay) before it. The listener's address and port are the relay's.
    pub fn through(self, conditions: Conditions) -> Self {
        let conditions = Some(conditions);
        Self { conditions, ..self }
    }
}

/// One thing for a stream to do. Steps run in order, and reading goes on beside them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Step {
    /// Sends the next so many bytes of the [pattern](crate::pattern).
    Send(u64),
    /// Sends these bytes, as one message where there are messages.
    Say(Vec<u8>),
    /// Writes these bytes with no framing: part of a WebSocket frame or of a TLS record, or a data
    /// channel's message.
    Raw(Vec<u8>),
    /// Sends back all that arrives once this step is queued, until the dialler's end.
    Echo,
    /// Waits until so many bytes have arrived in all, or the dialler's end.
    AwaitReceived(u64),
    /// Waits for the dialler's end.
    AwaitEnd,
    /// Ends cleanly: a FIN, a close_notify, or a Close with code 1000. Nothing else answers a clean Close.
    Finish,
    /// Sends a WebSocket Close with this code, or with none.
    Close(Option<u16>),
    /// Ends the layer below with no word in this one: a FIN with no Close or close_notify, or a
    /// channel closed with no FIN.
    Cut,
    /// Sends STOP_SENDING on a substream.
    StopSending,
    /// Resets the stream.
    Reset,
    /// Lets the system drop every packet from the dialler, as if the cable were cut. It is for TCP and
    /// TLS, and fails except on Linux.
    Vanish,
}

/// When to answer a question about a stream. Any wait also ends when the stream is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Until {
    /// As soon as the stream exists.
    Accepted,
    /// So many bytes have arrived, or the dialler's end.
    Received(u64),
    /// So many pongs have arrived.
    Pongs(u64),
    /// The dialler's end has arrived, of whatever kind.
    Ended,
    /// Every step so far is done, or sending has failed.
    Done,
    /// The peer has let go of the stream.
    Gone,
}

/// How the dialler's bytes ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum End {
    /// A TCP FIN, a TLS close_notify, or a substream's FIN.
    Fin,
    /// A WebSocket Close, with its code.
    Close(Option<u16>),
    /// A TCP RST, or a substream's RESET_STREAM.
    Reset,
    /// The layer below ended first: a FIN with no Close, or a channel closed with no FIN.
    Cut,
    /// The dialler broke the protocol, or the socket failed in another way.
    Error(String),
}

impl End {
    /// Whether the bytes before it can be taken for all that the dialler meant to send.
    pub fn is_clean(&self) -> bool {
        matches!(self, Self::Fin | Self::Close(None | Some(1000)))
    }
}

/// What the peer has seen of one stream.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seen {
    /// Payload bytes that have arrived.
    pub received: u64,
    /// Their CRC-32.
    pub hash: u32,
    /// Payload bytes handed to the system.
    pub sent: u64,
    /// The first end to arrive.
    pub end: Option<End>,
    /// Resets that have arrived, also after another end. Counting stops when the stream is gone.
    pub resets: u32,
    /// Whether STOP_SENDING has arrived.
    pub stopped: bool,
    /// Pongs that have arrived.
    pub pongs: u64,
    /// The payload of the last one.
    pub last_pong: Vec<u8>,
    /// The path and query of the WebSocket request.
    pub target: Option<String>,
    /// Its `Host` header.
    pub host: Option<String>,
    /// The ALPN protocol that was agreed on a TLS stream.
    pub alpn: Option<Vec<u8>>,
    /// All of its headers. If it offers subprotocols, the peer chooses the last.
    pub headers: Vec<(String, String)>,
    /// Of the first 64 WebSocket messages to arrive: whether each is text, and its length.
    pub messages: Vec<(bool, u64)>,
    /// The reason in the dialler's Close.
    pub close_reason: String,
    /// Steps that are not done yet.
    pub steps_left: usize,
    /// Why sending failed.
    pub send_error: Option<String>,
    /// Whether the peer has let go of the stream.
    pub gone: bool,
}

impl Seen {
    /// Whether a wait for `until` is over.
    pub fn satisfies(&self, until: Until) -> bool {
        self.gone
            || match until {
                Until::Accepted => true,
                Until::Received(bytes) => self.received >= bytes || self.end.is_some(),
                Until::Pongs(count) => self.pongs >= count,
                Until::Ended => self.end.is_some(),
                Until::Done => self.steps_left == 0 || self.send_error.is_some(),
                Until::Gone => false,
            }
    }
}

/// A reading of the peer's clocks, against which a backend's can be checked.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Time {
    /// Monotonic time since the peer started.
    pub uptime: Duration,
    /// Wall-clock time since 1970.
    pub unix: Duration,
}

/// What the binary prints when it is ready, as one line of JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Greeting {
    /// The URL of the WebSocket that takes orders.
    pub control: String,
    /// The multiaddress of an echo listener for each transport.
    pub echo: std::collections::BTreeMap<Transport, String>,
    /// The authority that signed the wss certificate, in PEM.
    pub ca: String,
    /// The SHA-256 of the wss certificate's public key in base 64, as Chromium's
    /// `--ignore-certificate-errors-spki-list` takes it.
    pub spki: String,
}

/// A call of [`Control`](crate::Control), or of one of its handles.
#[derive(Debug, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "the methods that send them say what each means"
)]
pub enum Request {
    Sleep(Duration),
    Listen(Listen),
    Release(u64),
    Count(u64),
    SetConditions(u64, Conditions),
    WebRtc(u64, webrtc::Order),
    Stream {
        listener: u64,
        index: usize,
        order: Order,
    },
}

/// A call of [`Remote`](crate::Remote), which concerns one stream.
#[derive(Debug, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "the methods that send them say what each means"
)]
pub enum Order {
    Run(Vec<Step>),
    Pause(bool),
    Abort,
    Wait(Until),
}

/// What a [`Request`] gives.
#[derive(Debug, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "the methods that send them say what each means"
)]
pub enum Reply {
    Time(Time),
    Listening {
        id: u64,
        port: u16,
        address: String,
        pin: Option<[u8; 32]>,
    },
    Count(usize),
    Counters(Counters),
    Seen(Seen),
    WebRtc(webrtc::Answer),
}

/// A reply, or why there is none.
pub type Answer = Result<Reply, String>;
