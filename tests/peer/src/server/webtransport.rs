//! A WebTransport listener, on the wtransport crate. Each stream of a session is a stream of the
//! peer's.

mod stream;

use std::{
    cell::RefCell,
    io,
    net::{Shutdown, UdpSocket},
    rc::Rc,
};

use futures::FutureExt;
use tokio::sync::watch;
use wtransport::{
    Connection, Endpoint, RecvStream, SendStream, ServerConfig,
    endpoint::IncomingSession,
    quinn::{ConnectionError, TransportConfig},
};

use super::{
    certificates::Certificates,
    listeners::{Acceptor, Bound},
    tcp, udp,
};
use crate::{
    Listen, Seen, Welcome,
    engine::Accept,
    webrtc::{Answer, Order},
};

const PATH: &str = "/.well-known/libp2p-webtransport?type=noise";

struct Listener {
    socket: UdpSocket,
    acceptor: Acceptor,
    refuses: bool,
    seen: watch::Sender<Answer>,
    sessions: RefCell<Vec<Connection>>,
}

pub(super) fn listen(
    listen: &Listen,
    certificates: &Certificates,
    acceptor: Acceptor,
) -> io::Result<Bound> {
    let socket = udp::bind(listen)?;
    let port = socket.local_addr()?.port();
    let (tls, certificate) = certificates
        .short_lived(listen.welcome)
        .map_err(io::Error::other)?;
    let mut transport = TransportConfig::default();
    transport
        .max_concurrent_bidi_streams(1024u32.into())
        .stream_receive_window((2u32 << 20).into());
    let config = ServerConfig::builder()
        .with_bind_socket(socket.try_clone()?)
        .with_custom_tls_and_transport(tls, transport);
    let listener = Rc::new(Listener {
        socket,
        acceptor: acceptor.clone(),
        refuses: listen.welcome == Welcome::NotWebSocket,
        seen: watch::Sender::default(),
        sessions: RefCell::default(),
    });
    if listen.welcome != Welcome::Silent {
        let (endpoint, listener) = (Endpoint::server(config.build())?, listener.clone());
        acceptor.spawn(async move {
            loop {
                let session = listener.clone().serve(endpoint.accept().await);
                listener.acceptor.spawn(session.map(drop));
            }
        });
    }
    // As go-libp2p does, it also names a certificate that it does not show.
    let hashes = udp::certhash(b"the next one") + &udp::certhash(&certificate);
    Ok(Bound {
        port,
        address: format!(
            "{}/udp/{port}/quic-v1/webtransport{hashes}",
            listen.host.multiaddr()
        ),
        orders: Some(Box::new(move |order| {
            listener.clone().obey(order).boxed_local()
        })),
    })
}

impl Listener {
    /// A failed handshake makes no session, and it is for the dialler to report.
    async fn serve(self: Rc<Self>, incoming: IncomingSession) -> Option<()> {
        let request = incoming.await.ok()?;
        if self.refuses || request.path() != PATH {
            request.not_found().await;
            return None;
        }
        let session = request.accept().await.ok()?;
        self.sessions.borrow_mut().push(session.clone());
        while let Ok(stream) = session.accept_bi().await {
            self.accept(stream);
        }
        let reason = session.quic_connection().closed().await;
        (self.sessions.borrow_mut()).retain(|other| other.stable_id() != session.stable_id());
        self.seen
            .send_modify(|seen| seen.closes += usize::from(reason != ConnectionError::TimedOut));
        Some(())
    }

    fn accept(&self, stream: (SendStream, RecvStream)) {
        let (source, sink) = stream::new(stream, self.seen.clone());
        self.acceptor.accept(source, sink, Seen::default());
    }

    async fn open(&self, count: usize) -> Result<(), Box<dyn std::error::Error>> {
        let session = self.sessions.borrow().last().cloned();
        let session = session.ok_or("nobody is connected")?;
        for _ in 0..count {
            self.accept(session.open_bi().await?.await?);
        }
        Ok(())
    }

    fn hang_up(&self) {
        for session in self.sessions.take() {
            session.close(0x100u32.into(), b"");
        }
    }

    async fn obey(self: Rc<Self>, order: Order) -> Result<Answer, String> {
        match order {
            Order::Open(count) => self.open(count).await.map_err(|error| error.to_string())?,
            Order::Vanish => vanish(&self.socket).map_err(|error| error.to_string())?,
            Order::HangUp => self.hang_up(),
            _ => {}
        }
        udp::answer(order, &self.seen).await
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.hang_up();
    }
}

/// Makes the socket deaf and mute. Each retransmission would start the dialler's idle time-out anew.
fn vanish(socket: &UdpSocket) -> io::Result<()> {
    let socket = socket2::SockRef::from(socket);
    tcp::vanish(&socket)?;
    match socket.shutdown(Shutdown::Write) {
        // Linux says so of a socket with no fixed peer, and shuts it down all the same.
        Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
        other => other,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_vanished_socket_neither_hears_nor_speaks_nor_refuses() {
        let [peer, dialler] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        dialler.connect(peer.local_addr().unwrap()).unwrap();
        vanish(&peer).unwrap();
        dialler.send(b"hello").unwrap();
        let _ = peer.send_to(b"hello", dialler.local_addr().unwrap());
        for socket in [peer, dialler] {
            let quiet = Duration::from_millis(50);
            socket.set_read_timeout(Some(quiet)).unwrap();
            let heard = socket.recv(&mut [0; 8]).map_err(|error| error.kind());
            assert_eq!(heard, Err(io::ErrorKind::WouldBlock));
        }
    }
}
