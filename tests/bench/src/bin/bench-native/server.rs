//! The server of every measurement: one of its own, and the reference peer for WebRTC.

mod pipe;
mod quic;
mod stream;

use std::{io, str::FromStr, time::Duration};

use anyhow::Result;
use bench::{HELLO, Load, Work};
use futures::executor::block_on;
use platform_core::Address;
use platform_peer::{
    Listen, Peer, Step, Transport,
    relay::{Conditions, Relay},
};
use serde::{Deserialize, Serialize};

use crate::plan::{self, Kind, Row, SMALL};

/// A row, and where to measure it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) row: Row,
    address: String,
    pub(crate) certificate: String,
}

impl Order {
    pub(crate) fn address(&self) -> Result<Address> {
        Ok(self.address.parse()?)
    }
}

impl FromStr for Order {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

pub(crate) fn run() -> Result<()> {
    let (mut streams, quic, peer) = (stream::Server::new()?, quic::start()?, Peer::start()?);
    let (mut leases, mut relays, mut orders) = (Vec::new(), Vec::new(), String::new());
    for row in plan::rows() {
        let slow = Conditions::default().round_trip(Duration::from_millis(row.delay));
        let address = match &*row.transport {
            "webtransport" if row.delay > 0 => {
                let (relay, address) = Relay::before(&quic, slow)?;
                relays.push(relay);
                address
            }
            "webtransport" => quic.clone(),
            "webrtc" => {
                let mut listen = script(row.kind);
                listen.conditions = (row.delay > 0).then_some(slow);
                let listener = block_on(peer.control().listen(listen))?;
                leases.push_mut(listener).address().into()
            }
            _ => streams.listen(&row)?,
        };
        orders += &format!("{}\t{}\t", row.name, row.host);
        let certificate = streams.certificate.clone();
        orders += &serde_json::to_string(&Order {
            row,
            address,
            certificate,
        })?;
        orders.push('\n');
    }
    streams.start();
    println!("{orders}");
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

/// The reference peer does not read a hello, so it is told beforehand what each listener will get.
fn script(kind: Kind) -> Listen {
    let load = match kind {
        Kind::Speed(load) => load,
        Kind::Substreams => return Listen::echo(Transport::WebRtc),
        _ => Load::new(Work::RoundTrips, SMALL, 1),
    };
    let (hello, bytes) = (HELLO as u64, load.bytes as u64);
    let (received, sent) = match load.work {
        Work::Upload => (bytes, 1),
        Work::Download => (1, bytes),
        Work::RoundTrips => (bytes, bytes),
    };
    Listen::new(Transport::WebRtc).script([
        Step::AwaitReceived(hello),
        Step::Send(1),
        Step::AwaitReceived(hello + received),
        Step::Send(sent),
    ])
}
