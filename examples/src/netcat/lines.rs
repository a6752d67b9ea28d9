//! Message mode: each line of the input is one text message, and each message is printed as a line.

use std::{future::pending, pin::pin, time::Duration};

use futures::{
    AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, FutureExt, Sink, SinkExt, StreamExt,
    future::{Either, FusedFuture, select},
    io::BufReader,
};
use platform_core::{Clock, ClockExt, Message, MessageIo, Messages, SendError, Stream};

use super::{CLOSE_TIMEOUT, Failure};

pub(super) async fn relay(
    clock: &impl Clock,
    socket: Messages<impl Stream>,
    linger: Option<Duration>,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> Result<(), Failure> {
    let mut socket = MessageIo::new(socket);
    let (sink, mut incoming) = (&mut socket).split();
    let mut sending = Box::pin(send_lines(input, sink).fuse());
    let mut unsent = None;
    loop {
        let quiet = async {
            if !sending.is_terminated() {
                // A failed send leaves the replies that came before it to be printed.
                unsent = sending.as_mut().await?.err();
            }
            match linger.filter(|_| unsent.is_none()) {
                Some(linger) => clock.sleep(linger).await,
                None => pending().await,
            }
            Ok::<(), Failure>(())
        };
        let message = match select(incoming.next(), pin!(quiet)).await {
            Either::Left((Some(message), _)) => message?,
            Either::Left((None, _)) => break,
            Either::Right((quiet, _)) => break quiet?,
        };
        let line = [message.as_bytes(), b"\n"].concat();
        output.write_all(&line).await.map_err(Failure::Output)?;
        output.flush().await.map_err(Failure::Output)?;
    }
    drop((sending, incoming));
    match clock.timeout(CLOSE_TIMEOUT, socket.close()).await {
        Ok(Ok(())) if unsent.is_none() => Ok(()),
        Ok(Ok(()) | Err(SendError::Stopped)) => Err(Failure::Unsent),
        Ok(Err(error)) => Err(error.into()),
        Err(_) => Err(Failure::Unanswered),
    }
}

/// The outer error is the input's, and the inner one the socket's.
async fn send_lines(
    input: impl AsyncRead + Unpin,
    mut sink: impl Sink<Message, Error = SendError> + Unpin,
) -> Result<Result<(), SendError>, Failure> {
    let mut lines = BufReader::new(input).lines();
    while let Some(line) = lines.next().await {
        if let Err(error) = sink.send(line.map_err(Failure::Input)?.into()).await {
            return Ok(Err(error));
        }
    }
    Ok(Ok(()))
}
