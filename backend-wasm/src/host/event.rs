//! What the host tells the module.

use std::{borrow::Cow, net::SocketAddr};

use platform_core::{ConnectError, ConnectErrorKind, Reset, ResetKind};

use crate::HostBuffer;

/// A failure's message is dropped if it is longer.
const MAX_MESSAGE: usize = 16 * 1024;
/// Room for the headers of a refusal.
const MAX_DETAIL: usize = 128 * 1024;

/// The `code` of a failure that no Close frame caused.
const NO_CLOSE_CODE: u16 = 0;

/// The bits in the value of `open`.
const HALF_CLOSE: u32 = 1;
const VERSION_2: u32 = 2;

pub(crate) enum Event {
    Timer,
    Open {
        half_close: bool,
        is_version_2: bool,
        fingerprint: HostBuffer,
    },
    Data(HostBuffer),
    Drained(usize),
    Stopped,
    SendFailed(Failure),
    End,
    Failed(Failure),
    Channel,
    Detail(Detail),
}

/// What a stream's connect has found, told before its `open` or `failed`.
pub(crate) enum Detail {
    PeerAddress(SocketAddr),
    Subprotocol(String),
    Alpn(Vec<u8>),
    /// An HTTP status, and the headers.
    Refusal(u16, String),
    /// Its SHA-256.
    Certificate([u8; 32]),
}

impl Detail {
    fn decode(kind: u32, code: u32, buffer: &HostBuffer) -> Option<Self> {
        let code = u16::try_from(code).ok()?;
        let mut bytes = Vec::new();
        buffer.append_to(&mut bytes, MAX_DETAIL).ok()?;
        Some(match kind {
            0 => Self::PeerAddress(match <[u8; 4]>::try_from(&*bytes) {
                Ok(ip) => (ip, code).into(),
                Err(_) => (<[u8; 16]>::try_from(&*bytes).ok()?, code).into(),
            }),
            1 => Self::Subprotocol(String::from_utf8(bytes).ok()?),
            2 => Self::Alpn(bytes),
            3 => Self::Refusal(code, String::from_utf8(bytes).ok()?),
            4 => Self::Certificate((*bytes).try_into().ok()?),
            _ => return None,
        })
    }
}

impl Event {
    /// `None` if the code is unknown, or a detail is malformed.
    pub(crate) fn decode(event: u32, value: u32, code: u32, buffer: u32) -> Option<Self> {
        let buffer = HostBuffer::from_index(buffer);
        Some(match event {
            0 => Self::Timer,
            1 => Self::Open {
                half_close: value & HALF_CLOSE != 0,
                is_version_2: value & VERSION_2 != 0,
                fingerprint: buffer,
            },
            2 => Self::Data(buffer),
            3 => Self::Drained(value as usize),
            4 => Self::Stopped,
            5 => Self::SendFailed(Failure::decode(value, code, &buffer)),
            6 => Self::End,
            7 => Self::Failed(Failure::decode(value, code, &buffer)),
            8 => Self::Channel,
            9 => Self::Detail(Detail::decode(value, code, &buffer)?),
            _ => return None,
        })
    }
}

/// A connect's error or a reset, depending on when it comes.
#[derive(Clone)]
pub(crate) struct Failure {
    before_open: ConnectErrorKind,
    pub(crate) reset: Reset,
}

impl Failure {
    fn decode(reason: u32, close_code: u32, message: &HostBuffer) -> Self {
        use {ConnectErrorKind as Connect, ResetKind as Kind};
        /// By the failure's code: what it means before `open`, and after.
        const KINDS: [(Connect, Kind); 13] = [
            (Connect::Unreachable, Kind::Io),
            (Connect::Unsupported, Kind::Io),
            (Connect::Forbidden, Kind::Io),
            (Connect::Lookup, Kind::Io),
            (Connect::Refused, Kind::Io),
            (Connect::Tls, Kind::Protocol),
            (Connect::Handshake, Kind::Protocol),
            (Connect::TimedOut, Kind::TimedOut),
            (Connect::Unreachable, Kind::Peer),
            (Connect::Unreachable, Kind::Io),
            (Connect::Handshake, Kind::Protocol),
            (Connect::Unreachable, Kind::Overflow),
            (Connect::Unreachable, Kind::ConnectionLost),
        ];
        let (before_open, kind) = *KINDS.get(reason as usize).unwrap_or(&KINDS[0]);
        let message = match message.text_within(MAX_MESSAGE) {
            Ok(text) if !text.is_empty() => Cow::Owned(text),
            _ => Cow::Borrowed("the host gave no reason"),
        };
        let mut reset = Reset::new(kind, message);
        if let Ok(code) = u16::try_from(close_code)
            && code != NO_CLOSE_CODE
        {
            reset = reset.with_close_code(code);
        }
        Self { before_open, reset }
    }

    pub(crate) fn connect_error(&self) -> ConnectError {
        ConnectError::new(self.before_open, self.reset.message().to_owned())
    }
}

/// The host broke a rule of the interface, which this names.
#[derive(Clone, Copy)]
pub(crate) struct Violation(pub(crate) &'static str);

impl Violation {
    pub(crate) const ORDER: Self = Self("the host sent an event out of order");
    pub(crate) const DATA: Self =
        Self("the host's data is missing, of a false size or beyond its credit");
    pub(crate) const DRAINED: Self = Self("the host drained more than was sent");
}

impl From<Reset> for Failure {
    fn from(reset: Reset) -> Self {
        let before_open = ConnectErrorKind::Unreachable;
        Self { before_open, reset }
    }
}

impl From<Violation> for Failure {
    fn from(Violation(rule): Violation) -> Self {
        Self {
            before_open: ConnectErrorKind::Handshake,
            reset: Reset::new(ResetKind::Protocol, rule),
        }
    }
}
