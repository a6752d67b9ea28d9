//! One QUIC connection and its socket.

use std::{
    cell::Cell,
    io::IoSliceMut,
    task::{Context, Poll, ready},
    time::Instant,
};

use bytes::{Bytes, BytesMut};
use platform_core::{ConnectError, Reset, ResetKind};
use quinn_proto::{
    ClientConfig, Connection, ConnectionError, ConnectionHandle, DatagramEvent, EcnCodepoint,
    Endpoint, EndpointConfig, VarInt,
};
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use socket2::Socket;

use crate::udp::{Path, unreachable};

/// The system may join datagrams into one read of this size.
const READ: usize = 64 * 1024;
/// Reads in one system call, where the system has `recvmmsg`.
const READS_PER_CALL: usize = 8;
/// Calls before other tasks get a turn.
const CALLS_PER_TURN: usize = 4;
/// Datagrams in one send. With their headers they must stay under 64 KiB.
const SEGMENTS: usize = 40;
const H3_NO_ERROR: VarInt = VarInt::from_u32(0x100);

thread_local! {
    /// Shared, so that an idle connection holds neither.
    static INCOMING: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static OUTGOING: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Lends out one of those. A thread that is ending has none left, and uses a new buffer.
fn with_buffer(
    key: &'static std::thread::LocalKey<Cell<Vec<u8>>>,
    work: impl FnOnce(&mut Vec<u8>),
) {
    let mut buffer = key.try_with(Cell::take).unwrap_or_default();
    work(&mut buffer);
    let _ = key.try_with(|shared| shared.set(buffer));
}

/// An attempt on one address of the peer. Each has its own endpoint, since it has its own socket.
pub(super) struct QuicLink {
    pub(super) quic: Connection,
    endpoint: Endpoint,
    handle: ConnectionHandle,
    /// `None` once it is closed. What had arrived can still be read from `quic`.
    socket: Option<(Path, UdpSocketState)>,
}

impl QuicLink {
    pub(super) fn new(
        path: Path,
        config: ClientConfig,
        name: &str,
        now: Instant,
    ) -> Result<Self, ConnectError> {
        let state = UdpSocketState::new((&*path.socket.os_socket().0).into())
            .map_err(|error| unreachable("cannot set up a UDP socket", error))?;
        let mut endpoint = Endpoint::new(
            EndpointConfig::default().into(),
            None,
            !state.may_fragment(),
            None,
        );
        let (handle, quic) = (endpoint.connect(now, config, path.remote, name))
            .map_err(|error| unreachable("cannot start QUIC", error))?;
        Ok(Self {
            quic,
            endpoint,
            handle,
            socket: Some((path, state)),
        })
    }

    /// Takes a turn's worth of datagrams, and serves the timers whatever the reads do.
    pub(super) fn receive(&mut self, cx: &mut Context<'_>, now: Instant) {
        with_buffer(&INCOMING, |buffer| {
            if buffer.is_empty() {
                // Zeroed by the system, so only the pages that are used take memory.
                *buffer = vec![0; READ * READS_PER_CALL];
            }
            if (0..CALLS_PER_TURN).all(|_| self.poll_read(cx, buffer, now).is_ready()) {
                cx.waker().wake_by_ref();
            }
        });
        if self.quic.poll_timeout().is_some_and(|due| due <= now) {
            self.quic.handle_timeout(now);
        }
        while let Some(event) = self.quic.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(self.handle, event) {
                self.quic.handle_event(answer);
            }
        }
    }

    /// Makes one system call, and gives QUIC each datagram that came of it. With receive offload the
    /// system joins datagrams of one size, `stride`, in one buffer.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8], now: Instant) -> Poll<()> {
        let Some((path, state)) = &mut self.socket else {
            return Poll::Pending;
        };
        let mut parts = buffer.chunks_mut(READ);
        let mut slices: [_; READS_PER_CALL] =
            std::array::from_fn(|_| IoSliceMut::new(parts.next().unwrap_or_default()));
        let mut metas = [RecvMeta::default(); READS_PER_CALL];
        let read = |socket: &Socket| state.recv(socket.into(), &mut slices, &mut metas);
        let count = ready!(path.poll_read(cx, read)).unwrap_or(0);
        for (meta, slice) in metas.iter().zip(&slices).take(count) {
            let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
            let mut joined = BytesMut::from(&slice[..meta.len]);
            while !joined.is_empty() {
                let datagram = joined.split_to(meta.stride.clamp(1, joined.len()));
                if let Some(DatagramEvent::ConnectionEvent(_, event)) = self.endpoint.handle(
                    now,
                    meta.addr,
                    meta.dst_ip,
                    ecn,
                    datagram,
                    &mut Vec::new(),
                ) {
                    self.quic.handle_event(event);
                }
            }
        }
        Poll::Ready(())
    }

    /// Sends all that congestion control allows.
    pub(super) fn send(&mut self, now: Instant) {
        let Some((path, state)) = &mut self.socket else {
            return;
        };
        with_buffer(&OUTGOING, |buffer| {
            buffer.clear();
            let segments = || state.max_gso_segments().min(SEGMENTS);
            while let Some(next) = self.quic.poll_transmit(now, segments(), buffer) {
                let transmit = Transmit {
                    // Nothing goes to an address that the policy has not seen.
                    destination: path.remote,
                    ecn: next
                        .ecn
                        .and_then(|ecn| quinn_udp::EcnCodepoint::from_bits(ecn as u8)),
                    contents: &buffer[..next.size],
                    segment_size: next.segment_size,
                    src_ip: None,
                };
                let outcome = state.try_send((&*path.socket.os_socket().0).into(), &transmit);
                path.sent(outcome);
                buffer.clear();
            }
        });
    }

    pub(super) fn socket_failure(&self, is_connected: bool) -> Option<Reset> {
        self.socket.as_ref()?.0.failure(is_connected)
    }

    /// Tells the peer once, and does not wait for its answer (rule 17).
    pub(super) fn close(&mut self, now: Instant) {
        if self.socket.is_some() {
            self.quic.close(now, H3_NO_ERROR, Bytes::new());
            self.send(now);
            self.socket = None;
        }
    }
}

pub(super) const UNANSWERED: &str = "the peer did not answer the dial: UDP may be blocked";

/// The reset for the end of a QUIC connection.
pub(super) fn reset_of(error: &ConnectionError, is_connected: bool) -> Reset {
    match error {
        ConnectionError::TimedOut if is_connected => Reset::new(
            ResetKind::ConnectionLost,
            "the connection has been silent for too long",
        ),
        ConnectionError::TimedOut => Reset::new(ResetKind::TimedOut, UNANSWERED),
        ConnectionError::TransportError(error) => {
            // That is how rustls introduces the words of our own verifier.
            let cause = error.reason.trim_start_matches("unexpected error: ");
            Reset::new(ResetKind::Protocol, format!("QUIC failed: {cause}"))
        }
        // The peer's own words are left out, since they could be anything.
        ConnectionError::ApplicationClosed(close) => Reset::new(
            ResetKind::Peer,
            format!(
                "it closed the connection, with the code {}",
                close.error_code
            ),
        ),
        ConnectionError::ConnectionClosed(close) => Reset::new(
            ResetKind::Peer,
            format!("it closed the connection: {}", close.error_code),
        ),
        ConnectionError::Reset => Reset::new(ResetKind::Peer, "it no longer knows the connection"),
        other => Reset::new(ResetKind::Protocol, format!("QUIC failed: {other}")),
    }
}
