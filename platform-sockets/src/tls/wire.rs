//! TLS over TCP (rule 27).

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite};
use futures_rustls::client::TlsStream;
use platform_core::{
    Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::protocol_failure;
use crate::{
    TcpSocket,
    tcp::{Guarded, Reading, reset_on_close, socket_failure, unacknowledged},
};

/// What rustls holds at most. It would encrypt more for as long as the socket took it.
const MAX_WRITE: usize = 64 * 1024;

pub(crate) struct TlsWire<S> {
    tls: TlsStream<Guarded<S>>,
    /// The bytes whose records rustls may still hold.
    unflushed: usize,
}

impl<S: TcpSocket> TlsWire<S> {
    pub(crate) fn new(tls: TlsStream<Guarded<S>>) -> Self {
        Self { tls, unflushed: 0 }
    }

    fn guarded(&self) -> &Guarded<S> {
        self.tls.get_ref().0
    }

    /// Sends close_notify. The FIN waits for the drop: the peer has no need of it, and many proxies would
    /// take it for the end of both directions.
    fn poll_notify(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let notified = ready!(Pin::new(&mut self.tls).poll_close(cx));
        self.guarded().check_write(notified)?;
        Poll::Ready(Ok(()))
    }

    fn read_failure(&self, error: &io::Error) -> Reset {
        if let Some(reset) = protocol_failure(error) {
            reset
        } else if let Some(reset) = &self.guarded().write_failure {
            // The write took the system's one report, and the read saw only an end of file.
            reset.clone()
        } else if error.kind() == io::ErrorKind::UnexpectedEof {
            let cause = "the peer left with no TLS close_notify, so its bytes may be cut off";
            Reset::new(ResetKind::ConnectionLost, cause)
        } else {
            socket_failure(error)
        }
    }
}

impl<S: TcpSocket> Wire for TlsWire<S> {
    /// Before 1.3, a server must answer close_notify by closing, and discard its reply (RFC 5246, 7.2.1).
    fn signals_half_close(&self) -> bool {
        self.tls.get_ref().1.protocol_version() != Some(rustls::ProtocolVersion::TLSv1_2)
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let read = inbox.read_with(|space| Pin::new(&mut self.tls).poll_read(cx, space));
        Poll::Ready(match ready!(read) {
            Ok(0) => Ok(Received::End),
            Ok(_) => Ok(Received::Progress),
            Err(error) => Err(self.read_failure(&error)),
        })
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        ready!(self.poll_flush(cx))?;
        let data = &data[..data.len().min(MAX_WRITE)];
        let taken = ready!(Pin::new(&mut self.tls).poll_write(cx, data));
        self.unflushed = taken.map_err(|error| socket_failure(&error))?;
        Poll::Ready(Ok(self.unflushed))
    }

    fn unflushed(&self) -> usize {
        self.unflushed
    }

    fn read_directly(&mut self) {
        self.tls.get_mut().0.reading = Reading::Direct;
    }

    fn unacknowledged(&self) -> Option<usize> {
        unacknowledged(&self.guarded().socket)
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let flushed = ready!(Pin::new(&mut self.tls).poll_flush(cx));
        self.guarded().check_write(flushed)?;
        self.unflushed = 0;
        Poll::Ready(Ok(()))
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if self.signals_half_close() {
            return self.poll_notify(cx);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if self.signals_half_close() {
            return Poll::Ready(Ok(()));
        }
        self.poll_notify(cx)
    }

    /// The server's close_notify may have come before `close`, and is owed an answer.
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        // Both directions have ended, so a failure here loses nothing.
        Wire::poll_close(self, cx).map(|_| Ok(()))
    }

    fn abort(&mut self, _: &Reset) {
        reset_on_close(&self.guarded().socket);
    }
}
