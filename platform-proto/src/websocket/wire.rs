//! The state of a WebSocket: its ends, its pings and what waits to be written.

mod direct;

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::{
    fmt, mem,
    task::{Context, Poll, Waker, ready},
};

use platform_core::{
    Clock, KeepAlive, Limits, Mode, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::{Close, Decoder, Encoder, NORMAL_CLOSURE, Role, Socket, answer_timer::AnswerTimer};
use crate::keep_alive::Pinger;

/// The size of a client's ping, which is a header and a mask.
const PING_SIZE: u64 = 6;

/// The [`Wire`] of a WebSocket, as a byte stream (rule 10) or as the frames of message mode (rule 24).
pub struct WebSocket<S, C: Clock> {
    socket: S,
    decoder: Decoder,
    input: Input,
    /// What was decoded and could not go to an inbox at once: behind the handshake, after a failed
    /// write, or with a character of text that is cut off.
    ahead: Vec<u8>,
    encoder: Encoder,
    writing: Writing,
    /// The stream's bytes that the encoder's output, or TLS beneath it, stands for.
    unflushed: usize,
    /// All that the socket has taken.
    written: u64,
    clock: Option<C>,
    /// It goes at the first Close. No ping may follow ours, and a close has its own deadline.
    pinger: Option<Pinger<C::Sleep>>,
    /// It is there while the answer to the peer's Close is worth waiting for.
    answer_timer: Option<Box<AnswerTimer<C::Sleep>>>,
}

enum Input {
    Open,
    /// The end has been decoded. It waits for the next read, so that the caller first sees the bytes
    /// before it, and can still reply to them.
    Ending(Result<Box<Close>, Reset>),
    /// The end has been acted on.
    Ended(Result<(), Reset>),
}

enum Writing {
    Flushed,
    /// The socket has taken bytes since its last flush.
    Unflushed,
    /// The socket had no room.
    Blocked,
    Failed(Reset),
}

impl<S: Socket, C: Clock> WebSocket<S, C> {
    /// A wire on a socket whose opening handshake is done. `rest` is what was read beyond the handshake.
    pub fn new(socket: S, mut rest: Vec<u8>, role: Role, mode: Mode, limits: &Limits) -> Self {
        let mut wire = Self {
            socket,
            decoder: Decoder::new(role, mode, limits.websocket_message()),
            input: Input::Open,
            ahead: Vec::new(),
            encoder: Encoder::new(role, mode),
            writing: Writing::Flushed,
            unflushed: 0,
            written: 0,
            clock: None,
            pinger: None,
            answer_timer: None,
        };
        let kept = wire.decode(&mut rest);
        wire.ahead.extend_from_slice(&rest[..kept]);
        wire
    }

    /// Pings a silent peer, and resets if it does not answer (rule 29). `None` turns that off.
    ///
    /// The clock also bounds the wait to answer a Close that comes in the middle of a send. With no clock,
    /// such an answer leaves only if it can at once.
    #[must_use]
    pub fn with_keep_alive(mut self, clock: C, times: Option<KeepAlive>) -> Self {
        self.pinger = times.map(|times| Pinger::new(times, clock.now()));
        self.clock = Some(clock);
        self
    }

    /// Says how many bytes at the front of `bytes` are the stream's next.
    fn decode(&mut self, bytes: &mut [u8]) -> usize {
        let decoded = self.decoder.decode(bytes, |ping| self.encoder.pong(ping));
        if let Some(pinger) = &mut self.pinger {
            (0..self.decoder.take_pongs()).for_each(|_| pinger.prober.answered());
        }
        if let Some(end) = decoded.end {
            self.input = Input::Ending(end.map(Box::new));
        }
        if self.ahead.is_empty() && self.decoder.partial_character() == 0 {
            return decoded.kept;
        }
        self.ahead.extend_from_slice(&bytes[..decoded.kept]);
        0
    }

    /// Reads once, and says how many bytes at the front of `space` are the stream's.
    fn poll_read(&mut self, cx: &mut Context<'_>, space: &mut [u8]) -> Poll<usize> {
        let reset = match (ready!(self.socket.poll_read(cx, space)), &self.writing) {
            (Ok(length @ 1..), _) => {
                self.heard();
                return Poll::Ready(self.decode(&mut space[..length]));
            }
            // A system reports a reset once. If a write took that report, the read saw an end of file.
            (_, Writing::Failed(reset)) => reset.clone(),
            // Some servers, anvil among them, answer a Close by hanging up.
            (Ok(_), _) if self.has_delivered_close() => {
                let (code, reason) = (None, String::new());
                self.input = Input::Ending(Ok(Close { code, reason }.into()));
                return Poll::Ready(0);
            }
            (Ok(_), _) => {
                let cause = "the peer left with no WebSocket Close";
                Reset::new(ResetKind::ConnectionLost, cause)
            }
            (Err(reset), _) => reset,
        };
        self.input = Input::Ending(Err(reset));
        Poll::Ready(0)
    }

    fn has_sent_close(&self) -> bool {
        self.encoder.close_code().is_some()
            && self.encoder.is_drained()
            && matches!(self.writing, Writing::Flushed)
    }

    /// Whether our Close has left and, where the system tells, has reached the peer. A hang-up that
    /// crossed it on the way may have lost the messages before it.
    fn has_delivered_close(&self) -> bool {
        self.has_sent_close() && self.socket.unacknowledged().unwrap_or(0) == 0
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
    fn take_end(&mut self) -> Option<Result<(), Reset>> {
        let end = match &self.input {
            Input::Open => return None,
            Input::Ending(end) => end.clone().and_then(|close| self.on_close(*close)),
            Input::Ended(end) => end.clone(),
        };
        self.input = Input::Ended(end.clone());
        self.pinger = None;
        Some(end)
    }

    /// Answers the peer's Close. It is a clean end unless its code reports a fault that is not our own.
    fn on_close(&mut self, close: Close) -> Result<(), Reset> {
        let ours = self.encoder.close_code();
        self.encoder.answer_close(close.code);
        let timer = |clock: &C| AnswerTimer::new(clock.now(), self.written).into();
        self.answer_timer = self.clock.as_ref().map(timer);
        let code = close.code.unwrap_or(NORMAL_CLOSURE);
        if code == NORMAL_CLOSURE || Some(code) == ours {
            return Ok(());
        }
        let cause = match close.reason.as_str() {
            "" => format!("WebSocket Close with code {code}"),
            reason => format!("WebSocket Close with code {code}, {reason:?}"),
        };
        Err(Reset::new(ResetKind::Peer, cause).with_close_code(code))
    }

    /// Ready once the end of the input may stop the stream's sending.
    ///
    /// The answer to a Close can follow only a whole frame (RFC 6455, 5.4), whose rest the stream may still
    /// hold. And a wire that has reset is not polled again, so then the answer must have left too.
    fn poll_answer(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let is_reset = match &self.input {
            Input::Ended(Ok(())) => false,
            Input::Ended(Err(reset)) if reset.close_code().is_some() => true,
            _ => return Poll::Ready(()),
        };
        let is_answered =
            self.encoder.left_of_frame() == 0 && (!is_reset || self.poll_finish(cx).is_ready());
        if !is_answered
            && !matches!(self.writing, Writing::Failed(_))
            && let (Some(timer), Some(clock)) = (&mut self.answer_timer, &self.clock)
        {
            ready!(timer.poll(cx, clock, self.written));
        }
        self.answer_timer = None;
        Poll::Ready(())
    }

    /// Sends the Close that tells the peer of its fault (RFC 6455, 7.1.7), and says whether that has left.
    /// A reset acts at once, so it does not wait for room or for the rest of a frame.
    fn report_fault(&mut self) -> bool {
        let (Input::Ended(_), Some(code)) = (&self.input, self.decoder.fault_code()) else {
            return false;
        };
        self.encoder.answer_close(Some(code));
        let cx = &mut Context::from_waker(Waker::noop());
        self.encoder.close_code() == Some(code)
            && self.poll_drain(cx).is_ready()
            && self.has_sent_close()
            && self.socket.poll_close(cx).is_ready()
    }

    fn heard(&mut self) {
        if let Some(pinger) = &mut self.pinger {
            pinger.prober.heard();
        }
    }

    /// Queues the pings that are due, and is ready when the peer is given up.
    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<Reset> {
        while let (Some(pinger), Some(clock)) = (&mut self.pinger, &self.clock) {
            let delivered = || {
                let unacknowledged = self.socket.unacknowledged().unwrap_or(0);
                self.written.saturating_sub(unacknowledged as u64)
            };
            match ready!(pinger.poll(cx, clock, delivered)) {
                Ok(()) => self.encoder.ping(),
                Err(_) if self.socket.has_input() => pinger.prober.heard(),
                Err(reset) => return Poll::Ready(reset),
            }
        }
        Poll::Pending
    }

    /// Writes and flushes all that is encoded. A control frame that could not be written fails nothing,
    /// because the peer's Close may be waiting to be read.
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        loop {
            if self.encoder.output().is_empty() {
                self.encoder.encode_control(|| self.socket.next_mask());
            }
            let attempt = match (self.encoder.output(), &self.writing) {
                ([], Writing::Failed(reset)) if self.unflushed > 0 => {
                    return Poll::Ready(Err(reset.clone()));
                }
                ([], Writing::Flushed | Writing::Failed(_)) => break,
                (lost, Writing::Failed(_)) => {
                    self.encoder.advance(lost.len());
                    continue;
                }
                ([], _) => self.socket.poll_flush(cx).map_ok(|()| Writing::Flushed),
                (bytes, _) => self.socket.poll_write(cx, bytes).map_ok(|written| {
                    self.encoder.advance(written);
                    self.written += written as u64;
                    Writing::Unflushed
                }),
            };
            let Poll::Ready(outcome) = attempt else {
                self.writing = Writing::Blocked;
                return Poll::Pending;
            };
            // Room came because the peer took bytes. A ping may be stuck behind a long upload.
            if let Writing::Blocked = self.writing {
                self.heard();
            }
            self.writing = outcome.unwrap_or_else(Writing::Failed);
        }
        self.unflushed = 0;
        if let Some(pinger) = &mut self.pinger
            && self.encoder.is_drained()
        {
            (pinger.prober).probe_follows(self.written.saturating_sub(PING_SIZE));
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Socket, C: Clock> Wire for WebSocket<S, C> {
    fn signals_half_close(&self) -> bool {
        false
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        // The start of a character waits for its end, so that no invalid text is ever shown.
        let checked = self.ahead.len() - self.decoder.partial_character();
        if checked > 0 {
            let partial = self.ahead.split_off(checked);
            inbox.hand_over(mem::replace(&mut self.ahead, partial));
        } else if let Some(end) = self.take_end() {
            if end.is_err() {
                ready!(self.poll_answer(cx));
            }
            return Poll::Ready(end.map(|()| Received::End));
        } else if inbox
            .read_with::<Reset>(|space| self.poll_read(cx, space).map(Ok))
            .is_pending()
        {
            if self.pinger.is_some() {
                // Room to write is a sign of life too. `poll_flush` reports a failure.
                let _ = self.poll_drain(cx);
            }
            return self.poll_silence(cx).map(Err);
        }
        Poll::Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        ready!(self.poll_flush(cx))?;
        let data = match self.input {
            // Only the answer to the peer's Close may follow the frame that is under way.
            Input::Ended(_) => &data[..data.len().min(self.encoder.left_of_frame())],
            Input::Open | Input::Ending(_) => data,
        };
        let taken = self.encoder.encode(data, || self.socket.next_mask())?;
        self.unflushed = taken;
        // Write it before the read that follows. `poll_flush` reports how that went.
        let _ = self.poll_drain(cx);
        Poll::Ready(Ok(taken))
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, SendFailure> {
        Ok(self.write_slices(cx, slices, credit)?)
    }

    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
        credit: usize,
    ) -> usize {
        self.write_in_place(cx, header, payload, credit)
    }

    fn unflushed(&self) -> usize {
        self.unflushed
    }

    fn read_directly(&mut self) {
        self.socket.read_directly();
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.socket.unacknowledged()
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let drained = match self.socket.poll_reset(cx) {
            Poll::Ready(reset) => Poll::Ready(Err(reset)),
            Poll::Pending => self.poll_drain(cx),
        };
        if matches!(&drained, Poll::Ready(Err(reset)) if reset.kind() == ResetKind::Peer) {
            ready!(self.poll_read_rest(cx));
            self.take_end();
        }
        if let Poll::Ready(Err(_)) = drained {
            self.answer_timer = None;
        } else if self.poll_answer(cx).is_pending() {
            return match self.encoder.left_of_frame() {
                0 => Poll::Pending,
                _ => drained.map_err(Into::into),
            };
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
        self.pinger = None;
        self.poll_drain(cx).map_err(Into::into)
    }

    /// Answers the peer's Close, and ends TLS. The outcome is settled, so failures are ignored.
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let _ = ready!(self.poll_drain(cx));
        self.socket.poll_close(cx).map(Ok)
    }

    fn abort(&mut self, _: &Reset) {
        // That Close is no clean end either, and an RST could discard it with the messages before it.
        if !self.report_fault() {
            self.socket.abort();
        }
    }
}

impl<S, C: Clock> fmt::Debug for WebSocket<S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSocket")
            .field("unflushed", &self.unflushed)
            .finish_non_exhaustive()
    }
}
