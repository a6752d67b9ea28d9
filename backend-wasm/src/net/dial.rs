//! Asking the host to connect, within the policy and the time limit.

use std::{
    fmt,
    net::IpAddr,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{
    AddressKind, ConnectError, ConnectErrorKind, Dial, Family, Host, HostKind, Limits,
    WebRtcVersion,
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
    /// `None` once it has given its result.
    attempt: Option<Result<T, ConnectError>>,
    timeout: Option<Sleep>,
    pub(crate) limits: Limits,
}

impl<T> Attempt<T> {
    /// Calls `connect` if the policy allows the address.
    pub(crate) fn start(
        settings: &Settings,
        dial: &Dial,
        connect: impl FnOnce(&abi::Target<'_>) -> T,
    ) -> Self {
        let limits = *dial.limits();
        let attempt = settings.policy.check(dial.address());
        Self {
            attempt: Some(attempt.map(|()| with_target(dial, connect))),
            timeout: Some(Sleep::until(time::now() + limits.connect_timeout())),
            limits,
        }
    }

    /// Gives what was connected once `poll_open` is ready. All else is freed by then.
    pub(crate) fn poll<U>(
        &mut self,
        cx: &mut Context<'_>,
        poll_open: impl FnOnce(&mut T, &Context<'_>) -> Poll<Result<U, ConnectError>>,
    ) -> Poll<Result<(T, U), ConnectError>> {
        let (Some(attempt), Some(timeout)) = (&mut self.attempt, &mut self.timeout) else {
            return Poll::Pending;
        };
        let opened = match attempt.as_mut().map(|pending| poll_open(pending, cx)) {
            Err(refusal) => Err(refusal.clone()),
            Ok(Poll::Ready(opened)) => opened,
            Ok(Poll::Pending) => {
                ready!(Pin::new(timeout).poll(cx));
                Err(ConnectError::new(
                    ConnectErrorKind::TimedOut,
                    "the connect took too long",
                ))
            }
        };
        self.timeout = None;
        match self.attempt.take() {
            Some(attempt) => Poll::Ready(Ok((attempt?, opened?))),
            None => Poll::Pending,
        }
    }
}

fn with_target<T>(dial: &Dial, call: impl FnOnce(&abi::Target<'_>) -> T) -> T {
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
    })
}

/// A TCP, TLS or WebSocket connect of [`WasmPlatform`](crate::WasmPlatform). Dropping it gives up.
#[must_use = "dropping it gives up the connect"]
pub struct ConnectStream(Attempt<Socket>);

impl ConnectStream {
    pub(crate) fn start(settings: &Settings, dial: &Dial) -> Self {
        Self(Attempt::start(settings, dial, |target| {
            Socket::connect(|handle| abi::connect(handle, target))
        }))
    }
}

impl Future for ConnectStream {
    type Output = Result<WasmStream, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (socket, details) = ready!(self.0.poll(cx, Socket::poll_open))?;
        let stream = WasmStream::boxed(socket, &self.0.limits);
        Poll::Ready(Ok(stream.with_details(details)))
    }
}

impl fmt::Debug for ConnectStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectStream").finish_non_exhaustive()
    }
}
