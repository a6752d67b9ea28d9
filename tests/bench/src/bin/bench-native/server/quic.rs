//! WebTransport, on the `wtransport` crate and a thread of its own.

use anyhow::Result;
use data_encoding::BASE64URL_NOPAD;
use wtransport::{
    Endpoint, Identity, RecvStream, SendStream, ServerConfig, config::QuicTransportConfig,
    endpoint::IncomingSession,
};

use super::pipe::{self, Framing, Socket};

/// So large that only the client's windows limit a transfer.
const WINDOW: u32 = 16 << 20;
const SOCKET_BUFFER: usize = 4 << 20;

/// Gives the address.
pub(super) fn start() -> Result<String> {
    let identity = Identity::self_signed(["127.0.0.1"])?;
    let hash = identity.certificate_chain().as_slice()[0].hash();
    let multihash = BASE64URL_NOPAD.encode(&[&[0x12, 32][..], hash.as_ref()].concat());

    let socket = std::net::UdpSocket::bind(("127.0.0.1", 0))?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, SOCKET_BUFFER)?;
    let port = socket.local_addr()?.port();
    let mut transport = QuicTransportConfig::default();
    transport.stream_receive_window(WINDOW.into());
    let config = ServerConfig::builder().with_bind_socket(socket);
    let config = config.with_custom_transport(identity, transport).build();

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    let endpoint = runtime.block_on(async { Endpoint::server(config) })?;
    std::thread::spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::spawn(serve(endpoint.accept().await));
            }
        })
    });
    Ok(format!(
        "/ip4/127.0.0.1/udp/{port}/quic-v1/webtransport/certhash/u{multihash}"
    ))
}

async fn serve(session: IncomingSession) -> Result<()> {
    let connection = session.await?.accept().await?;
    pipe::serve(connection.accept_bi().await?, Framing::None).await
}

impl Socket for (SendStream, RecvStream) {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        Ok(self.1.read(buffer).await?.unwrap_or(0))
    }

    async fn write(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.0.write_all(data).await?)
    }
}
