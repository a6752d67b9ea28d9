//! Shows back-pressure, half-close and reset on each transport, against a loopback peer of its own.
//!
//! Only `main` names a backend. The rest is client code, generic over [`Platform`].

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use backend_async_std::AsyncStdPlatform;
use platform_core::{
    Address, DialOptions, Platform, ReadError, ResetKind, SendError, Stream, prelude::*,
};
use platform_peer::{Control, End, Listen, Peer, Remote, Step, Transport, Until};

/// Far more than the system's socket buffers hold.
const TOO_MUCH: u64 = 256 << 20;

fn main() -> Result<()> {
    let peer = Peer::start()?;
    let platform = AsyncStdPlatform::builder()
        .add_roots_pem(peer.ca_pem())?
        .build();
    let control = peer.control();
    let tour = platform.timeout(Duration::from_secs(120), tour(&platform, &control));
    futures::executor::block_on(tour).context("the tour hung")?
}

async fn tour(platform: &impl Platform, peer: &Control) -> Result<()> {
    for transport in [Transport::Tcp, Transport::Ws, Transport::Wss] {
        let listener = peer.listen(Listen::new(transport)).await?;
        let address: Address = listener.address().parse()?;
        println!("{address}");
        let dial = || platform.connect_stream(&address, DialOptions::default());
        slow_reader(platform, dial().await?, listener.stream(0)).await?;
        half_close(dial().await?, listener.stream(1)).await?;
        reset(dial().await?, listener.stream(2)).await?;
    }
    for (transport, is_built) in [
        (Transport::WebRtc, cfg!(feature = "webrtc")),
        (Transport::WebTransport, cfg!(feature = "webtransport")),
    ] {
        match is_built {
            true => substreams(platform, peer, transport).await?,
            false => println!(
                "Add `--features {}` to see the same on its substreams.",
                transport.name()
            ),
        }
    }
    Ok(())
}

/// The same three scenes, as substreams of one connection.
async fn substreams(platform: &impl Platform, peer: &Control, transport: Transport) -> Result<()> {
    let listener = peer.listen(Listen::new(transport)).await?;
    let address: Address = listener.address().parse()?;
    println!("{address}");
    let dial = platform.connect_multistream(&address, DialOptions::default());
    let mut connection = dial.await?;
    let mut open = async || -> Result<_> {
        connection.open_substream()?;
        Ok(connection.next_substream().await?.0)
    };
    slow_reader(platform, open().await?, listener.stream(0)).await?;
    half_close(open().await?, listener.stream(1)).await?;
    reset(open().await?, listener.stream(2)).await
}

async fn slow_reader(clock: &impl Platform, mut stream: impl Stream, peer: Remote) -> Result<()> {
    peer.pause().await?;
    let mut sent = 0;
    let patience = Duration::from_millis(200);
    while let Ok(room) = clock.timeout(patience, stream.writable(1)).await {
        let data = vec![7; room?];
        stream.send(&data)?;
        sent += data.len() as u64;
        ensure!(sent < TOO_MUCH, "the sender was never held back");
    }
    let Err(refusal @ SendError::NoRoom { .. }) = stream.send(b"more") else {
        bail!("a full stream did not refuse more data");
    };
    let waiting = stream.status().unflushed;
    println!("  slow reader  held back after {sent} bytes, {waiting} of them in the send buffer");
    println!("               {refusal}");

    peer.run([Step::AwaitEnd, Step::Finish]).await?;
    peer.resume().await?;
    stream.close().await?;
    let received = peer.wait(Until::Ended).await?.received;
    ensure!(received == sent, "the peer got {received} of {sent} bytes");
    println!("               the peer read on, and got all {received}");
    Ok(())
}

async fn half_close(mut stream: impl Stream, peer: Remote) -> Result<()> {
    stream.send(b"ping")?;
    stream.close_send();
    stream.flush().await?;
    let signalled = stream.signals_half_close();
    let until = if signalled {
        Until::Ended
    } else {
        Until::Received(4)
    };
    let seen = match (peer.wait(until).await?.end, signalled) {
        (Some(End::Fin), true) => "the peer saw a FIN",
        (None, false) => "this transport cannot tell the peer",
        (end, _) => bail!("after close_send the peer saw {end:?}"),
    };

    peer.run([Step::Say(b"pong".into()), Step::Finish]).await?;
    let reply = stream.fill(4).await?.context("there was no reply")?;
    let reply = String::from_utf8_lossy(reply).into_owned();
    ensure!(reply == "pong", "the reply was {reply:?}");
    stream.close().await?;
    println!("  half-close   read {reply:?} after close_send; {seen}");
    Ok(())
}

async fn reset(mut stream: impl Stream, peer: Remote) -> Result<()> {
    peer.abort().await?;
    match stream.fill(1).await {
        Err(ReadError::Reset(reset)) if reset.kind() == ResetKind::Peer => {
            println!("  reset        {reset}");
            Ok(())
        }
        other => bail!("the peer's reset read as {other:?}"),
    }
}
