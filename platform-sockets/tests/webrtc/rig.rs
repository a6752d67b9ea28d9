//! A listener of the reference peer's, and the moves that these tests share.

use std::time::Duration;

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use platform_core::{Address, DialOptions, Limits, ReadBuffer, prelude::*};
use platform_peer::{Listen, Listener, Peer, pattern, webrtc::Order};
use platform_sockets::{SocketConnection, SocketStream};

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Runs `future` on this thread, and fails if it hangs.
pub(crate) fn bounded<T>(future: impl Future<Output = T>) -> T {
    // The timer goes first, or its own wake-up would rescue a test that has lost one.
    let timer = AsyncStdPlatform::default().sleep(PATIENCE);
    match block_on(futures::future::select(timer, Box::pin(future))) {
        futures::future::Either::Left(_) => panic!("a hang"),
        futures::future::Either::Right((output, _)) => output,
    }
}

pub(crate) struct Rig {
    pub(crate) listener: Listener,
    pub(crate) peer: Peer,
}

impl Rig {
    pub(crate) fn new(listen: Listen) -> Self {
        let peer = Peer::start().unwrap();
        Self {
            listener: block_on(peer.control().listen(listen)).unwrap(),
            peer,
        }
    }

    pub(crate) async fn dial(&self, limits: Limits) -> SocketConnection {
        self.dial_port(self.listener.port(), limits).await
    }

    /// The listener's address with another port, which is a relay's.
    pub(crate) fn address_at(&self, port: u16) -> Address {
        let direct: Address = self.listener.address().parse().unwrap();
        let at = |port| format!("/udp/{port}/");
        let address = self
            .listener
            .address()
            .replace(&at(direct.port()), &at(port));
        address.parse().unwrap()
    }

    pub(crate) async fn dial_port(&self, port: u16, limits: Limits) -> SocketConnection {
        let options =
            DialOptions::default().with_limits(limits.with_connect_timeout(PATIENCE).unwrap());
        AsyncStdPlatform::default()
            .connect_multistream(&self.address_at(port), options)
            .await
            .unwrap()
    }

    pub(crate) async fn order(&self, order: Order) {
        self.listener.webrtc(order).await.unwrap();
    }
}

pub(crate) async fn open(connection: &mut SocketConnection) -> SocketStream {
    connection.open_substream().unwrap();
    connection.next_substream().await.unwrap().0
}

/// Sends `size` bytes and a FIN, checks that they come back, and waits until the stream is finished.
pub(crate) async fn echo(mut stream: SocketStream, size: usize) {
    let bytes = pattern::bytes(0, size);
    let (mut unsent, mut back) = (&bytes[..], Vec::new());
    while stream.read_buffer() != ReadBuffer::Closed {
        let room = stream.writable_bytes().min(unsent.len());
        stream.send(unsent.split_off(..room).unwrap()).unwrap();
        if unsent.is_empty() {
            stream.close_send();
        }
        stream.update().await.unwrap();
        let unread = stream.read_buffer().bytes();
        back.extend_from_slice(unread);
        stream.consume(unread.len()).unwrap();
    }
    assert!(
        back == bytes,
        "{} of {size} bytes came back, or others",
        back.len()
    );
    stream.close().await.unwrap();
}
