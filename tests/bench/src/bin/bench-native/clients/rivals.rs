//! Other libraries' clients, on tokio, with their default settings.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use bench::{CHUNK, Client};
use fastwebsockets::{Frame, Role, WebSocket};
use futures::{SinkExt, StreamExt};
use platform_core::Address;
use tokio::{io::BufWriter, net::TcpStream};
use tokio_websockets::{ClientBuilder, Message, WebSocketStream};
use wtransport::{ClientConfig, Connection, Endpoint, RecvStream, SendStream};

use super::bare::{Tungstenite, connect_tokio, owned};

const URL: &str = "ws://127.0.0.1/";

pub(super) async fn tokio_tungstenite(port: u16) -> Result<impl Client> {
    let (socket, _) = tokio_tungstenite::client_async(URL, connect_tokio(port).await?).await?;
    Ok(Tungstenite(socket))
}

struct TokioWebSockets(WebSocketStream<TcpStream>);

pub(super) async fn tokio_websockets(port: u16) -> Result<impl Client> {
    let builder = ClientBuilder::new().uri(URL)?;
    let (socket, _) = builder.connect_on(connect_tokio(port).await?).await?;
    Ok(TokioWebSockets(socket))
}

impl Client for TokioWebSockets {
    async fn send(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.0.feed(Message::binary(owned(data))).await?)
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        self.0.flush().await?;
        while bytes > 0 {
            let message = self.0.next().await.context("the server hung up")??;
            bytes -= message.as_payload().len();
        }
        Ok(())
    }
}

/// It writes each frame at once, so a buffer gathers the small ones.
struct FastWebSockets(WebSocket<BufWriter<TcpStream>>);

pub(super) async fn fastwebsockets(port: u16) -> Result<impl Client> {
    // Its own upgrade needs hyper.
    let mut socket = connect_tokio(port).await?;
    tokio_tungstenite::client_async(URL, &mut socket).await?;
    let socket = BufWriter::with_capacity(CHUNK, socket);
    let socket = WebSocket::after_handshake(socket, Role::Client);
    Ok(FastWebSockets(socket))
}

impl Client for FastWebSockets {
    async fn send(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.0.write_frame(Frame::binary(data.into())).await?)
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        self.0.flush().await?;
        while bytes > 0 {
            bytes -= self.0.read_frame().await?.payload.len();
        }
        Ok(())
    }
}

struct WTransport {
    _connection: Connection,
    send: SendStream,
    receive: RecvStream,
}

pub(super) async fn wtransport(address: &Address) -> Result<impl Client> {
    let hash = *address.certhashes().first().context("no certhash")?;
    let config = ClientConfig::builder()
        .with_bind_address(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))
        .with_server_certificate_hashes([hash.into()]);
    let url = format!("https://127.0.0.1:{}/", address.port());
    let connection = Endpoint::client(config.build())?.connect(url).await?;
    let (send, receive) = connection.open_bi().await?.await?;
    Ok(WTransport {
        _connection: connection,
        send,
        receive,
    })
}

impl Client for WTransport {
    async fn send(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.send.write_all(data).await?)
    }

    /// Chunks are its way to read with no copy.
    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            let chunk = self.receive.quic_stream_mut().read_chunk(bytes, true);
            bytes -= chunk.await?.context("the server hung up")?.bytes.len();
        }
        Ok(())
    }
}
