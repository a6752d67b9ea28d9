//! Unmodified smoldot dials WebRTC by name natively, and no name holds up another.

use std::{
    future::pending,
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::{Duration, Instant},
};

use adapter_subxt::{LightClient, SmoldotPlatform};
use backend_async_std::AsyncStd;
use platform_core::{Address, Limits, prelude::*};
use platform_sockets::{Builder, Runtime, Task};
use serde_json::json;

const PATIENCE: Duration = Duration::from_secs(120);

/// Each id is that of a key whose bytes are all alike.
const NODES: [(&str, &str); 3] = [
    (
        "slow.test",
        "12D3KooW9tHTtS3inCZiYykw4u5G4frbjVFqhkmJX12gSNCVeH3e",
    ),
    (
        "missing.test",
        "12D3KooW9xCm2jWjNVrwh51SWCQBMYdMyeU3NpT85QhLVkF6PcNM",
    ),
    (
        "good.test",
        "12D3KooWA284B2yjxoAAqAFwwVj6eRQ8DogF3t8wdpMzZ8Hh8wh4",
    ),
];

/// The good name resolves only once the other two have been asked for, whatever smoldot's order.
#[derive(Default)]
struct Resolver {
    inner: AsyncStd,
    was_asked: [AtomicBool; 2],
}

impl Runtime for Resolver {
    type Tcp = <AsyncStd as Runtime>::Tcp;
    type Udp = <AsyncStd as Runtime>::Udp;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        match name {
            "slow.test" => {
                self.was_asked[0].store(true, SeqCst);
                pending().await
            }
            "missing.test" => {
                self.was_asked[1].store(true, SeqCst);
                Err(io::Error::other("no such name"))
            }
            _ => {
                while !self.was_asked.iter().all(|asked| asked.load(SeqCst)) {
                    self.sleep_until(Instant::now() + Duration::from_millis(10))
                        .await;
                }
                Ok(vec![Ipv4Addr::LOCALHOST.into()])
            }
        }
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Self::Tcp> {
        self.inner.connect_tcp(address).await
    }

    fn adopt_udp(&self, socket: UdpSocket) -> io::Result<Self::Udp> {
        self.inner.adopt_udp(socket)
    }

    async fn sleep_until(&self, deadline: Instant) {
        self.inner.sleep_until(deadline).await;
    }

    fn spawn(&self, name: &str, task: Task) {
        self.inner.spawn(name, task);
    }
}

#[test]
fn a_slow_look_up_and_a_failed_one_hold_up_no_other_dial() {
    let node = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    node.set_read_timeout(Some(PATIENCE)).unwrap();
    let port = node.local_addr().unwrap().port();
    let addresses = NODES.map(|(name, id)| {
        let host: platform_core::Host = name.parse().unwrap();
        format!("{}/p2p/{id}", Address::webrtc_direct(host, port, [1; 32]))
    });
    let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
    let code = dev_chain::State::new([1; 32], 6000).unwrap().code;
    let storage = json!({ "top": { hex(dev_chain::CODE_KEY): hex(&code) }, "childrenDefault": {} });
    let spec = json!({ "name": "Named", "id": "named", "bootNodes": addresses, "genesis": { "raw": storage } });

    // No time-out may end the slow look-up while the test waits.
    let limits = Limits::default()
        .with_connect_timeout(2 * PATIENCE)
        .unwrap();
    let platform = Builder::new(Resolver::default()).limits(limits).build();
    let smoldot = SmoldotPlatform::new(platform.clone());
    let _client = LightClient::relay_chain(smoldot, &spec.to_string()).unwrap();

    let mut datagram = [0; 2048];
    node.recv(&mut datagram)
        .expect("the good name was not dialled");
    const STUN_BINDING_REQUEST: [u8; 2] = [0, 1];
    assert!(datagram.starts_with(&STUN_BINDING_REQUEST));
    futures::executor::block_on(platform.shutdown(Duration::ZERO));
}
