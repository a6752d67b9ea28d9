//! Dialling a WebSocket for its messages.

use core::{
    pin::Pin,
    task::{Context, Poll},
};

use pin_project::pin_project;

use super::Messages;
use crate::{
    Address, ConnectError, ConnectErrorKind, Limits, Network, Request, Stream, future::ConnectWith,
};

/// A [`Network`] that can keep a WebSocket's messages apart. A client asks for
/// `Platform + MessageNetwork`.
pub trait MessageNetwork: Network {
    /// For a backend to implement: dials a ws or wss address as
    /// [`connect_with`](Network::connect_with) does, for a stream that carries frames.
    ///
    /// Both ways, the bytes are the data frames of RFC 6455 with no mask. The backend answers pings,
    /// checks text and the size of a message, and turns the peer's Close into the stream's end, as
    /// for a byte stream. Each outgoing message is one frame, which the backend may fragment. An
    /// outgoing Close frame is the last, and gives the code and reason for the stream's own close.
    /// It is called only with a ws or wss address.
    fn connect_frames(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream>;

    /// Dials a ws or wss address for its [`Messages`]. Dropping the future frees the socket.
    fn connect_messages(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectMessages<Self::ConnectStream> {
        let limits = request.options().limits.unwrap_or(self.limits());
        let transport = address.transport();
        let dial = if transport.is_websocket() {
            self.connect_frames(address, request)
        } else {
            let cause = alloc::format!("{transport} has no messages: dial ws or wss");
            Err(ConnectError::new(ConnectErrorKind::Unsupported, cause)).into()
        };
        ConnectMessages { dial, limits }
    }
}

impl<N: MessageNetwork + ?Sized> MessageNetwork for &N {
    fn connect_frames(&self, address: &Address, request: Request) -> ConnectWith<N::ConnectStream> {
        N::connect_frames(self, address, request)
    }
}

/// See [`MessageNetwork::connect_messages`].
#[pin_project]
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct ConnectMessages<F> {
    #[pin]
    dial: ConnectWith<F>,
    limits: Limits,
}

impl<S: Stream, F: Future<Output = Result<S, ConnectError>>> Future for ConnectMessages<F> {
    type Output = Result<Messages<S>, ConnectError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let dialled = this.dial.poll(cx);
        dialled.map_ok(|frames| Messages::new(frames, this.limits))
    }
}
