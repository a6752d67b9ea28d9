//! The simulated peer's WebTransport: each stream of a session is a stream of the peer's.

use std::{
    future::poll_fn,
    io,
    rc::Rc,
    task::{Context, Poll},
};

use backend_sim::{BareSession, BareStream, Listener};
use platform_core::ResetKind;
use platform_peer::{
    End, Seen,
    engine::{Accept, Input, Output, READ_SIZE, Sink, Source},
};

use super::{channels::Port, listeners::Acceptor};

pub(super) async fn serve(port: Rc<Port>, mut listener: Listener, acceptor: Acceptor) {
    while let Ok(session) = listener.accept_session().await {
        let session = Rc::new(session);
        port.webtransport.borrow_mut().push(session.clone());
        acceptor.spawn(serve_session(port.clone(), session, acceptor.clone()));
    }
}

async fn serve_session(port: Rc<Port>, session: Rc<BareSession>, acceptor: Acceptor) {
    let reset = loop {
        let stream = match poll_fn(|cx| session.poll_next(cx)).await {
            Ok(stream) => Rc::new(stream),
            Err(reset) => break reset,
        };
        port.seen.send_modify(|seen| seen.channels += 1);
        let reader = Reader {
            stream: stream.clone(),
            has_ended: false,
            is_sending: true,
            open: Some(Counted(port.clone())),
        };
        acceptor.accept(reader, Writer(stream), Seen::default());
    };
    (port.webtransport.borrow_mut()).retain(|other| !Rc::ptr_eq(other, &session));
    let has_closed = reset.kind() == ResetKind::Peer;
    (port.seen).send_modify(|seen| seen.closes += usize::from(has_closed));
}

/// Counts a stream as open for as long as it lives.
struct Counted(Rc<Port>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.seen.send_modify(|seen| seen.channels -= 1);
    }
}

struct Reader {
    stream: Rc<BareStream>,
    has_ended: bool,
    is_sending: bool,
    open: Option<Counted>,
}

impl Reader {
    fn poll_input(&mut self, cx: &Context<'_>) -> Poll<Option<Input>> {
        if !self.has_ended
            && let Poll::Ready(read) = self.stream.poll_read(cx, READ_SIZE)
        {
            let end = match read {
                Ok(Some(data)) => return Poll::Ready(Some(Input::Data(data))),
                Ok(None) => End::Fin,
                Err(reset) if reset.kind() == ResetKind::Peer => End::Reset,
                Err(_) => End::Cut,
            };
            self.has_ended = true;
            return Poll::Ready(Some(Input::End(end)));
        }
        if self.is_sending
            && let Poll::Ready(outcome) = self.stream.poll_stopped(cx)
        {
            self.is_sending = false;
            if outcome == Ok(true) {
                return Poll::Ready(Some(Input::StopSending));
            }
        }
        if self.has_ended && !self.is_sending {
            self.open.take();
            return Poll::Ready(None);
        }
        Poll::Pending
    }
}

impl Source for Reader {
    async fn next(&mut self) -> Option<Input> {
        poll_fn(|cx| self.poll_input(cx)).await
    }
}

struct Writer(Rc<BareStream>);

impl Sink for Writer {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        let stream = &self.0;
        let done = match output {
            Output::Data(mut data) | Output::Raw(mut data) => {
                while !data.is_empty() {
                    let written = poll_fn(|cx| stream.poll_write(cx, data)).await;
                    data = &data[written.map_err(io::Error::other)?..];
                }
                poll_fn(|cx| stream.poll_flush(cx)).await
            }
            Output::Finish => poll_fn(|cx| stream.poll_end_send(cx)).await,
            Output::StopSending => {
                stream.stop_sending();
                Ok(())
            }
            other => return Err(other.unsupported()),
        };
        done.map_err(io::Error::other)
    }
}
