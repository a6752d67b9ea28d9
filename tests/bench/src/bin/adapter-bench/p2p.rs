//! One Yamux substream over Noise and TCP, beside libp2p-tcp.

use std::future::poll_fn;

use anyhow::{Context, Result};
use backend_tokio::TokioPlatform;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use libp2p::{
    Multiaddr, PeerId, Transport,
    core::{
        Endpoint,
        muxing::{StreamMuxerBox, StreamMuxerExt, SubstreamBox},
        transport::{Boxed, DialOpts, ListenerId, PortUse},
        upgrade::Version,
    },
    identity::Keypair,
    noise, tcp, yamux,
};
use tokio::runtime::Handle;

use crate::compare;

const LARGE: usize = 32 << 20;

type Secured = Boxed<(PeerId, StreamMuxerBox)>;

pub(crate) async fn run(platform: &TokioPlatform, runtime: &Handle) -> Result<()> {
    let listening = runtime.spawn(async {
        let mut server = own_transport()?;
        server.listen_on(ListenerId::next(), "/ip4/127.0.0.1/tcp/0".parse()?)?;
        let address = server.select_next_some().await.into_new_address();
        tokio::spawn(serve(server));
        address.context("no address")
    });
    let address = listening.await??;
    let ours = adapter_libp2p::Transport::new(platform.clone(), &Keypair::generate_ed25519())?;
    let mut streams = [
        open(ours.boxed(), address.clone()).await?,
        open(own_transport()?, address).await?,
    ];
    let data = vec![7; LARGE];
    for (name, amount, count, up, down) in [
        ("libp2p, TCP round trips", (2000, ""), 2000, 64, 64),
        ("libp2p, TCP download", (32, " MiB"), 1, 0, LARGE),
        ("libp2p, TCP upload", (32, " MiB"), 1, LARGE, 1),
    ] {
        let work = async |stream: &mut SubstreamBox| {
            for _ in 0..count {
                let lengths = [up.to_le_bytes(), down.to_le_bytes()];
                stream.write_all(lengths.as_flattened()).await?;
                stream.write_all(&data[..up]).await?;
                stream.flush().await?;
                skip(stream, down).await?;
            }
            Ok(())
        };
        compare(name, amount, &mut streams, work).await?;
    }
    Ok(())
}

fn own_transport() -> Result<Secured> {
    Ok(tcp::tokio::Transport::default()
        .upgrade(Version::V1Lazy)
        .authenticate(noise::Config::new(&Keypair::generate_ed25519())?)
        .multiplex(yamux::Config::default())
        .boxed())
}

async fn open(mut transport: Secured, address: Multiaddr) -> Result<SubstreamBox> {
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };
    let (_, mut muxer) = transport.dial(address, options)?.await?;
    let stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await?;
    tokio::spawn(poll_fn(move |cx| muxer.poll_unpin(cx)));
    Ok(stream)
}

async fn serve(mut server: Secured) {
    while let Some((upgrade, _)) = server.select_next_some().await.into_incoming() {
        tokio::spawn(async { answer(upgrade.await?.1).await });
    }
}

/// Each request says how many bytes follow, and how many it wants back.
async fn answer(mut muxer: StreamMuxerBox) -> Result<()> {
    let mut stream = poll_fn(|cx| muxer.poll_inbound_unpin(cx)).await?;
    tokio::spawn(poll_fn(move |cx| muxer.poll_unpin(cx)));
    let (data, mut lengths) = (vec![7; LARGE], [0usize.to_le_bytes(); 2]);
    loop {
        stream.read_exact(lengths.as_flattened_mut()).await?;
        let [up, down] = lengths.map(usize::from_le_bytes);
        skip(&mut stream, up).await?;
        stream.write_all(&data[..down]).await?;
        stream.flush().await?;
    }
}

async fn skip(stream: &mut SubstreamBox, mut length: usize) -> Result<()> {
    let mut buffer = vec![0; length.min(64 << 10)];
    while length > 0 {
        let piece = length.min(buffer.len());
        stream.read_exact(&mut buffer[..piece]).await?;
        length -= piece;
    }
    Ok(())
}
