//! WebSocket as a byte stream (rule 10).

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use async_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{
        Bytes, Error, Message,
        error::ProtocolError,
        protocol::{CloseFrame, WebSocketConfig, frame::coding::CloseCode},
    },
};
use futures::{AsyncWrite, SinkExt, StreamExt};
use platform_core::{
    ConnectError, ConnectErrorKind, Limits, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::{MaybeTls, outgoing::Outgoing, reset_on_close, socket_failure};
use crate::TcpSocket;

/// The largest message that we send. Room for one is kept.
const MAX_OUTGOING: usize = 64 * 1024;
/// More than a control frame takes.
const CONTROL_FRAME: usize = 256;
/// An idle connection holds this much. The library's default is 128 KiB, and hardly faster.
const READ_SIZE: usize = 16 * 1024;

pub(crate) struct WebSocketWire<S> {
    socket: WebSocketStream<Outgoing<MaybeTls<S>>>,
    /// The length of the one message that may be on its way out.
    unflushed: usize,
    phase: Phase,
    /// What was read ahead after a failed write, and how that input ended.
    salvaged: Vec<u8>,
    salvaged_end: Option<Result<(), Reset>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    CloseSent,
    CloseReceived,
}

impl<S: TcpSocket> WebSocketWire<S> {
    pub(crate) async fn connect(
        url: String,
        link: MaybeTls<S>,
        limits: &Limits,
    ) -> Result<Self, ConnectError> {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_SIZE)
            .write_buffer_size(0)
            // Without this, pongs pile up for a peer that pings and does not read.
            .max_write_buffer_size(CONTROL_FRAME)
            .max_frame_size(Some(limits.websocket_message().max(CONTROL_FRAME)))
            .max_message_size(Some(limits.websocket_message()));
        let upgraded = client_async_with_config(url, Outgoing::new(link), Some(config)).await;
        Ok(Self {
            socket: upgraded.map_err(handshake_failure)?.0,
            unflushed: 0,
            phase: Phase::Open,
            salvaged: Vec::new(),
            salvaged_end: None,
        })
    }

    fn write_failure(&self) -> Option<&Reset> {
        self.socket.get_ref().link.guarded().write_failure.as_ref()
    }

    /// Empties the libraries' buffers. A pong that could not be written fails nothing, because
    /// the peer's Close may be waiting to be read.
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        // A control frame that found the buffer full is queued only by the second flush.
        for _ in 0..2 {
            ready!(self.socket.poll_flush_unpin(cx)).map_err(failure)?;
        }
        if let (Some(reset), 1..) = (self.write_failure(), self.unflushed) {
            return Poll::Ready(Err(reset.clone()));
        }
        self.unflushed = 0;
        Poll::Ready(Ok(()))
    }

    /// Answers the peer's Close, and ends TLS. The outcome is settled, so failures are ignored.
    fn poll_answer_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let _ = ready!(self.poll_drain(cx));
        Pin::new(self.socket.get_mut()).poll_close(cx).map(drop)
    }

    /// The next message's data, which a control frame has none of, or `None` at a clean end.
    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Reset>> {
        let message = ready!(self.socket.poll_next_unpin(cx));
        Poll::Ready(match message.unwrap_or(Err(Error::ConnectionClosed)) {
            Ok(Message::Close(frame)) => self.on_close(cx, frame).map(|()| None),
            Ok(data @ (Message::Binary(_) | Message::Text(_))) => Ok(Some(data.into_data())),
            Ok(_) => Ok(Some(Bytes::new())),
            // If a write took the system's one report, the read saw only an end of file.
            Err(error) => Err(self.write_failure().cloned().unwrap_or(failure(error))),
        })
    }

    /// Reads all that a dead socket still holds, which the system's buffer bounds. A server that
    /// turns an upload away sends Close and hangs up, and its code says more than "broken pipe".
    fn poll_salvage(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while self.salvaged_end.is_none() && self.phase != Phase::CloseReceived {
            match ready!(self.poll_message(cx)) {
                Ok(Some(data)) => self.salvaged.extend_from_slice(&data),
                end => self.salvaged_end = Some(end.map(drop)),
            }
        }
        Poll::Ready(())
    }

    fn on_close(&mut self, cx: &mut Context<'_>, frame: Option<CloseFrame>) -> Result<(), Reset> {
        self.phase = Phase::CloseReceived;
        let Some(frame) = frame.filter(|frame| frame.code != CloseCode::Normal) else {
            return Ok(());
        };
        // A reset is not polled again, so the answer gets this one try.
        let _ = self.poll_answer_close(cx);
        let code = u16::from(frame.code);
        let cause = match frame.reason.as_str() {
            "" => format!("WebSocket Close with code {code}"),
            reason => format!("WebSocket Close with code {code}, {reason:?}"),
        };
        Err(Reset::new(ResetKind::Peer, cause).with_close_code(code))
    }
}

impl<S: TcpSocket> Wire for WebSocketWire<S> {
    fn signals_half_close(&self) -> bool {
        false
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        if !self.salvaged.is_empty() {
            inbox.hand_over(std::mem::take(&mut self.salvaged));
            return Poll::Ready(Ok(Received::Progress));
        }
        if let Some(end) = self.salvaged_end.clone() {
            return Poll::Ready(end.map(|()| Received::End));
        }
        let Some(data) = ready!(self.poll_message(cx))? else {
            return Poll::Ready(Ok(Received::End));
        };
        if !data.is_empty() {
            inbox.hand_over(data);
        }
        Poll::Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        ready!(self.poll_flush(cx))?;
        let length = data.len().min(MAX_OUTGOING);
        let queued = self.socket.get_mut().queue(&data[..length]);
        queued.map_err(|error| socket_failure(&error))?;
        self.unflushed = length;
        // Write it before the read that follows. `poll_flush` reports how that went.
        let _ = self.poll_drain(cx);
        Poll::Ready(Ok(length))
    }

    fn unflushed(&self) -> usize {
        self.unflushed
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let drained = self.poll_drain(cx);
        if matches!(&drained, Poll::Ready(Err(reset)) if reset.kind() == ResetKind::Peer) {
            ready!(self.poll_salvage(cx));
        }
        match (&self.salvaged_end, self.phase) {
            (Some(Err(reset)), _) => Poll::Ready(Err(reset.clone().into())),
            (_, Phase::CloseReceived) => Poll::Ready(Err(SendFailure::Stopped)),
            (_, Phase::Open | Phase::CloseSent) => drained.map_err(Into::into),
        }
    }

    /// A Close frame would end the peer's side too, and lose its reply.
    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if self.phase == Phase::Open {
            ready!(self.poll_drain(cx))?;
            self.phase = Phase::CloseSent;
            let close = Message::Close(Some(CloseFrame {
                code: CloseCode::Normal,
                reason: "".into(),
            }));
            self.socket.start_send_unpin(close).map_err(failure)?;
        }
        self.poll_drain(cx).map_err(Into::into)
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        self.poll_answer_close(cx).map(Ok)
    }

    fn abort(&mut self, _: &Reset) {
        reset_on_close(&self.socket.get_ref().link.guarded().socket);
    }
}

fn is_tls_error(error: &io::Error) -> bool {
    error
        .get_ref()
        .is_some_and(|cause| cause.is::<rustls::Error>())
}

fn failure(error: Error) -> Reset {
    let lost = || {
        Reset::new(
            ResetKind::ConnectionLost,
            "the peer left with no WebSocket Close",
        )
    };
    match error {
        Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => lost(),
        Error::Io(error) if is_tls_error(&error) => {
            Reset::new(ResetKind::Protocol, format!("TLS: {error}"))
        }
        Error::Io(error) => socket_failure(&error),
        Error::ConnectionClosed
        | Error::AlreadyClosed
        | Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => lost(),
        Error::Capacity(error) => Reset::new(ResetKind::Overflow, format!("WebSocket: {error}")),
        Error::Protocol(error) => Reset::new(ResetKind::Protocol, format!("WebSocket: {error}")),
        Error::Utf8(_) => Reset::new(ResetKind::Protocol, "WebSocket text is not UTF-8"),
        error => Reset::new(ResetKind::Io, error.to_string()),
    }
}

fn handshake_failure(error: Error) -> ConnectError {
    let cause = match error {
        // In TLS 1.3, the server's verdict on the client comes after the client's last word.
        Error::Io(error) if is_tls_error(&error) => {
            return ConnectError::new(ConnectErrorKind::Tls, error.to_string());
        }
        Error::Http(response) => {
            format!(
                "the server answered HTTP {}, and did not upgrade",
                response.status()
            )
        }
        Error::Protocol(ProtocolError::HttparseError(error)) => {
            format!("the reply is not HTTP ({error})")
        }
        Error::Protocol(ProtocolError::HandshakeIncomplete) => {
            "the server closed the connection before its reply was complete".to_owned()
        }
        Error::AttackAttempt => "the reply is too long, or comes in too many pieces".to_owned(),
        error => error.to_string(),
    };
    ConnectError::new(ConnectErrorKind::Handshake, cause)
}
