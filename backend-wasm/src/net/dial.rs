//! Asking the host to connect, within the policy and the time limit.

use std::{
    fmt, mem,
    net::{IpAddr, Ipv4Addr},
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{
    AddressKind, ConnectError, ConnectErrorKind, Dial, Family, Host, HostKind, Instant, KeepAlive,
    Limits, Policy, Ticket, WebRtcVersion,
};

use crate::{
    WasmStream,
    host::{
        abi::{self, transport_code},
        settings::Settings,
    },
    net::{request, socket::Socket},
    time::{self, Sleep},
};

pub(crate) fn host_supports(kind: AddressKind) -> bool {
    let host = match kind.host {
        HostKind::Ipv4 => abi::HostKind::Ip4,
        HostKind::Ipv6 => abi::HostKind::Ip6,
        HostKind::Name => abi::HostKind::Dns,
        _ => return false,
    };
    abi::supports(
        transport_code(kind.transport),
        host as u32,
        kind.local.into(),
    ) == 1
}

/// A connect in progress, with its time limit.
pub(crate) struct Attempt<T> {
    phase: Phase<T>,
    pub(crate) limits: Limits,
    pub(crate) ticket: Ticket,
    began: Instant,
}

enum Phase<T> {
    Forbidden(ConnectError),
    Connecting {
        pending: T,
        timeout: Sleep,
    },
    /// It has given its result.
    Finished,
}

impl<T> Attempt<T> {
    /// Calls `connect` if the policy allows the address.
    pub(crate) fn start(
        settings: &Settings,
        dial: &Dial,
        connect: impl FnOnce(&abi::Target<'_>) -> T,
    ) -> Self {
        let (limits, began) = (*dial.limits(), time::now());
        let phase = match settings.policy.check(dial.address()) {
            Ok(()) => Phase::Connecting {
                pending: with_target(dial, &settings.policy, connect),
                timeout: Sleep::until(began + limits.connect_timeout()),
            },
            Err(error) => Phase::Forbidden(error),
        };
        Self {
            phase,
            limits,
            ticket: dial.ticket().clone(),
            began,
        }
    }

    /// Gives what was connected once `poll_open` is ready. All else is freed by then.
    pub(crate) fn poll<U>(
        &mut self,
        cx: &mut Context<'_>,
        poll_open: impl FnOnce(&mut T, &Context<'_>) -> Poll<Result<U, ConnectError>>,
    ) -> Poll<Result<(T, U), ConnectError>> {
        let (mut pending, mut timeout) = match mem::replace(&mut self.phase, Phase::Finished) {
            Phase::Connecting { pending, timeout } => (pending, timeout),
            Phase::Forbidden(error) => return Poll::Ready(Err(error)),
            Phase::Finished => return Poll::Pending,
        };
        if let Poll::Ready(opened) = poll_open(&mut pending, cx) {
            if cfg!(feature = "lifecycle") {
                (self.ticket).log_step("the host's connect", time::now() - self.began);
            }
            return Poll::Ready(Ok((pending, opened?)));
        }
        if Pin::new(&mut timeout).poll(cx).is_ready() {
            let cause = "the connect took too long";
            return Poll::Ready(Err(ConnectError::new(ConnectErrorKind::TimedOut, cause)));
        }
        self.phase = Phase::Connecting { pending, timeout };
        Poll::Pending
    }
}

fn with_target<T>(dial: &Dial, policy: &Policy, call: impl FnOnce(&abi::Target<'_>) -> T) -> T {
    let (address, limits, options) = (dial.address(), dial.limits(), dial.options());
    let (host_kind, host): (_, &[u8]) = match address.host() {
        Host::Ip(IpAddr::V4(ip)) => (abi::HostKind::Ip4, &ip.octets()),
        Host::Ip(IpAddr::V6(ip)) => (abi::HostKind::Ip6, &ip.octets()),
        Host::Name(name, family) => {
            let kind = match family {
                Family::Any => abi::HostKind::Dns,
                Family::V4 => abi::HostKind::Dns4,
                Family::V6 => abi::HostKind::Dns6,
            };
            (kind, name.as_str().as_bytes())
        }
        // `host_supports` has refused any other kind.
        _ => (abi::HostKind::Dns, &[]),
    };
    // Only the host sees what a name resolves to.
    let loopback = policy.check_resolved(address.transport(), Ipv4Addr::LOCALHOST.into());
    call(&abi::Target {
        transport: transport_code(address.transport()),
        host_kind: host_kind as u32,
        port: address.port().into(),
        host: host.into(),
        path: address.path().unwrap_or("").as_bytes().into(),
        server_name: address
            .server_name()
            .map_or("", |name| name.as_str())
            .as_bytes()
            .into(),
        certhash: address.certhashes().as_flattened().into(),
        send_buffer: limits.send_buffer(),
        websocket_message: limits.websocket_message(),
        inbound_queue: limits.inbound_queue(),
        webrtc_version: match options.webrtc_version {
            WebRtcVersion::V1 => 1,
            WebRtcVersion::V2 => 2,
            _ => 0,
        },
        request: request::encode(dial).as_slice().into(),
        refuses_private: loopback.is_err().into(),
    })
}

/// A TCP, TLS or WebSocket connect of [`WasmPlatform`](crate::WasmPlatform). Dropping it gives up.
#[must_use = "dropping it gives up the connect"]
pub struct ConnectStream {
    attempt: Attempt<Socket>,
    keep_alive: Option<KeepAlive>,
}

impl ConnectStream {
    /// Opens a stream to the host's `fetch`, if it has that transport.
    pub(crate) fn start_fetch(settings: &Settings, dial: &Dial) -> Option<Self> {
        let (transport, keep_alive) = (abi::FETCH, None);
        if abi::supports(transport, abi::HostKind::Dns as u32, 0) != 1 {
            return None;
        }
        let attempt = Attempt::start(settings, dial, |target| {
            let target = abi::Target {
                transport,
                ..*target
            };
            Socket::connect(|handle| abi::connect(handle, &target))
        });
        Some(Self {
            attempt,
            keep_alive,
        })
    }

    pub(crate) fn start(settings: &Settings, dial: &Dial) -> Self {
        let attempt = Attempt::start(settings, dial, |target| {
            Socket::connect(|handle| abi::connect(handle, target))
        });
        Self {
            attempt,
            keep_alive: dial.keep_alive(),
        }
    }
}

impl Future for ConnectStream {
    type Output = Result<WasmStream, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (socket, mut details) = ready!(self.attempt.poll(cx, Socket::poll_open))?;
        details.keep_alive = self.keep_alive;
        let stream = super::stream_on(socket, &self.attempt.limits, &self.attempt.ticket);
        Poll::Ready(Ok(stream.with_details(*details)))
    }
}

impl fmt::Debug for ConnectStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectStream").finish_non_exhaustive()
    }
}
