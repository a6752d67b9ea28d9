//! Messages with a varint length in front, as all of Substrate's protocols use.

use anyhow::{Result, ensure};
use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p::Stream;

/// The most that a client may send in one message.
pub(crate) const LIMIT: usize = 1024 * 1024;

pub(crate) async fn read(stream: &mut Stream) -> Result<Vec<u8>> {
    let length = unsigned_varint::aio::read_usize(&mut *stream).await?;
    ensure!(length <= LIMIT, "a message of {length} bytes");
    let mut message = vec![0; length];
    stream.read_exact(&mut message).await?;
    Ok(message)
}

pub(crate) async fn write(stream: &mut Stream, message: &[u8]) -> Result<()> {
    let mut buffer = unsigned_varint::encode::usize_buffer();
    let length = unsigned_varint::encode::usize(message.len(), &mut buffer);
    write_all(stream, &[length, message].concat()).await
}

/// Writes and flushes.
pub(crate) async fn write_all(stream: &mut Stream, bytes: &[u8]) -> Result<()> {
    stream.write_all(bytes).await?;
    Ok(stream.flush().await?)
}
