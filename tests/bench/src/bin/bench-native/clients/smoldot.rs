//! Any of smoldot's platforms, used as its connection task uses one.

use std::{net::Ipv4Addr, pin::Pin};

use anyhow::{Result, anyhow, ensure};
use bench::Client;
use platform_core::Transport;
use smoldot_light::platform::{Address, PlatformRef, read_write::ReadWrite};

struct Smoldot<P: PlatformRef> {
    platform: P,
    stream: Pin<Box<P::Stream>>,
}

pub(super) async fn dial<P: PlatformRef>(
    platform: &P,
    address: &platform_core::Address,
) -> Result<impl Client> {
    let (ip, port) = (Ipv4Addr::LOCALHOST.into(), address.port());
    let address = match address.transport() {
        Transport::Tcp => Address::TcpIp { ip, port },
        _ => Address::WebSocketIp { ip, port },
    };
    Ok(Smoldot {
        platform: platform.clone(),
        stream: Box::pin(platform.connect_stream(address).await),
    })
}

impl<P: PlatformRef> Smoldot<P> {
    /// Alternates accesses and waits, until `step` says that it is done.
    async fn drive(
        &mut self,
        mut step: impl FnMut(&mut ReadWrite<P::Instant>) -> Result<bool>,
    ) -> Result<()> {
        loop {
            let access = self.platform.read_write_access(self.stream.as_mut());
            if step(&mut *access.map_err(|error| anyhow!("{error}"))?)? {
                return Ok(());
            }
            let wait = self.platform.wait_read_write_again(self.stream.as_mut());
            wait.await;
        }
    }
}

impl<P: PlatformRef> Client for Smoldot<P> {
    async fn send(&mut self, mut data: &[u8]) -> Result<()> {
        self.drive(|access| {
            let room = access.write_bytes_queueable.unwrap_or(0);
            let (now, later) = data.split_at(room.min(data.len()));
            access.write_out(now.to_vec());
            data = later;
            Ok(data.is_empty())
        })
        .await
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        self.drive(|access| {
            bytes -= access.incoming_buffer_available();
            access.discard_all_incoming();
            ensure!(
                access.expected_incoming_bytes.is_some(),
                "the server hung up"
            );
            access.expected_incoming_bytes = Some(bytes.min(bench::CHUNK));
            Ok(bytes == 0)
        })
        .await
    }
}
