//! What tungstenite's reader makes of some bytes.

use std::io::{self, Read, Write};

use async_tungstenite::tungstenite::{
    self, Error, WebSocket,
    protocol::{self, WebSocketConfig},
};
use platform_core::Message;
use platform_proto::websocket::{Close, Role};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Reading {
    pub(super) messages: Vec<Message>,
    pub(super) pings: Vec<Vec<u8>>,
    pub(super) pongs: Vec<Vec<u8>>,
    pub(super) end: End,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum End {
    /// The bytes ran out.
    #[default]
    Open,
    Closed(Close),
    Refused,
}

/// Gives its bytes and then nothing, and takes anything.
struct Socket<'a>(&'a [u8]);

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0 {
            [] => Err(io::ErrorKind::WouldBlock.into()),
            _ => self.0.read(buffer),
        }
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn read(bytes: &[u8], role: Role, limit: usize) -> Reading {
    let role = match role {
        Role::Client => protocol::Role::Client,
        Role::Server => protocol::Role::Server,
    };
    // Its limit on frames covers control frames too.
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_message_size(Some(limit))
        .max_frame_size(Some(limit.max(125)));
    let mut socket = WebSocket::from_raw_socket(Socket(bytes), role, Some(config));
    let mut reading = Reading::default();
    reading.end = loop {
        use tungstenite::Message as Theirs;
        match socket.read() {
            Ok(Theirs::Text(text)) => reading.messages.push(text.as_str().into()),
            Ok(Theirs::Binary(bytes)) => reading.messages.push(bytes[..].into()),
            Ok(Theirs::Ping(bytes)) => reading.pings.push(bytes.into()),
            Ok(Theirs::Pong(bytes)) => reading.pongs.push(bytes.into()),
            Ok(Theirs::Frame(_)) => unreachable!("it reads whole messages"),
            Ok(Theirs::Close(frame)) => {
                break End::Closed(Close {
                    code: frame.as_ref().map(|frame| frame.code.into()),
                    reason: frame.map_or(String::new(), |frame| frame.reason.to_string()),
                });
            }
            Err(Error::Io(_)) => break End::Open,
            Err(_) => break End::Refused,
        }
    };
    reading
}

/// What tungstenite puts in place of a Close whose code it does not allow.
pub(super) fn violation() -> End {
    End::Closed(Close {
        code: Some(1002),
        reason: "Protocol violation".into(),
    })
}
