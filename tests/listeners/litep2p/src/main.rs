//! Listens on loopback, prints `listening ADDRESS`, and stops when standard input ends.
//!
//! docs/internals/interop.md describes the protocols that it serves.

mod half_close;

use std::{io, process, thread, time::Duration};

use anyhow::{Context, Result};
use futures::StreamExt;
use litep2p::{
    Litep2p,
    config::ConfigBuilder,
    protocol::{
        libp2p::ping,
        request_response::{self, RequestResponseEvent},
    },
    transport::webrtc,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    env_logger::init();
    thread::spawn(|| {
        io::stdin().lines().for_each(drop);
        process::exit(0);
    });

    // One ping at the start, so that a connection can be idle afterwards.
    let (ping, mut pings) = ping::ConfigBuilder::new()
        .with_ping_interval(Duration::from_secs(600))
        .build();
    // The kind of protocol on which a node serves blocks and proofs.
    let (repeat, mut requests) = request_response::ConfigBuilder::new("/repeat/1".into())
        .with_max_size(16 << 20)
        .with_timeout(Duration::from_secs(120))
        .build();
    let (reverse, call_back) = half_close::protocols();
    let config = ConfigBuilder::new()
        .with_webrtc(webrtc::config::Config {
            listen_addresses: vec!["/ip4/127.0.0.1/udp/0/webrtc-direct".parse()?],
            ..Default::default()
        })
        .with_libp2p_ping(ping)
        .with_request_response_protocol(repeat)
        .with_user_protocol(reverse)
        .with_user_protocol(call_back)
        // By default it hangs up after 5 s with no substream, and a ping does not count.
        .with_keep_alive_timeout(Duration::from_secs(600))
        .build();
    let mut node = Litep2p::new(config)?;
    let address = node.listen_addresses().next().context("no address")?;
    println!("listening {address}");

    loop {
        tokio::select! {
            Some(_) = node.next_event() => {}
            Some(_) = pings.next() => {}
            Some(event) = requests.next() => {
                if let RequestResponseEvent::RequestReceived { request_id, request, .. } = event {
                    requests.send_response(request_id, request.repeat(1024));
                }
            }
        }
    }
}
