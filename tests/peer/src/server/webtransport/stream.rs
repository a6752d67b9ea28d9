//! One bidirectional stream of a session, as a stream of the peer's.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    io,
    pin::pin,
    rc::Rc,
    task::{Context, Poll},
};

use futures::{FutureExt, future::LocalBoxFuture};
use tokio::sync::watch;
use wtransport::{
    RecvStream, SendStream,
    quinn::{ReadError, VarInt},
};

use crate::{
    End,
    engine::{Input, Output, READ_SIZE, Sink, Source},
    webrtc::Answer,
};

/// WebTransport's error code 0, as HTTP/3 carries it.
fn cancelled() -> VarInt {
    VarInt::from_u64(0x52e4_a40f_a8db).unwrap_or_default()
}

/// Counts a stream as open for as long as it lives.
struct Counted(watch::Sender<Answer>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.send_modify(|seen| seen.channels -= 1);
    }
}

struct Incoming {
    stream: RefCell<RecvStream>,
    is_stopped: Cell<bool>,
}

impl Incoming {
    fn stop(&self) {
        self.is_stopped.set(true);
        let _ = self.stream.borrow_mut().quic_stream_mut().stop(cancelled());
    }
}

pub(super) struct Reader {
    incoming: Rc<Incoming>,
    has_ended: bool,
    /// Ends when our sending has, and says whether the dialler stopped it.
    sending: Option<LocalBoxFuture<'static, bool>>,
    open: Option<Counted>,
}

pub(super) struct Writer {
    stream: SendStream,
    incoming: Rc<Incoming>,
    has_finished: bool,
}

pub(super) fn new(
    (send, receive): (SendStream, RecvStream),
    seen: watch::Sender<Answer>,
) -> (Reader, Writer) {
    seen.send_modify(|seen| seen.channels += 1);
    let incoming = Rc::new(Incoming {
        stream: RefCell::new(receive),
        is_stopped: Cell::new(false),
    });
    let sending = send
        .quic_stream()
        .stopped()
        .map(|end| matches!(end, Ok(Some(_))));
    let reader = Reader {
        incoming: incoming.clone(),
        has_ended: false,
        sending: Some(sending.boxed_local()),
        open: Some(Counted(seen)),
    };
    let writer = Writer {
        stream: send,
        incoming,
        has_finished: false,
    };
    (reader, writer)
}

impl Reader {
    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Option<Input>> {
        if !self.has_ended && !self.incoming.is_stopped.get() {
            let mut stream = self.incoming.stream.borrow_mut();
            let mut data = vec![0; READ_SIZE];
            let read = pin!(stream.quic_stream_mut().read(&mut data)).poll(cx);
            if let Poll::Ready(read) = read {
                let end = match read {
                    Ok(Some(length)) => {
                        data.truncate(length);
                        return Poll::Ready(Some(Input::Data(data)));
                    }
                    Ok(None) => End::Fin,
                    Err(ReadError::Reset(_)) => End::Reset,
                    Err(_) => End::Cut,
                };
                self.has_ended = true;
                return Poll::Ready(Some(Input::End(end)));
            }
        }
        if let Some(Poll::Ready(was_stopped)) = self.sending.as_mut().map(|end| end.poll_unpin(cx))
        {
            self.sending = None;
            if was_stopped {
                return Poll::Ready(Some(Input::StopSending));
            }
        }
        if self.has_ended && self.sending.is_none() {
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

impl Sink for Writer {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        let stream = self.stream.quic_stream_mut();
        match output {
            Output::Data(data) | Output::Raw(data) => stream.write_all(data).await?,
            Output::Finish => {
                stream.finish()?;
                self.has_finished = true;
            }
            Output::StopSending => self.incoming.stop(),
            other => return Err(other.unsupported()),
        }
        Ok(())
    }
}

/// Left to itself, quinn would finish the stream.
impl Drop for Writer {
    fn drop(&mut self) {
        self.incoming.stop();
        if !self.has_finished {
            let _ = self.stream.quic_stream_mut().reset(cancelled());
        }
    }
}
