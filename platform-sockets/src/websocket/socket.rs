//! What a WebSocket runs on: a guarded socket, with or without TLS.

use std::{
    cell::RefCell,
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite};
use futures_rustls::client::TlsStream;
use platform_core::Reset;
use platform_proto::websocket::Socket;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    TcpSocket,
    tcp::{Guarded, Reading, reset_on_close, socket_failure, unacknowledged},
    tls,
};

pub(crate) enum MaybeTls<S> {
    Plain(Guarded<S>),
    Tls(Box<TlsStream<Guarded<S>>>),
}

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

impl<S: TcpSocket> MaybeTls<S> {
    fn guarded(&self) -> &Guarded<S> {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls(tls) => tls.get_ref().0,
        }
    }

    fn check_write(&self, written: io::Result<usize>) -> Result<usize, Reset> {
        self.guarded().check_write(match written {
            Ok(0) => Err(io::ErrorKind::WriteZero.into()),
            written => written,
        })
    }

    /// The layer that carries the upgrade and the frames.
    pub(crate) fn top(&mut self) -> Pin<&mut dyn Duplex> {
        match self {
            Self::Plain(socket) => Pin::new(socket),
            Self::Tls(tls) => Pin::new(&mut **tls),
        }
    }
}

impl<S: TcpSocket> Socket for MaybeTls<S> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize, Reset>> {
        Poll::Ready(match ready!(self.top().poll_read(cx, buffer)) {
            // A hang-up with no close_notify. The Close frame says whether anything is missing.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            read => read.map_err(|error| failure(&error)),
        })
    }

    fn has_input(&self) -> bool {
        self.guarded().has_input()
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize, Reset>> {
        let written = ready!(self.top().poll_write(cx, bytes));
        Poll::Ready(self.check_write(written))
    }

    fn poll_write_frame(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &[u8],
    ) -> Poll<Result<usize, Reset>> {
        let slices = [header, payload].map(IoSlice::new);
        let written = ready!(self.top().poll_write_vectored(cx, &slices));
        Poll::Ready(self.check_write(written))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let flushed = ready!(self.top().poll_flush(cx));
        Poll::Ready(self.guarded().check_write(flushed))
    }

    fn read_directly(&mut self) {
        let guarded = match self {
            Self::Plain(socket) => socket,
            Self::Tls(tls) => tls.get_mut().0,
        };
        guarded.reading = Reading::Direct;
    }

    fn unacknowledged(&self) -> Option<usize> {
        unacknowledged(&self.guarded().socket)
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.top().poll_close(cx).map(drop)
    }

    fn abort(&mut self) {
        reset_on_close(&self.guarded().socket);
    }

    fn next_mask(&mut self) -> [u8; 4] {
        let mask = MASKS.try_with(|masks| masks.borrow_mut().random::<u32>());
        mask.unwrap_or_else(|_| seeded().random()).to_ne_bytes()
    }
}

thread_local! {
    /// rand's own generator for the thread panics once the thread is ending, and a socket that is dropped
    /// then still sends its Close.
    static MASKS: RefCell<StdRng> = RefCell::new(seeded());
}

/// A cryptographic generator.
fn seeded() -> StdRng {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has no secure source of random bytes");
    StdRng::from_seed(seed)
}

fn failure(error: &io::Error) -> Reset {
    tls::protocol_failure(error).unwrap_or_else(|| socket_failure(error))
}
