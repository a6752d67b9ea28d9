//! The two halves of a socket, as jsonrpsee's tasks use them.

use std::{convert::Infallible, io, time::Duration};

use futures::{
    SinkExt, StreamExt,
    channel::oneshot,
    future::{self, Either},
    stream::{SplitSink, SplitStream},
};
use jsonrpsee_core::client::{ReceivedMessage, TransportReceiverT, TransportSenderT};
use platform_core::{ClockExt, Message, MessageIo, Messages, Platform};

const NO_PINGS: &str = "`enable_ws_ping` cannot be honoured: use `DialOptions::with_keep_alive`";

/// It never fails. When a sender does, jsonrpsee wakes its callers before it has stored the cause,
/// and they get none. So the receiver, which meets the same end, reports it.
pub(crate) struct Sender<P: Platform> {
    /// `None` once it is closed.
    sink: Option<SplitSink<MessageIo<P::Stream>, Message>>,
    platform: P,
    close_timeout: Duration,
    refuse_pings: Option<oneshot::Sender<()>>,
}

pub(crate) struct Receiver<P: Platform> {
    messages: SplitStream<MessageIo<P::Stream>>,
    pings_refused: oneshot::Receiver<()>,
}

pub(crate) fn split<P: Platform>(
    socket: Messages<P::Stream>,
    platform: P,
    close_timeout: Duration,
) -> (Sender<P>, Receiver<P>) {
    let (sink, messages) = MessageIo::new(socket).split();
    let (refuse_pings, pings_refused) = oneshot::channel();
    let sender = Sender {
        sink: Some(sink),
        platform,
        close_timeout,
        refuse_pings: Some(refuse_pings),
    };
    let receiver = Receiver {
        messages,
        pings_refused,
    };
    (sender, receiver)
}

impl<P: Platform> TransportSenderT for Sender<P> {
    type Error = Infallible;

    async fn send(&mut self, text: String) -> Result<(), Infallible> {
        // jsonrpsee does not interrupt a send. But when the client ends it drops the receiver, and so
        // the other half of this channel.
        if let (Some(sink), Some(receiver)) = (&mut self.sink, &mut self.refuse_pings) {
            future::select(sink.send(Message::Text(text)), receiver.cancellation()).await;
        }
        Ok(())
    }

    async fn send_ping(&mut self) -> Result<(), Infallible> {
        if let Some(refuse) = self.refuse_pings.take() {
            let _ = refuse.send(());
        }
        Ok(())
    }

    /// In a task, since pending calls fail only once this returns, and some servers never answer.
    async fn close(&mut self) -> Result<(), Infallible> {
        if let Some(mut sink) = self.sink.take() {
            let closing = async move { sink.close().await };
            let closing = self.platform.timeout(self.close_timeout, closing);
            let task = async { drop(closing.await) };
            self.platform.spawn("jsonrpsee close", task);
        }
        Ok(())
    }
}

impl<P: Platform> TransportReceiverT for Receiver<P> {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        let next = match future::select(&mut self.pings_refused, self.messages.next()).await {
            Either::Left((Ok(()), _)) => {
                return Err(io::Error::new(io::ErrorKind::Unsupported, NO_PINGS));
            }
            // The sender has gone, which it does only once the client has ended.
            Either::Left((Err(oneshot::Canceled), _)) => None,
            Either::Right((next, _)) => next.transpose()?,
        };
        match next {
            Some(Message::Text(text)) => Ok(ReceivedMessage::Text(text)),
            Some(Message::Binary(bytes)) => Ok(ReceivedMessage::Bytes(bytes)),
            None => Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the server closed the connection",
            )),
        }
    }
}
