//! The two halves of a socket, as jsonrpsee's tasks use them.

use std::{convert::Infallible, io};

use futures::{
    SinkExt, StreamExt,
    channel::oneshot,
    future::{self, Either},
    stream::{SplitSink, SplitStream},
};
use jsonrpsee_core::client::{ReceivedMessage, TransportReceiverT, TransportSenderT};
use platform_core::{Message, MessageIo, Messages, Platform};

use crate::probe;

const NO_PINGS: &str = "`enable_ws_ping` cannot be honoured: use `DialOptions::with_keep_alive`";

/// It never fails. When a sender does, jsonrpsee wakes its callers before it has stored the cause,
/// and they get none. So the receiver, which meets the same end, reports it.
pub(crate) struct Sender<P: Platform> {
    /// `None` once it is closed.
    sink: Option<SplitSink<MessageIo<P::Stream>, Message>>,
    platform: P,
    refuse_pings: Option<oneshot::Sender<()>>,
}

pub(crate) struct Receiver<P: Platform> {
    messages: SplitStream<MessageIo<P::Stream>>,
    pings_refused: oneshot::Receiver<()>,
    has_probe: bool,
}

pub(crate) fn split<P: Platform>(
    socket: Messages<P::Stream>,
    platform: P,
    has_probe: bool,
) -> (Sender<P>, Receiver<P>) {
    let (sink, messages) = MessageIo::new(socket).split();
    let (refuse_pings, pings_refused) = oneshot::channel();
    let sender = Sender {
        sink: Some(sink),
        platform,
        refuse_pings: Some(refuse_pings),
    };
    let receiver = Receiver {
        messages,
        pings_refused,
        has_probe,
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
            let task = async move { drop(sink.close().await) };
            self.platform.spawn("jsonrpsee close", task);
        }
        Ok(())
    }
}

impl<P: Platform> Receiver<P> {
    async fn next(&mut self) -> io::Result<Option<Message>> {
        match future::select(&mut self.pings_refused, self.messages.next()).await {
            Either::Left((Ok(()), _)) => Err(io::Error::new(io::ErrorKind::Unsupported, NO_PINGS)),
            // The sender has gone, which it does only once the client has ended.
            Either::Left((Err(oneshot::Canceled), _)) => Ok(None),
            Either::Right((next, _)) => Ok(next.transpose()?),
        }
    }
}

impl<P: Platform> TransportReceiverT for Receiver<P> {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        let next = loop {
            match self.next().await? {
                Some(message) if self.has_probe && probe::is_answer(message.as_bytes()) => {}
                next => break next,
            }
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
