//! A trial's server: one of its own, or the reference peer for WebRTC.

mod pipe;
mod quic;
mod stream;

use std::time::Duration;

use anyhow::Result;
use bench::{
    HELLO, Load, Work,
    native::{self, Trial},
};
use futures::executor::block_on;
use platform_peer::{Listen, Peer, Step, Transport, relay::Conditions};

use crate::idle::{Idle, ROUND_TRIP};

/// The round trip of the link `webrtc-far`.
const FAR: Duration = Duration::from_millis(100);

/// It advertises its address, and on the lines below that the certificate of wss.
pub(crate) fn run(trial: &Trial) -> Result<()> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let certificate = identity.cert.pem();
    let advertise = |address: &str| native::advertise(&format!("{address}\n{certificate}"));
    match &*trial.link {
        "webtransport" => advertise(&quic::start()?),
        "webrtc" | "webrtc-far" => {
            let mut listen = match Idle::of(trial) {
                Some(_) => script(ROUND_TRIP),
                None => script(crate::load(trial)?),
            };
            if trial.link == "webrtc-far" {
                listen.conditions = Some(Conditions::default().round_trip(FAR));
            }
            let peer = Peer::start()?;
            let listener = block_on(peer.control().listen(listen))?;
            advertise(listener.address())
        }
        link => advertise(&stream::start(link.into(), identity)?),
    }
}

/// The reference peer does not read a hello, so it is told beforehand what it will get.
fn script(load: Load) -> Listen {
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
