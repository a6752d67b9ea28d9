//! TCP, ws and wss, on one thread.

use std::{
    io,
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use anyhow::Result;
use async_io::Async;
use async_tungstenite::{accept_async_with_config, tungstenite::protocol::WebSocketConfig};
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, StreamExt};
use futures_rustls::TlsAcceptor;
use rcgen::{CertifiedKey, KeyPair};

use super::pipe::{self, Framing, Socket};

/// Gives the address.
pub(super) fn start(link: String, identity: CertifiedKey<KeyPair>) -> Result<String> {
    let chain = vec![identity.cert.der().clone()];
    let tls = rustls::ServerConfig::builder_with_provider(crate::clients::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, identity.signing_key.into())?;
    let tls = TlsAcceptor::from(Arc::new(tls));
    let listener = Async::<TcpListener>::bind(([127, 0, 0, 1], 0))?;
    let port = listener.get_ref().local_addr()?.port();
    let address = match &*link {
        "tcp" => format!("/ip4/127.0.0.1/tcp/{port}"),
        above => format!("/ip4/127.0.0.1/tcp/{port}/{above}"),
    };
    std::thread::spawn(move || {
        let connections = listener.incoming().map(|socket| serve(socket, &link, &tls));
        async_io::block_on(connections.buffer_unordered(usize::MAX).count());
    });
    Ok(address)
}

async fn serve(socket: io::Result<Async<TcpStream>>, link: &str, tls: &TlsAcceptor) -> Result<()> {
    let socket = socket?;
    socket.get_ref().set_nodelay(true)?;
    match link {
        "tcp" => pipe::serve(Io(socket), Framing::None).await,
        "ws" => upgrade(socket).await,
        _ => upgrade(tls.accept(socket).await?).await,
    }
}

async fn upgrade(mut socket: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let config = WebSocketConfig::default().read_buffer_size(0);
    accept_async_with_config(&mut socket, Some(config)).await?;
    pipe::serve(Io(socket), Framing::WebSocket).await
}

struct Io<S>(S);

impl<S: AsyncRead + AsyncWrite + Unpin> Socket for Io<S> {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        Ok(self.0.read(buffer).await?)
    }

    async fn write(&mut self, data: &[u8]) -> Result<()> {
        self.0.write_all(data).await?;
        Ok(self.0.flush().await?)
    }
}
