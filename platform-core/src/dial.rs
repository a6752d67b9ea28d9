//! Dialling: what a client asks for, and what a backend is given once that has been checked.

pub(crate) mod connect;
pub(crate) mod error;
pub(crate) mod fetch;
pub(crate) mod limits;
pub(crate) mod need;
pub(crate) mod network;
pub(crate) mod option_error;
pub(crate) mod options;
pub(crate) mod pin;
pub(crate) mod policy;
pub(crate) mod proxy;
pub(crate) mod webrtc;

use alloc::{format, string::String};

use self::options::Probing;
use crate::{
    Address, ConnectError, ConnectErrorKind, DialOptions, Framing, KeepAlive, Limits, Need,
    Network, Ticket, Transport,
};

/// What the bytes of a stream are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The caller's own. On WebSocket they are joined and split into binary messages.
    Bytes,
    /// The data frames of RFC 6455 with no mask, both ways, which [`Messages`](crate::Messages) reads
    /// and writes.
    ///
    /// The backend answers pings, checks text and the size of a message, and turns the peer's Close
    /// into the stream's end, as it does for bytes. Each outgoing message is one frame, which the
    /// backend may fragment. An outgoing Close frame is the last, and gives the code and reason for the
    /// stream's own close.
    Messages,
}

/// A dial that has passed the checks of rule 23, as a backend is given it.
///
/// The backend [supports](Network::supports) its address, and [honours](Network::honours) all that its
/// options and its mode ask for. There is no other way to make one, so a backend that knows nothing of
/// proxies or pins is never given a dial that has one.
#[derive(Debug)]
pub struct Dial {
    address: Address,
    options: DialOptions,
    limits: Limits,
    keep_alive: Option<KeepAlive>,
    mode: Mode,
    ticket: Ticket,
}

impl Dial {
    /// Checks the dial of a stream for `network`'s [`dial_stream`](Network::dial_stream).
    ///
    /// A client has no need of this. It is for a wrapper that changes a dial's address or options, and
    /// keeps its mode, before it hands the dial on.
    pub fn for_stream(
        network: &(impl Network + ?Sized),
        address: &Address,
        options: DialOptions,
        mode: Mode,
    ) -> Result<Self, ConnectError> {
        let transport = address.transport();
        if mode == Mode::Messages && !transport.is_websocket() {
            let cause = format!("{transport} has no messages: dial ws or wss");
            return Err(unsupported(cause));
        }
        if transport.is_multistream() {
            let cause = format!("{transport} is dialled with `connect_multistream`");
            return Err(unsupported(cause));
        }
        Self::check(network, address, options, mode)
    }

    fn for_multistream(
        network: &(impl Network + ?Sized),
        address: &Address,
        options: DialOptions,
    ) -> Result<Self, ConnectError> {
        let transport = address.transport();
        if !transport.is_multistream() {
            let cause = format!("{transport} is dialled with `connect_stream`");
            return Err(unsupported(cause));
        }
        if transport != Transport::WebRtcDirect && options.framing == Framing::Unframed {
            let cause = format!("{transport} has no frames to leave to the caller");
            return Err(unsupported(cause));
        }
        Self::check(network, address, options, Mode::Bytes)
    }

    fn check(
        network: &(impl Network + ?Sized),
        address: &Address,
        options: DialOptions,
        mode: Mode,
    ) -> Result<Self, ConnectError> {
        if !network.supports(address.kind()) {
            return Err(network.refusal(address));
        }
        let transport = address.transport();
        let messages = (mode == Mode::Messages).then_some(Need::Messages);
        for need in options.needs().chain(messages) {
            if !need.applies_to(transport) {
                let cause = format!("there is no way to {need} on {transport}");
                return Err(unsupported(cause));
            }
            if !network.honours(transport).contains(need) {
                let cause = format!("this platform cannot {need} on {transport}");
                return Err(unsupported(cause));
            }
        }
        let can_probe = Need::KeepAlive.applies_to(transport)
            && network.honours(transport).contains(Need::KeepAlive);
        Ok(Self {
            keep_alive: options.keep_alive().filter(|_| can_probe),
            address: address.clone(),
            limits: options.limits.unwrap_or_else(|| network.limits()),
            options,
            mode,
            ticket: network.registry().ticket(),
        })
    }

    /// Its place in the platform's [`Registry`](crate::Registry), for its stream or connection.
    pub fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    /// Where to dial.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What the client asked for.
    pub fn options(&self) -> &DialOptions {
        &self.options
    }

    /// The limits of the options, or else the platform's.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// When to probe a silent peer: as the options say, or else the default if the backend honours
    /// [`Need::KeepAlive`]. The backend puts it in the stream's [`Details`](crate::Details).
    pub fn keep_alive(&self) -> Option<KeepAlive> {
        self.keep_alive
    }

    /// Whether the client set the keep-alive. If it did not, a backend that cannot probe this one peer
    /// dials without.
    pub fn requires_keep_alive(&self) -> bool {
        matches!(self.options.probing, Probing::Required(_))
    }

    /// What the stream is to carry. It is [`Mode::Bytes`] unless the backend honours [`Need::Messages`].
    pub fn mode(&self) -> Mode {
        self.mode
    }
}

fn unsupported(cause: String) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}
