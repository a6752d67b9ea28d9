//! `/dnsaddr` through libp2p's own resolver, with a name server on loopback.

use std::{net::UdpSocket, thread};

use anyhow::{Context, Result};
use hickory_resolver::{
    config::{NameServerConfig, ResolverConfig},
    proto::{
        op::Message,
        rr::{RData, Record, rdata::TXT},
    },
};
use libp2p::{dns, identity::Keypair};
use platform_core::Platform;

/// Publishes `address` under a name, and dials that name.
pub(crate) async fn run(platform: impl Platform, address: &str) -> Result<()> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    let mut server = NameServerConfig::udp(socket.local_addr()?.ip());
    server.connections[0].port = socket.local_addr()?.port();
    let record = format!("dnsaddr={address}");
    thread::spawn(move || serve(&socket, &record));

    let key = Keypair::generate_ed25519();
    let transport = adapter_libp2p::Transport::new(platform.clone(), &key)?;
    let servers = ResolverConfig::from_name_servers(vec![server]);
    let resolver = |inner| {
        Ok(dns::tokio::Transport::custom(
            inner,
            servers,
            Default::default(),
        ))
    };
    let transport = transport.with_dnsaddr(resolver)?;
    let name = "/dnsaddr/boot.example".parse()?;
    let agent = adapter_checks::swarm::meet(platform, &key, transport, name).await?;
    println!("{address} {}\npassed", agent.context("it was not dialled")?);
    Ok(())
}

fn serve(socket: &UdpSocket, record: &str) -> Result<()> {
    let mut packet = [0; 1500];
    loop {
        let (length, client) = socket.recv_from(&mut packet)?;
        let mut message = Message::from_vec(&packet[..length])?.into_response();
        let name = message.queries.first().context("no query")?.name().clone();
        if name.to_ascii().to_lowercase() == "_dnsaddr.boot.example." {
            let text = RData::TXT(TXT::try_new([record.as_bytes()].into_iter())?);
            message.add_answer(Record::from_rdata(name, 60, text));
        }
        socket.send_to(&message.to_vec()?, client)?;
    }
}
