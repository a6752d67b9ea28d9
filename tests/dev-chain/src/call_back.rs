//! `/call-back/1`, in which the listener opens a substream, writes, half-closes and reads.

use anyhow::{Result, ensure};
use futures::{AsyncReadExt, AsyncWriteExt, channel::oneshot};
use libp2p::Stream;

use crate::message;

/// Asks the client on `reverse` to reverse some bytes, and tells `caller` how that went.
pub(crate) async fn answer(mut caller: Stream, reverse: oneshot::Receiver<Stream>) -> Result<()> {
    let verdict = match ask(reverse.await?).await {
        Ok(()) => "ok".into(),
        Err(error) => error.to_string(),
    };
    message::write_all(&mut caller, verdict.as_bytes()).await?;
    Ok(caller.close().await?)
}

async fn ask(mut stream: Stream) -> Result<()> {
    let request: Vec<u8> = (0..=250).cycle().take(message::LIMIT).collect();
    message::write_all(&mut stream, &request).await?;
    stream.close().await?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await?;
    let is_right = reply.iter().eq(request.iter().rev());
    ensure!(is_right, "a wrong reply of {} bytes", reply.len());
    Ok(())
}
