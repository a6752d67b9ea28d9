//! WebSocket, as a byte stream (rule 10) or as the frames of message mode (rule 24).

mod codec;
mod keep_alive;
mod maybe_tls;
mod reply;
mod upgrade;

use std::{
    io, mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

pub(crate) use codec::Mode;
use codec::{Close, Decoder, Encoder, Output};
use futures::{AsyncRead, AsyncWrite};
pub(crate) use keep_alive::Watch;
pub(crate) use maybe_tls::MaybeTls;
use platform_core::{
    Limits, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};
pub(crate) use upgrade::upgrade;

use crate::{
    TcpSocket,
    tcp::{reset_on_close, socket_failure},
    tls::explain,
};

pub(crate) struct WebSocketWire<S> {
    socket: MaybeTls<S>,
    decoder: Decoder,
    input: Input,
    /// What was decoded with no inbox at hand: behind the upgrade's reply, or after a failed write.
    ahead: Vec<u8>,
    encoder: Encoder,
    output: Output,
    writing: Writing,
    /// The stream's bytes that `output`, or TLS beneath it, stands for.
    unflushed: usize,
    watch: Option<Box<Watch>>,
}

enum Input {
    Open,
    /// The end has been decoded. It waits for the next read, so that the caller first sees the bytes
    /// before it, and can still reply to them.
    Ending(Result<Close, Reset>),
    /// The end has been acted on.
    Ended(Result<(), Reset>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writing {
    Idle,
    Busy,
    /// The socket had no room.
    Blocked,
}

impl<S: TcpSocket> WebSocketWire<S> {
    /// A wire on a socket that has been upgraded. `rest` arrived behind the reply.
    pub(crate) fn new(
        socket: MaybeTls<S>,
        mut rest: Vec<u8>,
        mode: Mode,
        limits: &Limits,
        watch: Option<Watch>,
    ) -> Self {
        let mut wire = Self {
            socket,
            decoder: Decoder::new(mode, limits.websocket_message()),
            input: Input::Open,
            ahead: Vec::new(),
            encoder: Encoder::new(mode),
            output: Output::default(),
            writing: Writing::Idle,
            unflushed: 0,
            watch: watch.map(Box::new),
        };
        let kept = wire.decode(&mut rest);
        wire.ahead = rest[..kept].into();
        wire
    }

    fn decode(&mut self, bytes: &mut [u8]) -> usize {
        let decoded = self.decoder.decode(bytes, |ping| self.encoder.pong(ping));
        if let Some(end) = decoded.end {
            self.input = Input::Ending(end);
        }
        decoded.kept
    }

    /// Reads once, and says how many bytes at the front of `space` are the stream's.
    fn poll_read(&mut self, cx: &mut Context<'_>, space: &mut [u8]) -> Poll<usize> {
        let error = match ready!(Pin::new(&mut self.socket).poll_read(cx, space)) {
            Ok(0) => io::ErrorKind::UnexpectedEof.into(),
            Ok(length) => {
                self.heard();
                return Poll::Ready(self.decode(&mut space[..length]));
            }
            Err(error) => error,
        };
        // If a write took the system's one report, the read saw only an end of file.
        let reset = self.write_failure().cloned();
        self.input = Input::Ending(Err(reset.unwrap_or_else(|| failure(&error))));
        Poll::Ready(0)
    }

    /// Reads all that a dead socket still holds, which the system's buffer bounds. A server that
    /// turns an upload away sends Close and hangs up, and its code says more than "broken pipe".
    fn poll_read_rest(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut space = [0; 16 * 1024];
        while let Input::Open = self.input {
            let kept = ready!(self.poll_read(cx, &mut space));
            self.ahead.extend_from_slice(&space[..kept]);
        }
        Poll::Ready(())
    }

    /// Acts on the end of the input once, and gives it.
    fn take_end(&mut self, cx: &mut Context<'_>) -> Option<Result<(), Reset>> {
        let end = match &self.input {
            Input::Open => return None,
            Input::Ending(end) => end.clone().and_then(|close| self.on_close(cx, close)),
            Input::Ended(end) => end.clone(),
        };
        self.input = Input::Ended(end.clone());
        Some(end)
    }

    fn on_close(&mut self, cx: &mut Context<'_>, close: Close) -> Result<(), Reset> {
        let ours = self.encoder.close_code();
        self.encoder.answer_close(close.code);
        let Some(code) = close
            .code
            .filter(|&code| code != 1000 && Some(code) != ours)
        else {
            return Ok(());
        };
        // A reset is not polled again, so the answer gets this one try.
        let _ = self.poll_finish(cx);
        let cause = match close.reason.as_str() {
            "" => format!("WebSocket Close with code {code}"),
            reason => format!("WebSocket Close with code {code}, {reason:?}"),
        };
        Err(Reset::new(ResetKind::Peer, cause).with_close_code(code))
    }

    fn heard(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.heard();
        }
    }

    /// Sends the pings that are due, and is ready when the peer is given up.
    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<Reset> {
        while let Some(watch) = &mut self.watch {
            match ready!(watch.poll(cx)) {
                Ok(()) => self.encoder.ping(),
                Err(_) if self.socket.guarded().has_input() => watch.heard(),
                Err(reset) => return Poll::Ready(reset),
            }
        }
        Poll::Pending
    }

    fn write_failure(&self) -> Option<&Reset> {
        self.socket.guarded().write_failure.as_ref()
    }

    /// Writes all that is encoded. A pong that could not be written fails nothing, because the peer's
    /// Close may be waiting to be read.
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        loop {
            if self.output.bytes().is_empty() {
                self.encoder.write_control(&mut self.output);
            }
            let socket = Pin::new(&mut self.socket);
            let written = match (self.output.bytes(), self.writing) {
                ([], Writing::Idle) => break,
                ([], _) => socket.poll_flush(cx).map_ok(|()| None),
                (bytes, _) => socket.poll_write(cx, bytes).map_ok(Some),
            };
            let Poll::Ready(written) = written else {
                self.writing = Writing::Blocked;
                return Poll::Pending;
            };
            // Room came because the peer took bytes. A ping may be stuck behind a long upload.
            if self.writing == Writing::Blocked {
                self.heard();
            }
            self.writing = match written.map_err(|error| failure(&error))? {
                None => Writing::Idle,
                Some(0) => return Poll::Ready(Err(failure(&io::ErrorKind::WriteZero.into()))),
                Some(length) => {
                    self.output.advance(length);
                    Writing::Busy
                }
            };
        }
        if let (Some(reset), 1..) = (self.write_failure(), self.unflushed) {
            return Poll::Ready(Err(reset.clone()));
        }
        self.unflushed = 0;
        Poll::Ready(Ok(()))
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
        if !self.ahead.is_empty() {
            inbox.hand_over(mem::take(&mut self.ahead));
        } else if let Some(end) = self.take_end(cx) {
            return Poll::Ready(end.map(|()| Received::End));
        } else if inbox
            .read_with::<Reset>(|space| self.poll_read(cx, space).map(Ok))
            .is_pending()
        {
            if self.watch.is_some() {
                // Room to write is a sign of life too. `poll_flush` reports a failure.
                let _ = self.poll_drain(cx);
            }
            return self.poll_silence(cx).map(Err);
        }
        Poll::Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        ready!(self.poll_flush(cx))?;
        let taken = self.encoder.encode(data, &mut self.output)?;
        self.unflushed = taken;
        // Write it before the read that follows. `poll_flush` reports how that went.
        let _ = self.poll_drain(cx);
        Poll::Ready(Ok(taken))
    }

    fn unflushed(&self) -> usize {
        self.unflushed
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let drained = self.poll_drain(cx);
        if matches!(&drained, Poll::Ready(Err(reset)) if reset.kind() == ResetKind::Peer) {
            ready!(self.poll_read_rest(cx));
            self.take_end(cx);
        }
        match &self.input {
            Input::Ended(Ok(())) => Poll::Ready(Err(SendFailure::Stopped)),
            Input::Ended(Err(reset)) => Poll::Ready(Err(reset.clone().into())),
            Input::Open | Input::Ending(_) => drained.map_err(Into::into),
        }
    }

    /// A Close frame would end the peer's side too, and lose its reply.
    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.encoder.close();
        self.poll_drain(cx).map_err(Into::into)
    }

    /// Answers the peer's Close, and ends TLS. The outcome is settled, so failures are ignored.
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let _ = ready!(self.poll_drain(cx));
        Pin::new(&mut self.socket).poll_close(cx).map(|_| Ok(()))
    }

    fn abort(&mut self, _: &Reset) {
        reset_on_close(&self.socket.guarded().socket);
    }
}

fn failure(error: &io::Error) -> Reset {
    if error.kind() == io::ErrorKind::UnexpectedEof {
        let cause = "the peer left with no WebSocket Close";
        Reset::new(ResetKind::ConnectionLost, cause)
    } else if let Some(cause) = explain(error) {
        Reset::new(ResetKind::Protocol, format!("TLS: {cause}"))
    } else {
        socket_failure(error)
    }
}
