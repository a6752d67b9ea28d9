//! TCP, ws and wss, on one thread.

use std::{
    io,
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use anyhow::Result;
use async_io::Async;
use async_tungstenite::{accept_async_with_config, tungstenite::protocol::WebSocketConfig};
use bench::CHUNK;
use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, StreamExt, stream::FuturesUnordered,
};
use futures_rustls::TlsAcceptor;

use super::pipe::{self, Framing, Socket};
use crate::plan::{Kind, Row};

pub(super) struct Server {
    /// In PEM.
    pub(super) certificate: String,
    tls: TlsAcceptor,
    listeners: Vec<(Async<TcpListener>, Row)>,
}

impl Server {
    pub(super) fn new() -> Result<Self> {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let chain = vec![identity.cert.der().clone()];
        let tls = rustls::ServerConfig::builder_with_provider(crate::clients::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, identity.signing_key.into())?;
        Ok(Self {
            certificate: identity.cert.pem(),
            tls: Arc::new(tls).into(),
            listeners: Vec::new(),
        })
    }

    /// Gives the address.
    pub(super) fn listen(&mut self, row: &Row) -> Result<String> {
        let listener = Async::<TcpListener>::bind(([127, 0, 0, 1], 0))?;
        let port = listener.get_ref().local_addr()?.port();
        self.listeners.push((listener, row.clone()));
        Ok(match &*row.transport {
            "tcp" => format!("/ip4/127.0.0.1/tcp/{port}"),
            above => format!("/ip4/127.0.0.1/tcp/{port}/{above}"),
        })
    }

    pub(super) fn start(self) {
        std::thread::spawn(move || {
            let accept = async |(listener, row): &(Async<TcpListener>, Row)| {
                let connections = listener.incoming().map(|socket| self.serve(socket, row));
                connections.buffer_unordered(usize::MAX).count().await
            };
            let all = FuturesUnordered::from_iter(self.listeners.iter().map(accept));
            async_io::block_on(all.count());
        });
    }

    async fn serve(&self, socket: io::Result<Async<TcpStream>>, row: &Row) -> Result<()> {
        let socket = socket?;
        socket.get_ref().set_nodelay(true)?;
        let buffer = match row.kind {
            Kind::Crowd { burst: 0, .. } => 1024,
            _ => 4 * CHUNK,
        };
        match &*row.transport {
            "tcp" => pipe::serve(Io(socket), Framing::None, buffer).await,
            "ws" => upgrade(socket, buffer).await,
            _ => upgrade(self.tls.accept(socket).await?, buffer).await,
        }
    }
}

async fn upgrade(mut socket: impl AsyncRead + AsyncWrite + Unpin, buffer: usize) -> Result<()> {
    let config = WebSocketConfig::default().read_buffer_size(0);
    accept_async_with_config(&mut socket, Some(config)).await?;
    pipe::serve(Io(socket), Framing::WebSocket, buffer).await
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
