//! A runtime with its own names, and servers that speak raw bytes.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use async_tungstenite::tungstenite::handshake::derive_accept_key;
use backend_async_std::{AsyncStd, AsyncStdPlatform};
use platform_core::{ConnectError, DialOptions, Network, prelude::*};
use platform_sockets::{Builder, Runtime, SocketStream, Task};

/// Real sockets, with names that resolve without a look-up.
#[derive(Default)]
pub(crate) struct Rig {
    inner: AsyncStd,
    /// What every name resolves to, apart from `slow.test` and `missing.test`.
    records: Vec<IpAddr>,
    pub(crate) attempts: Mutex<Vec<(IpAddr, Instant)>>,
    pub(crate) look_ups: Mutex<Vec<String>>,
    pub(crate) udp_sockets: AtomicUsize,
}

/// Connects to this never get an answer.
pub(crate) const BLACK_HOLE: &str = "127.0.0.99";

pub(crate) fn rig(records: &[&str]) -> Builder<Rig> {
    Builder::new(Rig {
        records: records.iter().map(|ip| ip.parse().unwrap()).collect(),
        ..Rig::default()
    })
}

impl Runtime for Rig {
    type Tcp = <AsyncStd as Runtime>::Tcp;
    type Udp = <AsyncStd as Runtime>::Udp;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.look_ups.lock().unwrap().push(name.into());
        match name {
            "slow.test" => std::future::pending().await,
            "missing.test" => Err(io::Error::other("no such name")),
            _ => Ok(self.records.clone()),
        }
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Self::Tcp> {
        let ip = address.ip();
        self.attempts.lock().unwrap().push((ip, Instant::now()));
        if ip.to_string() == BLACK_HOLE {
            std::future::pending::<()>().await;
        }
        if !ip.is_loopback() {
            return Err(io::ErrorKind::NetworkUnreachable.into());
        }
        self.inner.connect_tcp(address).await
    }

    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Self::Udp> {
        self.udp_sockets.fetch_add(1, Ordering::Relaxed);
        self.inner.adopt_udp(socket)
    }

    async fn sleep_until(&self, deadline: Instant) {
        self.inner.sleep_until(deadline).await;
    }

    fn spawn(&self, name: &str, _: Task) {
        panic!("the library spawned {name}");
    }
}

/// Runs `future`, and makes a hang a failure.
pub(crate) fn run<T>(future: impl Future<Output = T>) -> T {
    let watched = AsyncStdPlatform::default().timeout(Duration::from_secs(60), future);
    futures::executor::block_on(watched).expect("the test hung")
}

pub(crate) fn dial(
    network: &impl Network<Stream = SocketStream>,
    address: &str,
) -> Result<SocketStream, ConnectError> {
    run(network.connect_stream(&address.parse()?, DialOptions::default()))
}

pub(crate) fn dial_asking(
    network: &impl Network<Stream = SocketStream>,
    address: &str,
    request: DialOptions,
) -> Result<SocketStream, ConnectError> {
    run(network.connect_stream(&address.parse()?, request))
}

pub(crate) fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// Serves one connection on a thread.
pub(crate) fn serve<T: Send + 'static>(
    server: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (u16, JoinHandle<T>) {
    let (listener, port) = listen();
    (
        port,
        thread::spawn(move || server(listener.accept().unwrap().0)),
    )
}

/// Reads an upgrade request, and gives the reply that accepts it.
pub(crate) fn read_upgrade(socket: &TcpStream) -> String {
    let lines = BufReader::new(socket).lines().map(Result::unwrap);
    let keys = lines.take_while(|line| !line.is_empty());
    let keys = keys.filter_map(|line| Some(line.strip_prefix("Sec-WebSocket-Key: ")?.to_owned()));
    let accept = derive_accept_key(keys.collect::<String>().as_bytes());
    format!(
        "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Accept: {accept}\r\n\r\n"
    )
}

/// An open WebSocket, and the server's raw socket.
pub(crate) fn websocket(builder: Builder<Rig>) -> (SocketStream, TcpStream) {
    let (port, server) = serve(|mut socket| {
        let reply = read_upgrade(&socket);
        socket.write_all(reply.as_bytes()).unwrap();
        socket
    });
    let stream = dial(&builder.build(), &format!("ws://127.0.0.1:{port}")).unwrap();
    (stream, server.join().unwrap())
}
