//! Dialling through a proxy (rule 28), and being one.
//!
//! The bytes are those of real SOCKS5 and HTTP CONNECT, so a faulty proxy is ordinary code on a TCP port.

mod http;
mod server;
mod socks;

use std::{
    io,
    task::{Context, Poll, ready},
};

use platform_core::{Address, ConnectError, ConnectErrorKind, Dial, Proxy, prelude::*};
use platform_proto::proxy::{self, Tunnel};

use super::socket::Socket;
use crate::handles::platform::SimPlatform;

impl proxy::Socket for Socket {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut bytes = ready!(Self::poll_read(self, cx))?.unwrap_or_default();
        let length = bytes.len().min(buffer.len());
        buffer[..length].copy_from_slice(bytes.drain(..length).as_slice());
        self.put_back(bytes);
        Poll::Ready(Ok(length))
    }

    /// The bytes hold credentials, so they are kept out of the trace.
    fn poll_write(&mut self, _: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.write(data);
        Poll::Ready(Ok(data.len()))
    }
}

impl SimPlatform {
    /// A socket that leads through `proxy` to the dial's peer.
    pub(super) async fn tunnel(&self, proxy: &Proxy, dial: &Dial) -> Result<Socket, ConnectError> {
        let deadline = self.now() + dial.limits().connect_timeout();
        let time_out = |_| ConnectError::new(ConnectErrorKind::TimedOut, "no answer came in time");

        let address = Address::tcp(proxy.host().clone(), proxy.port());
        let reaching = self.timeout_at(deadline, self.reach(&address, dial.ticket()));
        let reached = reaching.await.map_err(time_out).flatten();
        let (socket, _) = reached.map_err(|error| proxy::failed(proxy, error))?;

        let mut tunnel = Tunnel::new(socket, proxy, env!("CARGO_PKG_NAME"));
        let opening = self.timeout_at(deadline, tunnel.open(dial.address()));
        let name = format!("the connect through {proxy}");
        let opened = self.step(dial.ticket(), &name, opening).await;
        opened.map_err(|elapsed| tunnel.blame(time_out(elapsed)))??;
        Ok(tunnel.into_socket())
    }
}
