//! One line of a trace. It is put into words only if it is shown.

use std::sync::Arc;

use platform_core::wire::frame::{self, Header};

use super::{
    host::{Host, HostId},
    time::Nanos,
};

/// So many bytes of a write are kept.
const EXCERPT: usize = 64;

/// A task's name, by its place in the recorder's list.
pub(crate) type NameId = u32;

#[derive(Clone)]
pub(crate) enum Event {
    Text(Arc<str>),
    Write {
        connection: u64,
        host: HostId,
        task: Option<NameId>,
        data: Excerpt,
    },
    Arrival {
        connection: u64,
        from: HostId,
        to: HostId,
        /// Its first two letters tell it from the others.
        what: &'static str,
        /// The size of the data, or the port that is dialled.
        number: Option<usize>,
    },
}

/// The start of what a client wrote. No handshake has one, since those carry passwords and tokens.
#[derive(Clone)]
pub(crate) struct Excerpt {
    start: [u8; EXCERPT],
    pub(crate) length: usize,
    is_websocket: bool,
}

impl Excerpt {
    #[inline(always)]
    pub(crate) fn new(bytes: &[u8], is_websocket: bool) -> Self {
        let (mut start, kept) = ([0; EXCERPT], bytes.len().min(EXCERPT));
        start[..kept].copy_from_slice(&bytes[..kept]);
        Self {
            start,
            length: bytes.len(),
            is_websocket,
        }
    }

    fn describe(&self) -> String {
        let kept = &self.start[..self.length.min(EXCERPT)];
        (self.describe_frame(kept)).unwrap_or_else(|| quote(kept, self.length as u64))
    }

    /// The first frame, with its mask taken off. The rest of a long frame does not parse as one.
    fn describe_frame(&self, kept: &[u8]) -> Option<String> {
        let (header, size) = Header::parse(kept).filter(|_| self.is_websocket)?;
        let kind = match header.opcode {
            frame::CONTINUATION => "continuation",
            frame::TEXT => "text",
            frame::BINARY => "binary",
            frame::CLOSE => "Close",
            frame::PING => "ping",
            frame::PONG => "pong",
            _ => return None,
        };
        let mask = header.mask.unwrap_or_default().into_iter().cycle();
        let payload = kept[size..].iter().zip(mask).map(|(byte, key)| byte ^ key);
        let payload: Vec<_> = (payload.take(header.length.min(EXCERPT as u64) as usize)).collect();
        let has_more = (self.length - size) as u64 > header.length;
        let more = if has_more { ", and more frames" } else { "" };
        Some(format!("{kind} {}{more}", quote(&payload, header.length)))
    }
}

/// Text in backquotes, and anything else in hexadecimal. A lone byte is more often a number.
fn quote(start: &[u8], length: u64) -> String {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let shown = if start.len() != 1 && start.iter().all(is_text) {
        let text = String::from_utf8_lossy(start);
        let text = text.replace('\n', "\\n").replace('\r', "\\r");
        format!("`{}`", text.replace(char::is_control, " "))
    } else {
        let digits = start.iter().map(|byte| format!("{byte:02x}"));
        format!("0x{}", digits.collect::<String>())
    };
    if length > start.len() as u64 {
        return format!("{shown}… ({length} bytes)");
    }
    shown
}

impl Event {
    pub(crate) fn describe(&self, at: Nanos, hosts: &[Host], tasks: &[Arc<str>]) -> String {
        let (seconds, micros) = (at / 1_000_000_000, at / 1000 % 1_000_000);
        let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        let what = match self {
            Self::Text(text) => text.replace(char::is_control, " "),
            Self::Write {
                connection,
                host,
                task,
                data,
            } => {
                let task = task.map(|task| format!(" ({})", tasks[task as usize]));
                let (name, task) = (&hosts[*host].name, task.unwrap_or_default());
                format!("#{connection} {name}{task} writes {}", data.describe())
            }
            Self::Arrival {
                connection,
                from,
                to,
                what,
                number,
            } => {
                let (from, to) = (&hosts[*from].name, &hosts[*to].name);
                let number = number.map_or(String::new(), |number| format!(" {number}"));
                format!("#{connection} {from} -> {to}: {what}{number}")
            }
        };
        format!("{hours}:{minutes:02}:{seconds:02}.{micros:06}  {what}")
    }
}
