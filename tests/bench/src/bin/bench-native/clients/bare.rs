//! The runtimes' own sockets, and async-tungstenite with its default settings.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result, ensure};
use async_std::net::TcpStream;
use async_tungstenite::{
    client_async,
    tungstenite::{Bytes, Error, Message},
};
use bench::{CHUNK, Client, DATA};
use futures::{AsyncReadExt, AsyncWriteExt, Sink, SinkExt, Stream, StreamExt};
use futures_rustls::TlsConnector;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};

/// A socket, and a buffer as large as the largest read so far.
struct Socket<S>(S, Vec<u8>);

fn space(buffer: &mut Vec<u8>, wanted: usize) -> &mut [u8] {
    let length = wanted.min(CHUNK);
    buffer.resize(length.max(buffer.len()), 0);
    &mut buffer[..length]
}

/// The two runtimes have methods of the same names, in different traits.
macro_rules! socket_client {
    ($socket:ty) => {
        impl Client for Socket<$socket> {
            async fn send(&mut self, data: &[u8]) -> Result<()> {
                Ok(self.0.write_all(data).await?)
            }

            async fn receive(&mut self, mut bytes: usize) -> Result<()> {
                while bytes > 0 {
                    // One byte more, since tokio takes a short read to mean that none is left.
                    let read = self.0.read(space(&mut self.1, bytes + 1)).await?;
                    ensure!(read > 0, "the server hung up");
                    bytes -= read;
                }
                Ok(())
            }
        }
    };
}

socket_client!(TcpStream);
socket_client!(tokio::net::TcpStream);

async fn connect(port: u16) -> Result<TcpStream> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

pub(super) async fn tcp(port: u16) -> Result<impl Client> {
    Ok(Socket(connect(port).await?, Vec::new()))
}

pub(super) async fn connect_tokio(port: u16) -> Result<tokio::net::TcpStream> {
    let socket = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

pub(super) async fn tokio(port: u16) -> Result<impl Client> {
    Ok(Socket(connect_tokio(port).await?, Vec::new()))
}

/// A program that made its data for one message would give it away, with no copy.
pub(super) fn owned(data: &[u8]) -> Bytes {
    if data.as_ptr() == DATA.as_ptr() {
        Bytes::from_static(&DATA[..data.len()])
    } else {
        Bytes::copy_from_slice(data)
    }
}

/// tungstenite, on either runtime.
pub(super) struct Tungstenite<S>(pub(super) S);

impl<S> Client for Tungstenite<S>
where
    S: Stream<Item = Result<Message, Error>> + Sink<Message, Error = Error> + Unpin,
{
    async fn send(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.0.feed(Message::Binary(owned(data))).await?)
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        self.0.flush().await?;
        while bytes > 0 {
            bytes -= self.0.next().await.context("the server hung up")??.len();
        }
        Ok(())
    }
}

pub(super) async fn wss(tls: &TlsConnector, port: u16) -> Result<impl Client> {
    let name = std::net::IpAddr::from(Ipv4Addr::LOCALHOST).into();
    let socket = tls.connect(name, connect(port).await?).await?;
    let (socket, _) = client_async("wss://127.0.0.1/", socket).await?;
    Ok(Tungstenite(socket))
}

pub(super) fn connector(certificate: &str) -> Result<TlsConnector> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(certificate.as_bytes())?)?;
    let config = rustls::ClientConfig::builder_with_provider(super::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
