//! The server of every measurement, on one thread, and the reference peer for WebRTC.

use std::{
    collections::BTreeMap,
    io,
    net::{TcpListener, TcpStream},
    str::FromStr,
    sync::{Arc, LazyLock},
};

use anyhow::{Context, Result, bail};
use async_io::Async;
use async_tungstenite::{
    WebSocketStream,
    tungstenite::{Bytes, Message, protocol::WebSocketConfig},
};
use bench::{CHUNK, DATA, HELLO, Work};
use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, StreamExt, executor::block_on,
    stream::FuturesUnordered,
};
use futures_rustls::TlsAcceptor;
use platform_core::Address;
use platform_peer::{Listen, Peer, Step, Transport};
use serde::{Deserialize, Serialize};

/// The reference peer follows a script, so its transfers have one size.
pub(crate) const WEBRTC_BYTES: usize = 16 << 20;

/// What the server prints when it is ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Addresses {
    listeners: BTreeMap<String, String>,
    pub(crate) certificate: String,
    webrtc_bytes: usize,
}

impl Addresses {
    pub(crate) fn get(&self, transport: &str, work: Work) -> Result<Address> {
        let listener = self.listeners.get(&format!("{transport} {}", work.name()));
        let listener = listener.or(self.listeners.get(transport));
        Ok(listener.context("no such listener")?.parse()?)
    }
}

impl FromStr for Addresses {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

#[derive(Clone)]
enum Protocol {
    Tcp,
    WebSocket(Option<TlsAcceptor>),
}

pub(crate) fn run() -> Result<()> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let tls = rustls::ServerConfig::builder_with_provider(crate::clients::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![identity.cert.der().clone()],
            identity.signing_key.into(),
        )?;
    let tls = Protocol::WebSocket(Some(Arc::new(tls).into()));

    let mut listeners = BTreeMap::new();
    let mut servers = Vec::new();
    // The `crowd` listeners take thousands of connections, so their buffers are small.
    for (name, suffix, protocol, buffer) in [
        ("tcp", "", Protocol::Tcp, 2 * CHUNK),
        ("ws", "/ws", Protocol::WebSocket(None), 2 * CHUNK),
        ("wss", "/wss", tls, 2 * CHUNK),
        ("tcp crowd", "", Protocol::Tcp, 8192),
        ("ws crowd", "/ws", Protocol::WebSocket(None), 8192),
    ] {
        let listener = Async::<TcpListener>::bind(([127, 0, 0, 1], 0))?;
        let port = listener.get_ref().local_addr()?.port();
        listeners.insert(name.into(), format!("/ip4/127.0.0.1/tcp/{port}{suffix}"));
        servers.push(accept(listener, protocol, buffer));
    }
    let servers = FuturesUnordered::from_iter(servers);
    std::thread::spawn(|| async_io::block_on(servers.count()));

    let peer = Peer::start()?;
    let (hello, bytes) = (HELLO as u64, WEBRTC_BYTES as u64);
    let ready = [Step::AwaitReceived(hello), Step::Say(vec![0])];
    let mut leases = Vec::new();
    for (name, steps) in [
        (
            "webrtc upload",
            [Step::AwaitReceived(hello + bytes), Step::Say(vec![0])],
        ),
        (
            "webrtc download",
            [Step::AwaitReceived(hello + 1), Step::Send(bytes)],
        ),
    ] {
        let script = Listen::new(Transport::WebRtc).script([ready.clone(), steps].concat());
        let listener = block_on(peer.control().listen(script))?;
        listeners.insert(name.into(), listener.address().into());
        leases.push(listener);
    }

    let addresses = Addresses {
        listeners,
        certificate: identity.cert.pem(),
        webrtc_bytes: WEBRTC_BYTES,
    };
    println!("{}", serde_json::to_string(&addresses)?);
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

async fn accept(listener: Async<TcpListener>, protocol: Protocol, buffer: usize) {
    let serve = async |socket: io::Result<Async<TcpStream>>| -> Result<()> {
        let socket = socket?;
        socket.get_ref().set_nodelay(true)?;
        let config = Some(WebSocketConfig::default().read_buffer_size(buffer));
        match &protocol {
            Protocol::Tcp => serve(Plain(socket, vec![0; buffer])).await,
            Protocol::WebSocket(None) => {
                let socket = async_tungstenite::accept_async_with_config(socket, config).await?;
                serve(Messages(socket, Bytes::new())).await
            }
            Protocol::WebSocket(Some(tls)) => {
                let socket = tls.accept(socket).await?;
                let socket = async_tungstenite::accept_async_with_config(socket, config).await?;
                serve(Messages(socket, Bytes::new())).await
            }
        }
    };
    // Every connection ends in an error, when its client hangs up.
    let connections = listener.incoming().map(serve).buffer_unordered(usize::MAX);
    connections.count().await;
}

trait Pipe {
    async fn read(&mut self) -> Result<&[u8]>;
    async fn write(&mut self, data: Bytes) -> Result<()>;

    async fn write_chunk(&mut self) -> Result<()> {
        self.write(Bytes::from_static(DATA)).await
    }
}

struct Plain(Async<TcpStream>, Vec<u8>);

impl Pipe for Plain {
    async fn read(&mut self) -> Result<&[u8]> {
        match self.0.read(&mut self.1).await? {
            0 => bail!("the client hung up"),
            length => Ok(&self.1[..length]),
        }
    }

    async fn write(&mut self, data: Bytes) -> Result<()> {
        Ok(self.0.write_all(&data).await?)
    }
}

struct Messages<S>(WebSocketStream<S>, Bytes);

impl<S: AsyncRead + AsyncWrite + Unpin> Pipe for Messages<S> {
    async fn read(&mut self) -> Result<&[u8]> {
        // While the last message lives, the library cannot reuse its buffer.
        self.1 = Bytes::new();
        self.1 = self.0.next().await.context("no more")??.into_data();
        Ok(&self.1)
    }

    /// Framed once, so that the server is not what limits a download.
    async fn write_chunk(&mut self) -> Result<()> {
        static FRAME: LazyLock<Vec<u8>> =
            LazyLock::new(|| [&[0x82, 127], &(CHUNK as u64).to_be_bytes()[..], DATA].concat());
        self.0.get_mut().write_all(&FRAME).await?;
        Ok(self.0.get_mut().flush().await?)
    }

    async fn write(&mut self, data: Bytes) -> Result<()> {
        Ok(self.0.send(Message::Binary(data)).await?)
    }
}

async fn serve(mut pipe: impl Pipe) -> Result<()> {
    let signal = || Bytes::from_static(&[0]);
    loop {
        let mut hello = Vec::new();
        while hello.len() < HELLO {
            hello.extend(pipe.read().await?);
        }
        let mut left = u64::from_le_bytes(hello[1..].try_into()?) as usize;
        pipe.write(signal()).await?;
        if hello[0] == b'D' {
            pipe.read().await?;
            for _ in 0..left / CHUNK {
                pipe.write_chunk().await?;
            }
            continue;
        }
        while left > 0 {
            let data = pipe.read().await?;
            left = left.checked_sub(data.len()).context("too much came")?;
            if hello[0] == b'E' {
                let echo = Bytes::copy_from_slice(data);
                pipe.write(echo).await?;
            }
        }
        if hello[0] == b'U' {
            pipe.write(signal()).await?;
        }
    }
}
