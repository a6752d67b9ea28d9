//! The server's side of WebSocket, frame by frame.
//!
//! A library's connection would answer a Close by itself and refuse to write a faulty frame. Cases
//! need to decide the first and to order the second.

use std::{
    io::{self, Cursor},
    rc::Rc,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf},
    sync::Mutex,
};
use tungstenite::{
    handshake::derive_accept_key,
    protocol::frame::{
        FrameHeader,
        coding::{Control, Data, OpCode},
    },
};

use super::{Accept, Input, Output, READ_SIZE, Sink, Source, end_of};
use crate::{End, Seen, Welcome};

const REQUEST_LIMIT: usize = 64 * 1024;
const FRAME_LIMIT: u64 = 64 << 20;

/// A socket, with or without TLS.
pub trait Io: AsyncRead + AsyncWrite + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + 'static> Io for T {}

/// Answers the upgrade request on `io` as `welcome` says, and hands the stream to `acceptor`.
pub async fn greet(mut io: impl Io, welcome: Welcome, acceptor: impl Accept) -> io::Result<()> {
    let request = Upgrade::read(&mut io).await?;
    if welcome == Welcome::NotWebSocket {
        return refuse(io).await;
    }
    let seen = Seen {
        target: Some(request.target.clone()),
        host: request.header("host").map(String::from),
        headers: request.headers.clone(),
        ..Seen::default()
    };
    let (reader, writer) = request.accept(io).await?;
    acceptor.accept(reader, writer, seen);
    Ok(())
}

pub(crate) async fn refuse(mut io: impl Io) -> io::Result<()> {
    io.write_all(b"HTTP/1.1 404 Not Found\r\nRetry-After: 120\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        .await?;
    io.shutdown().await?;
    // Closing first would reset the socket, and could take the reply with it.
    tokio::io::copy(&mut io, &mut tokio::io::sink()).await?;
    Ok(())
}

/// The client's opening request.
pub(crate) struct Upgrade {
    pub(crate) target: String,
    headers: Vec<(String, String)>,
    /// What came behind it.
    rest: Vec<u8>,
}

impl Upgrade {
    pub(crate) async fn read(io: &mut impl Io) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(4096);
        while bytes.len() < REQUEST_LIMIT && io.read_buf(&mut bytes).await? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; 64];
            let mut request = httparse::Request::new(&mut headers);
            let parsed = request.parse(&bytes).map_err(io::Error::other)?;
            if let httparse::Status::Complete(length) = parsed {
                let own = |header: &httparse::Header<'_>| {
                    (
                        header.name.into(),
                        String::from_utf8_lossy(header.value).into(),
                    )
                };
                return Ok(Self {
                    target: request.path.unwrap_or_default().into(),
                    headers: request.headers.iter().map(own).collect(),
                    rest: bytes[length..].to_vec(),
                });
            }
        }
        Err(io::Error::other("no complete request"))
    }

    fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|h| h.0.eq_ignore_ascii_case(name));
        Some(&found?.1)
    }

    pub(crate) async fn accept<T: Io>(self, mut io: T) -> io::Result<(Reader<T>, Writer<T>)> {
        let Some(key) = self.header("sec-websocket-key") else {
            refuse(io).await?;
            return Err(io::Error::other("not a WebSocket request"));
        };
        let offered = self.header("sec-websocket-protocol");
        let last = offered.and_then(|list| list.rsplit(',').next());
        let chosen = last.map(|name| format!("Sec-WebSocket-Protocol: {}\r\n", name.trim()));
        let response = format!(
            "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Accept: {}\r\n{}\r\n",
            derive_accept_key(key.as_bytes()),
            chosen.unwrap_or_default()
        );
        io.write_all(response.as_bytes()).await?;
        io.flush().await?;
        let (read, write) = tokio::io::split(io);
        let outlet = Rc::new(Mutex::new(Outlet {
            io: write,
            close_sent: false,
            close_received: false,
        }));
        let reader = Reader {
            io: read,
            buffer: self.rest,
            outlet: outlet.clone(),
            phase: Phase::Open,
            message: (false, 0),
            note: None,
            held: None,
        };
        Ok((reader, Writer(outlet)))
    }
}

/// The writing half, which the reader also needs for its answers.
struct Outlet<T> {
    io: WriteHalf<T>,
    close_sent: bool,
    close_received: bool,
}

impl<T: Io> Outlet<T> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.io.write_all(bytes).await?;
        self.io.flush().await
    }

    async fn frame(&mut self, opcode: OpCode, payload: &[u8]) -> io::Result<()> {
        if self.close_sent {
            return Err(io::Error::other("the Close has been sent"));
        }
        let header = FrameHeader {
            opcode,
            ..FrameHeader::default()
        };
        let mut frame = Vec::with_capacity(payload.len() + 10);
        header
            .format(payload.len() as u64, &mut frame)
            .map_err(io::Error::other)?;
        frame.extend_from_slice(payload);
        self.write(&frame).await
    }

    async fn close(&mut self, code: Option<u16>) -> io::Result<()> {
        if !self.close_sent {
            let payload: Vec<u8> = code.into_iter().flat_map(u16::to_be_bytes).collect();
            self.frame(OpCode::Control(Control::Close), &payload)
                .await?;
            self.close_sent = true;
        }
        self.hang_up_if_closed().await
    }

    /// The server ends the socket first (RFC 6455, 7.1.1), and browsers wait for that.
    async fn hang_up_if_closed(&mut self) -> io::Result<()> {
        if self.close_sent && self.close_received {
            self.io.shutdown().await?;
        }
        Ok(())
    }
}

pub(crate) struct Writer<T>(Rc<Mutex<Outlet<T>>>);

impl<T: Io> Writer<T> {
    pub(crate) async fn text(&mut self, text: &str) -> io::Result<()> {
        let mut outlet = self.0.lock().await;
        let opcode = OpCode::Data(Data::Text);
        outlet.frame(opcode, text.as_bytes()).await
    }
}

impl<T: Io> Sink for Writer<T> {
    async fn put(&mut self, output: Output<'_>) -> io::Result<()> {
        let mut outlet = self.0.lock().await;
        match output {
            Output::Data(data) => outlet.frame(OpCode::Data(Data::Binary), data).await,
            Output::Raw(data) => outlet.write(data).await,
            Output::Finish => outlet.close(Some(1000)).await,
            Output::Close(code) => outlet.close(code).await,
            Output::Cut => outlet.io.shutdown().await,
            Output::StopSending => Err(output.unsupported()),
        }
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Open,
    /// The client's Close has been reported, and is still to be acted on.
    Closing(Option<u16>),
    Over,
}

pub(crate) struct Reader<T> {
    io: ReadHalf<T>,
    buffer: Vec<u8>,
    outlet: Rc<Mutex<Outlet<T>>>,
    phase: Phase,
    /// Whether the message that is arriving is text, and its length so far.
    message: (bool, u64),
    /// What is to be recorded before the latest input, which is `held` meanwhile.
    note: Option<Input>,
    held: Option<Input>,
}

impl<T: Io> Reader<T> {
    async fn frame(&mut self) -> io::Result<(FrameHeader, Vec<u8>)> {
        loop {
            let mut cursor = Cursor::new(&self.buffer);
            let parsed = FrameHeader::parse(&mut cursor).map_err(io::Error::other)?;
            if let Some((header, length)) = parsed {
                let mask = header.mask.ok_or(io::Error::other("an unmasked frame"))?;
                if length > FRAME_LIMIT {
                    return Err(io::Error::other(format!("a frame of {length} bytes")));
                }
                let start = cursor.position() as usize;
                let end = start + length as usize;
                if let Some(payload) = self.buffer.get(start..end) {
                    let payload = unmasked(payload, mask);
                    self.buffer.drain(..end);
                    return Ok((header, payload));
                }
            }
            self.buffer.reserve(READ_SIZE);
            if self.io.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// The next input, and whether it ends its message.
    pub(crate) async fn input(&mut self) -> io::Result<(Input, bool)> {
        loop {
            let (header, payload) = self.frame().await?;
            let input = match header.opcode {
                OpCode::Data(kind @ (Data::Binary | Data::Text | Data::Continue)) => {
                    if kind != Data::Continue {
                        self.message = (kind == Data::Text, 0);
                    }
                    self.message.1 += payload.len() as u64;
                    let (is_text, length) = self.message;
                    self.note = header.is_final.then_some(Input::Message(is_text, length));
                    Input::Data(payload)
                }
                OpCode::Control(Control::Pong) => Input::Pong(payload),
                OpCode::Control(Control::Ping) => {
                    let mut outlet = self.outlet.lock().await;
                    // If the socket has failed, the next read says how.
                    let _ = outlet.frame(OpCode::Control(Control::Pong), &payload).await;
                    continue;
                }
                OpCode::Control(Control::Close) => {
                    let code = payload.first_chunk().copied().map(u16::from_be_bytes);
                    let reason = String::from_utf8_lossy(payload.get(2..).unwrap_or_default());
                    self.note = Some(Input::Reason(reason.into()));
                    Input::End(End::Close(code))
                }
                reserved => return Err(io::Error::other(format!("the opcode {reserved}"))),
            };
            return Ok((input, header.is_final));
        }
    }

    /// Acts on the client's Close, then waits for its socket to end.
    pub(crate) async fn wind_down(&mut self, answer: Option<u16>) -> io::Result<()> {
        let mut outlet = self.outlet.lock().await;
        outlet.close_received = true;
        match answer {
            Some(code) => outlet.close(Some(code)).await?,
            None => outlet.hang_up_if_closed().await?,
        }
        drop(outlet);
        tokio::io::copy(&mut self.io, &mut tokio::io::sink()).await?;
        Ok(())
    }
}

impl<T: Io> Source for Reader<T> {
    async fn next(&mut self) -> Option<Input> {
        if let Some(input) = self.held.take() {
            return Some(input);
        }
        match self.phase {
            Phase::Open => {
                let input = match self.input().await {
                    Ok((input, _)) => input,
                    Err(error) => Input::End(end_of(&error)),
                };
                match input {
                    Input::End(End::Close(code)) => self.phase = Phase::Closing(code),
                    Input::End(_) => self.phase = Phase::Over,
                    _ => {}
                }
                self.held = Some(input);
                self.note.take().or_else(|| self.held.take())
            }
            Phase::Closing(code) => {
                self.phase = Phase::Over;
                // Only an abort is answered unasked: when to answer a clean Close is a step.
                let abort = code.filter(|_| !End::Close(code).is_clean());
                let failed = self.wind_down(abort).await.err();
                failed.map(|error| Input::End(end_of(&error)))
            }
            Phase::Over => None,
        }
    }
}

/// Sixteen bytes at a time, which matters in a debug build.
fn unmasked(payload: &[u8], mask: [u8; 4]) -> Vec<u8> {
    let wide = u128::from_ne_bytes(std::array::from_fn(|i| mask[i % 4]));
    let mut payload = payload.to_vec();
    let (words, tail) = payload.as_chunks_mut::<16>();
    for word in words {
        *word = (u128::from_ne_bytes(*word) ^ wide).to_ne_bytes();
    }
    for (byte, mask) in tail.iter_mut().zip(mask.iter().cycle()) {
        *byte ^= mask;
    }
    payload
}
