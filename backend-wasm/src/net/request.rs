//! A dial's options as the host reads them.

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
    let honoured = (0..).zip(NEEDS).filter(|(code, _)| bits & (1 << code) != 0);
    honoured.map(|(_, need)| need).collect()
}

/// An entry for each thing that `dial` asks of the host.
pub(crate) fn encode(dial: &Dial) -> Vec<u8> {
    let options = dial.options();
    let mut entries = Vec::new();
    let mut add = |code: usize, parts: &[&[u8]]| {
        let value = parts.concat();
        entries.extend((code as u32).to_le_bytes());
        entries.extend((value.len() as u32).to_le_bytes());
        entries.extend(value);
    };
    for (code, need) in NEEDS.into_iter().enumerate() {
        match need {
            Need::Headers => (options.headers())
                .for_each(|(name, value)| add(code, &[name.as_bytes(), b":", value.as_bytes()])),
            Need::Subprotocols => (options.subprotocols()).for_each(|n| add(code, &[n.as_bytes()])),
            Need::Alpn => options.alpn().for_each(|protocol| add(code, &[protocol])),
            Need::Pin => options.pin().into_iter().for_each(|pin| add(code, &[pin])),
            Need::KeepAlive => options.keep_alive().into_iter().for_each(|times| {
                let [silence, answer] =
                    [times.silence, times.answer].map(|t| (t.as_secs_f64() * 1e3).to_le_bytes());
                add(code, &[&silence, &answer]);
            }),
            Need::Messages if dial.mode() == Mode::Messages => add(code, &[]),
            _ => {}
        }
    }
    entries
}
