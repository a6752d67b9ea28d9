//! A server that a test speaks for.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::LazyLock,
    thread,
    time::Duration,
};

use async_tungstenite::tungstenite::handshake::derive_accept_key;
use backend_async_std::AsyncStdPlatform;
use platform_core::{
    Address, ConnectError, DialOptions, Messages,
    prelude::*,
    wire::frame::{CLOSE, Header},
};
use platform_sockets::SocketStream;

/// It outlives every socket, so that what a socket holds does not include it.
static PLATFORM: LazyLock<AsyncStdPlatform> = LazyLock::new(AsyncStdPlatform::default);

/// Runs `future`, and makes a hang a failure.
pub(crate) fn run<T>(future: impl Future<Output = T>) -> T {
    let watched = AsyncStdPlatform::default().timeout(Duration::from_secs(60), future);
    futures::executor::block_on(watched).expect("the test hung")
}

pub(crate) struct Server {
    pub(crate) socket: TcpStream,
    pub(crate) request: String,
}

/// Dials a server whose `reply` gets the text that accepts the upgrade.
pub(crate) fn exchange<T, F: Future<Output = Result<T, ConnectError>>>(
    path: &str,
    dial: impl FnOnce(AsyncStdPlatform, Address) -> F,
    reply: impl FnOnce(String, &mut TcpStream) + Send,
) -> (Result<T, ConnectError>, Server) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}{path}", listener.local_addr().unwrap());
    thread::scope(|scope| {
        let server = scope.spawn(move || {
            let mut socket = listener.accept().unwrap().0;
            socket.set_nodelay(true).unwrap();
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                let mut byte = [0];
                socket.read_exact(&mut byte).unwrap();
                request.push(byte[0].into());
            }
            let mut lines = request.lines();
            let key = lines.find_map(|line| line.strip_prefix("Sec-WebSocket-Key: "));
            let accept = derive_accept_key(key.unwrap().as_bytes());
            let good = format!(
                "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                 Sec-WebSocket-Accept: {accept}\r\n\r\n"
            );
            reply(good, &mut socket);
            Server { socket, request }
        });
        let dialled = run(dial(PLATFORM.clone(), url.parse().unwrap()));
        (dialled, server.join().unwrap())
    })
}

pub(crate) fn accept(good: String, socket: &mut TcpStream) {
    socket.write_all(good.as_bytes()).unwrap();
}

pub(crate) fn bytes(request: DialOptions) -> (SocketStream, TcpStream) {
    let dial = |platform: AsyncStdPlatform, address| platform.connect_stream(&address, request);
    let (stream, server) = exchange("/", dial, accept);
    (stream.unwrap(), server.socket)
}

pub(crate) fn messages(request: DialOptions) -> (Messages<SocketStream>, TcpStream) {
    let dial = |platform: AsyncStdPlatform, address| platform.connect_messages(&address, request);
    let (socket, server) = exchange("/", dial, accept);
    (socket.unwrap(), server.socket)
}

/// The header of a frame with a 64-bit length.
pub(crate) fn header(first: u8, length: u64) -> Vec<u8> {
    [&[first, 127][..], &length.to_be_bytes()].concat()
}

/// A client's frame, with its mask removed.
pub(crate) struct Frame {
    pub(crate) opcode: u8,
    pub(crate) is_final: bool,
    pub(crate) payload: Vec<u8>,
}

impl Frame {
    pub(crate) fn close_code(&self) -> Option<u16> {
        let code = self
            .payload
            .first_chunk()
            .filter(|_| self.opcode == CLOSE)?;
        Some(u16::from_be_bytes(*code))
    }
}

pub(crate) fn read_frame(socket: &mut TcpStream) -> Frame {
    socket
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let mut bytes = Vec::new();
    let header = loop {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        bytes.extend(byte);
        if let Some((header, _)) = Header::parse(&bytes) {
            break header;
        }
    };
    let mut payload = vec![0; header.length as usize];
    socket.read_exact(&mut payload).unwrap();
    for (byte, key) in payload.iter_mut().zip(header.mask.unwrap().iter().cycle()) {
        *byte ^= key;
    }
    Frame {
        opcode: header.opcode,
        is_final: header.is_final,
        payload,
    }
}
