//! A dial's options as the host reads them.

use std::time::Duration;

use platform_core::{Dial, Mode, Need, Needs, Transport};

use crate::host::abi;

/// In the order of their codes.
const NEEDS: [Need; 6] = [
    Need::Headers,
    Need::Subprotocols,
    Need::Alpn,
    Need::Pin,
    Need::KeepAlive,
    Need::Messages,
];

pub(crate) fn host_honours(transport: Transport) -> Needs {
    let bits = abi::honours(abi::transport_code(transport));
    let is_honoured = |need: &Need| bits & (1 << code(*need)) != 0;
    NEEDS.into_iter().filter(is_honoured).collect()
}

/// An entry for each thing that `dial` asks of the host.
pub(crate) fn encode(dial: &Dial) -> Vec<u8> {
    let options = dial.options();
    let mut entries = Vec::new();
    let mut add = |need, parts: &[&[u8]]| add_entry(&mut entries, need, parts);
    for (name, value) in options.headers() {
        add(Need::Headers, &[name.as_bytes(), b":", value.as_bytes()]);
    }
    for name in options.subprotocols() {
        add(Need::Subprotocols, &[name.as_bytes()]);
    }
    for protocol in options.alpn() {
        add(Need::Alpn, &[protocol]);
    }
    if let Some(pin) = options.pin() {
        add(Need::Pin, &[pin]);
    }
    if let Some(times) = dial.keep_alive() {
        add(
            Need::KeepAlive,
            &[&millis(times.silence), &millis(times.answer)],
        );
    }
    if dial.mode() == Mode::Messages {
        add(Need::Messages, &[]);
    }
    entries
}

/// The entry's value is `parts`, end to end.
fn add_entry(entries: &mut Vec<u8>, need: Need, parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    entries.extend_from_slice(&code(need).to_le_bytes());
    entries.extend_from_slice(&(length as u32).to_le_bytes());
    for part in parts {
        entries.extend_from_slice(part);
    }
}

fn code(need: Need) -> u32 {
    let code = NEEDS.iter().position(|&known| known == need);
    code.unwrap_or(NEEDS.len()) as u32
}

fn millis(time: Duration) -> [u8; 8] {
    (time.as_secs_f64() * 1000.0).to_le_bytes()
}
