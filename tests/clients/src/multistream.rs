//! multistream-select, for names below 127 bytes.
//!
//! litep2p refuses or discards bytes that follow a name in its frame. So each message is flushed,
//! and a protocol's own bytes wait for the answer.

use anyhow::{Context, Result, ensure};
use platform_core::Stream;

use crate::{read, write};

const HEADER: &str = "/multistream/1.0.0";

pub(crate) async fn propose(stream: &mut impl Stream, protocol: &str) -> Result<()> {
    let exchange = async {
        write(stream, &[line(HEADER)?, line(protocol)?].concat()).await?;
        expect(stream, HEADER).await?;
        expect(stream, protocol).await
    };
    let outcome = exchange.await;
    outcome.with_context(|| format!("negotiating {protocol}"))
}

/// Refuses proposals until one is among `protocols`, and gives that.
pub(crate) async fn accept(stream: &mut impl Stream, protocols: &[&str]) -> Result<String> {
    expect(stream, HEADER).await?;
    write(stream, &line(HEADER)?).await?;
    loop {
        let name = read_line(stream).await?;
        if protocols.contains(&name.as_str()) {
            write(stream, &line(&name)?).await?;
            return Ok(name);
        }
        write(stream, &line("na")?).await?;
    }
}

fn line(name: &str) -> Result<Vec<u8>> {
    let length = i8::try_from(name.len() + 1)?;
    Ok([&length.to_be_bytes(), name.as_bytes(), b"\n"].concat())
}

async fn read_line(stream: &mut impl Stream) -> Result<String> {
    let length = read(stream, 1).await?[0];
    ensure!((1..128).contains(&length), "a line of length {length}");
    let mut line = read(stream, length.into()).await?;
    ensure!(line.pop() == Some(b'\n'), "a line with no end");
    Ok(String::from_utf8(line)?)
}

async fn expect(stream: &mut impl Stream, name: &str) -> Result<()> {
    let answer = read_line(stream).await?;
    ensure!(answer == name, "the listener said {answer:?}");
    Ok(())
}
