//! Watches a balance on an Electrum server, with `electrum_streaming_client` on a stream of ours.
//!
//! `cargo run --example electrum --features electrum -- ssl://127.0.0.1:50002 server.pin ADDRESS`

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result, anyhow, bail};
use backend_async_std::AsyncStdPlatform;
use bitcoin::address::NetworkUnchecked;
use clap::Parser;
use data_encoding::HEXLOWER;
use electrum_streaming_client::{AsyncClient, Event, notification::Notification, request};
use futures::{AsyncReadExt, StreamExt};
use platform_core::{Address, DialOptions, Platform, StreamIo, fetch_pin, parse_pin, prelude::*};

/// For an answer, and between two pings.
const PATIENCE: Duration = Duration::from_secs(60);

/// Prints an address's confirmed balance, now and at each new block.
#[derive(Parser)]
struct Args {
    /// Dial through this proxy: `socks5://HOST:PORT` or `http://HOST:PORT`
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Such as `ssl://127.0.0.1:50002`
    server: Address,
    /// Holds the SHA-256 of this server's certificate. It is written on first use
    pin_file: PathBuf,
    /// A Bitcoin address, of any network
    address: bitcoin::Address<NetworkUnchecked>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut builder = AsyncStdPlatform::builder();
    if let Some(url) = &args.proxy {
        builder = builder.proxy(url.parse().context("--proxy")?);
    }
    futures::executor::block_on(watch(builder.build(), args))
}

async fn watch(platform: impl Platform, args: Args) -> Result<()> {
    let stream = dial(&platform, &args.server, &args.pin_file).await?;
    let (reader, writer) = StreamIo::new(stream).split();
    let (client, mut events, worker) = AsyncClient::new(reader, writer);

    let balance = request::GetBalance::from_script(args.address.assume_checked().script_pubkey());
    let report = async |height, hash| {
        let balance = platform.timeout(PATIENCE, client.send_request(balance));
        let sats = balance.await??.confirmed.to_sat();
        println!("block {height} {hash}: {sats} sat");
        anyhow::Ok(())
    };
    let session = async {
        // ElectrumX hangs up unless this comes first.
        let hello = client.send_request(request::Custom {
            method: "server.version".into(),
            params: vec!["example".into(), "1.4".into()],
        });
        platform.timeout(PATIENCE, hello).await??;
        let tip = client.send_request(request::HeadersSubscribe);
        let tip = platform.timeout(PATIENCE, tip).await??;
        report(tip.height, tip.header.block_hash()).await?;
        loop {
            match platform.timeout(PATIENCE, events.next()).await {
                Ok(Some(Event::Notification(Notification::Header(tip)))) => {
                    report(tip.height(), tip.header().block_hash()).await?;
                }
                Ok(Some(_)) => {}
                Ok(None) => bail!("the server has hung up"),
                // Servers drop a silent client, and TCP's keep-alive finds no frozen server.
                Err(_) => {
                    let ping = client.send_request(request::Ping);
                    platform.timeout(PATIENCE, ping).await??;
                }
            }
        }
    };
    // The worker drives the stream, so its error is the one that says why a connection ended.
    let outcome: Result<((), ())> = futures::try_join!(async { Ok(worker.await?) }, session);
    outcome.map(drop).context("the session has ended")
}

/// Trusts the certificate that the server shows on first use, and from then on no other.
async fn dial<P: Platform>(platform: &P, server: &Address, file: &Path) -> Result<P::Stream> {
    let pinned = |pin| platform.connect_stream(server, DialOptions::default().with_pin(pin));
    let name = file.display();
    let Some(pin) = read_pin(file).with_context(|| format!("cannot use the pin in {name}"))? else {
        let pin = fetch_pin(platform, server, DialOptions::default()).await?;
        let stream = pinned(pin).await?;
        let hex = HEXLOWER.encode(&pin);
        File::create_new(file)
            .and_then(|mut file| writeln!(file, "{hex}"))
            .with_context(|| format!("cannot write the pin to {name}"))?;
        println!("pinned {hex}");
        return Ok(stream);
    };
    let advice = format!(
        "the server's certificate has changed: delete {name} only if its operator confirms that"
    );
    pinned(pin).await.map_err(|error| {
        if error.certificate_sha256().is_some_and(|shown| shown != pin) {
            return Error::new(error).context(advice);
        }
        error.into()
    })
}

/// Only a missing file means first use. To learn a damaged pin anew would let anyone replace it.
fn read_pin(file: &Path) -> Result<Option<[u8; 32]>> {
    match fs::read_to_string(file) {
        Ok(text) => Ok(Some(parse_pin(&text)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(anyhow!(
            "it is not UTF-8: if it is UTF-16, save it as UTF-8"
        )),
        Err(error) => Err(error.into()),
    }
}
