//! A wire written from nothing: TCP on tokio.

use std::{
    io::{self, ErrorKind},
    net::Shutdown,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use platform_core::{
    Reset, ResetKind,
    wire::{Inbox, Received, SendFailure, Wire},
};
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

pub(crate) struct TcpWire {
    pub(crate) socket: TcpStream,
    /// The system reports a reset once. If a write takes that report, reads end as if cleanly.
    pub(crate) failure: Option<Reset>,
}

impl TcpWire {
    pub(crate) fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let failure = None;
        Ok(Self { socket, failure })
    }

    fn fail(&mut self, error: io::Error) -> Reset {
        let kind = match error.kind() {
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => ResetKind::Peer,
            _ => ResetKind::Io,
        };
        let reset = Reset::new(kind, error.to_string());
        self.failure.get_or_insert(reset).clone()
    }
}

impl Wire for TcpWire {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let read = inbox.read_with(|space| {
            let mut space = ReadBuf::new(space);
            let read = Pin::new(&mut self.socket).poll_read(cx, &mut space);
            read.map_ok(|()| space.filled().len())
        });
        Poll::Ready(match ready!(read) {
            Ok(0) => self.failure.clone().map_or(Ok(Received::End), Err),
            Ok(_) => Ok(Received::Progress),
            Err(error) => Err(self.fail(error)),
        })
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        let written = Pin::new(&mut self.socket).poll_write(cx, data);
        written.map_err(|error| self.fail(error).into())
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let ended = SockRef::from(&self.socket).shutdown(Shutdown::Write);
        Poll::Ready(ended.map_err(|error| self.fail(error).into()))
    }

    fn abort(&mut self, _: &Reset) {
        // Closing the socket now sends an RST. This can fail only on one that is dead already.
        let _ = SockRef::from(&self.socket).set_linger(Some(Duration::ZERO));
    }
}
