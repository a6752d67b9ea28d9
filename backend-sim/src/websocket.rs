//! The WebSocket wire, at either end, as bytes (rule 10) or as message mode's frames (rule 24).

mod frame;
mod incoming;
mod keep_alive;
mod outgoing;

use std::{
    collections::VecDeque,
    task::{Context, Poll, ready},
};

use platform_core::{
    KeepAlive, Limits, Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};

use self::{
    frame::{BINARY, CLOSE, LAST, PING, PONG},
    incoming::{Incoming, Item},
    keep_alive::Probe,
    outgoing::Outgoing,
};
use crate::{Sim, socket::Socket};

const NORMAL: u16 = 1000;
/// The largest message that a byte stream sends.
const MAX_PIECE: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Client,
    Server,
}

pub(crate) use platform_core::Mode;

pub(crate) struct WebSocket {
    socket: Socket,
    role: Role,
    mode: Mode,
    incoming: Incoming,
    /// Messages for the stream that have been decoded.
    ready: VecDeque<Vec<u8>>,
    /// How the input ends after those.
    end: Option<Result<(), Reset>>,
    outgoing: Outgoing,
    /// The answer to the latest ping, while there is no room for it.
    pong: Option<Vec<u8>>,
    has_closed: bool,
    /// Whether a send has found no room, and none has come since.
    is_blocked: bool,
    probe: Option<Probe>,
}

impl WebSocket {
    pub(crate) fn new(socket: Socket, role: Role, mode: Mode, limits: &Limits) -> Self {
        Self {
            socket,
            role,
            mode,
            incoming: Incoming::new(role, limits.websocket_message()),
            ready: VecDeque::new(),
            end: None,
            outgoing: Outgoing::default(),
            pong: None,
            has_closed: false,
            is_blocked: false,
            probe: None,
        }
    }

    pub(crate) fn keep_alive(&mut self, clock: Sim, times: KeepAlive) {
        self.probe = Some(Probe::new(clock, times));
    }

    fn send_frame(&self, first: u8, payload: &[u8]) {
        if !self.has_closed {
            self.socket.write(&frame::encode(self.role, first, payload));
        }
    }

    fn send_pong(&mut self) {
        if let Some(payload) = self.pong.take_if(|_| self.socket.has_room()) {
            self.send_frame(LAST | PONG, &payload);
        }
    }

    fn send_close(&mut self, payload: &[u8]) {
        self.send_frame(LAST | CLOSE, payload);
        self.has_closed = true;
    }

    fn hear(&mut self) {
        if let Some(probe) = &mut self.probe {
            probe.restart();
        }
    }

    /// Acts on the next item that has arrived, or on the socket's end.
    fn poll_item(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let item = loop {
            if let Some(item) = self.incoming.next().transpose() {
                break item;
            }
            match ready!(self.socket.poll_read(cx)) {
                Ok(Some(bytes)) => self.incoming.push(&bytes),
                Ok(None) => {
                    let cause = "the peer hung up with no WebSocket Close";
                    break Err(Reset::new(ResetKind::ConnectionLost, cause));
                }
                Err(reset) => break Err(reset),
            }
            self.hear();
        };
        match item {
            Ok(Item::Message(opcode, payload)) => self.ready.push_back(match self.mode {
                Mode::Bytes => payload,
                Mode::Messages => frame::encode(Role::Server, LAST | opcode, &payload),
            }),
            Ok(Item::Ping(payload)) => {
                self.pong = Some(payload);
                self.send_pong();
            }
            Ok(Item::Close(code, reason)) => self.end = Some(self.answer_close(code, &reason)),
            Err(reset) => self.end = Some(Err(reset)),
        }
        Poll::Ready(())
    }

    fn answer_close(&mut self, code: Option<u16>, reason: &str) -> Result<(), Reset> {
        let code = code.unwrap_or(NORMAL);
        let is_ours = self.has_closed && self.outgoing.farewell.starts_with(&code.to_be_bytes());
        self.send_close(&code.to_be_bytes());
        if code == NORMAL || is_ours {
            return Ok(());
        }
        let cause = format!("the peer closed with code {code} and the reason {reason:?}");
        Err(Reset::new(ResetKind::Peer, cause).with_close_code(code))
    }

    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<Reset> {
        let Some(mut probe) = self.probe.take() else {
            return Poll::Pending;
        };
        let silence = probe.poll(cx, || self.send_frame(LAST | PING, &[]));
        self.probe = Some(probe);
        silence
    }
}

impl Wire for WebSocket {
    fn signals_half_close(&self) -> bool {
        false
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        if self.ready.is_empty() && self.end.is_none() && self.poll_item(cx).is_pending() {
            return self.poll_silence(cx).map(Err);
        }
        match (self.ready.pop_front(), &self.end) {
            (Some(message), _) => inbox.hand_over(message),
            (None, Some(end)) => return Poll::Ready(end.clone().map(|()| Received::End)),
            (None, None) => {}
        }
        Poll::Ready(Ok(Received::Progress))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        ready!(self.poll_flush(cx))?;
        let was_blocked = std::mem::replace(&mut self.is_blocked, true);
        let taken = ready!(self.socket.poll_room(cx))?
            .min(data.len())
            .min(MAX_PIECE);
        self.is_blocked = false;
        // Room came because the peer has read. A ping may be stuck behind a long upload.
        if was_blocked {
            self.hear();
        }
        let mut input = &data[..taken];
        if self.mode == Mode::Bytes {
            self.send_frame(LAST | BINARY, std::mem::take(&mut input));
        }
        while !input.is_empty() {
            if let Some((first, payload)) = self.outgoing.next(&mut input)? {
                self.send_frame(first, payload);
            }
        }
        Poll::Ready(Ok(taken))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.send_pong();
        if self.socket.poll_reset(cx).is_ready() {
            // A Close that came first says more than the reset.
            while self.end.is_none() && self.poll_item(cx).is_ready() {}
        }
        Poll::Ready(match &self.end {
            None => Ok(()),
            Some(Ok(())) => Err(SendFailure::Stopped),
            Some(Err(reset)) => Err(reset.clone().into()),
        })
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if self.outgoing.farewell.is_empty() {
            self.outgoing.farewell = NORMAL.to_be_bytes().into();
        }
        self.send_close(&self.outgoing.farewell.clone());
        Poll::Ready(Ok(()))
    }

    fn abort(&mut self, _: &Reset) {
        self.socket.abort();
    }
}

/// After a Close the socket ends in order, so that what is in flight arrives.
impl Drop for WebSocket {
    fn drop(&mut self) {
        if self.has_closed {
            self.socket.finish();
        }
    }
}
