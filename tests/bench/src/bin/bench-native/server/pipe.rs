//! The server's half of each work. It skips payloads unread and sends bytes that were framed
//! beforehand, so that it is not what limits a client.

use std::ops::Range;

use anyhow::{Result, ensure};
use async_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};
use bench::{CHUNK, DATA, HELLO};

// The first two bytes of a frame: RFC 6455, section 5.2.
const CONTROL: u8 = 0x08;
const MASKED: u8 = 0x80;
const LENGTH_IN_2_BYTES: u8 = 126;
const LENGTH_IN_8_BYTES: u8 = 127;

pub(super) trait Socket {
    /// Zero bytes mean the end.
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize>;
    async fn write(&mut self, data: &[u8]) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    None,
    WebSocket,
}

struct Pipe<S> {
    socket: S,
    framing: Framing,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// What is left of a frame's payload, and its mask from there on.
    left: usize,
    mask: [u8; 4],
}

/// Serves until the client hangs up, which is an error.
pub(super) async fn serve(socket: impl Socket, framing: Framing) -> Result<()> {
    let mut pipe = Pipe {
        socket,
        framing,
        buffer: vec![0; 4 * CHUNK],
        unread: 0..0,
        left: if framing == Framing::None {
            usize::MAX
        } else {
            0
        },
        mask: [0; 4],
    };
    let signal = framed(framing, 1)?;
    loop {
        let mut hello = [0; HELLO];
        for byte in &mut hello {
            pipe.skip(1).await?;
            *byte = pipe.buffer[pipe.unread.start - 1] ^ pipe.mask[3];
        }
        let (sizes, _) = hello[1..].as_chunks();
        let [bytes, piece] = [0, 1].map(|at| u32::from_le_bytes(sizes[at]) as usize);
        let batch = match hello[0] {
            b'D' => (CHUNK / piece).max(1),
            letter => usize::from(letter == b'E'),
        };
        let reply = framed(framing, piece)?.repeat(batch);
        pipe.socket.write(&signal).await?;
        if hello[0] == b'U' {
            pipe.skip(bytes).await?;
            pipe.socket.write(&signal).await?;
            continue;
        }
        pipe.skip(usize::from(hello[0] == b'D')).await?;
        for _ in 0..bytes / piece / batch {
            pipe.skip(if hello[0] == b'E' { piece } else { 0 }).await?;
            pipe.socket.write(&reply).await?;
        }
    }
}

fn framed(framing: Framing, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if framing == Framing::WebSocket {
        let header = FrameHeader {
            opcode: OpCode::Data(Data::Binary),
            ..FrameHeader::default()
        };
        header.format(length as u64, &mut bytes)?;
    }
    bytes.extend(&DATA[..length]);
    Ok(bytes)
}

impl<S: Socket> Pipe<S> {
    async fn skip(&mut self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            let taken = bytes.min(self.left).min(self.unread.len());
            if taken > 0 {
                (bytes, self.left) = (bytes - taken, self.left - taken);
                self.unread.start += taken;
                self.mask = (u32::from_le_bytes(self.mask).rotate_right(taken as u32 % 4 * 8))
                    .to_le_bytes();
            } else if self.framing == Framing::None || self.left > 0 || !self.begin_frame()? {
                self.buffer.copy_within(self.unread.clone(), 0);
                let held = self.unread.len();
                let read = self.socket.read(&mut self.buffer[held..]).await?;
                ensure!(read > 0, "the client hung up");
                self.unread = 0..held + read;
            }
        }
        Ok(())
    }

    /// Whether a whole header was there. tungstenite's parser would limit an upload of small messages.
    fn begin_frame(&mut self) -> Result<bool> {
        let [first, second, ref rest @ ..] = self.buffer[self.unread.clone()] else {
            return Ok(false);
        };
        ensure!(
            first & CONTROL == 0 && second & MASKED != 0,
            "not masked data"
        );
        let (short, width) = match second & !MASKED {
            LENGTH_IN_2_BYTES => (0, 2),
            LENGTH_IN_8_BYTES => (0, 8),
            length => (usize::from(length), 0),
        };
        let Some(&mask) = rest.get(width..).and_then(<[u8]>::first_chunk) else {
            return Ok(false);
        };
        let digits = rest[..width].iter().map(|&byte| usize::from(byte));
        self.left = digits.fold(short, |length, digit| length << 8 | digit);
        self.mask = mask;
        self.unread.start += 2 + width + mask.len();
        Ok(true)
    }
}
