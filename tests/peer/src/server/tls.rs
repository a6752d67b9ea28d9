//! A TLS stream, whose clean end is close_notify.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::server::TlsStream;

use super::{
    listeners::Acceptor,
    tcp::{Reader, Socket, write},
};
use crate::{
    Seen,
    engine::{Accept, Output, Sink},
};

pub(super) fn greet(stream: TlsStream<Socket>, acceptor: &Acceptor) {
    let seen = Seen {
        alpn: stream.get_ref().1.alpn_protocol().map(Vec::from),
        ..Seen::default()
    };
    let tls = Rc::new(RefCell::new(Tls {
        stream,
        notified: false,
    }));
    acceptor.accept(Reader::new(tls.clone()), tls, seen);
}

struct Tls {
    stream: TlsStream<Socket>,
    notified: bool,
}

impl Tls {
    fn socket(&mut self) -> &mut Socket {
        self.stream.get_mut().0
    }
}

impl AsyncRead for Tls {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // After close_notify rustls reads no more, and would not see an RST.
        if self.notified {
            return Pin::new(self.socket()).poll_read(cx, buffer);
        }
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if buffer.filled().is_empty() {
            self.notified = true;
            self.socket().fin_received = true;
        }
        Poll::Ready(Ok(()))
    }
}

impl Sink for Rc<RefCell<Tls>> {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        match output {
            Output::Data(data) => write(self, |tls| &mut tls.stream, data).await,
            Output::Raw(data) => write(self, Tls::socket, data).await,
            Output::Finish => {
                poll_fn(|cx| Pin::new(&mut self.borrow_mut().stream).poll_shutdown(cx)).await
            }
            Output::Cut => {
                poll_fn(|cx| Pin::new(self.borrow_mut().socket()).poll_shutdown(cx)).await
            }
            other => Err(other.unsupported()),
        }
    }

    fn vanish(&mut self) -> io::Result<()> {
        self.borrow_mut().socket().vanish()
    }
}
