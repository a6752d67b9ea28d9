//! A [`Request`] as the host reads it. Only a module that uses one links this, and its two imports.

use platform_core::{ConnectError, ConnectErrorKind, Need, Request, Transport};

use crate::host::abi;

/// In the order of their codes. The code after them is for message mode.
const NEEDS: [Need; 5] = [
    Need::Headers,
    Need::Subprotocols,
    Need::Alpn,
    Need::Pin,
    Need::KeepAlive,
];
const MESSAGES: usize = NEEDS.len();

/// What a stream carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Bytes,
    Frames,
}

/// The entries for `connect_with`, unless the host cannot honour one of them.
pub(crate) fn encode(
    request: &Request,
    transport: Transport,
    mode: Mode,
) -> Result<Vec<u8>, ConnectError> {
    let bits = abi::honours(abi::transport_code(transport));
    let honours = |code: usize| bits & (1 << code) != 0;
    let honoured = (0..).zip(NEEDS).filter(|&(code, _)| honours(code));
    request.check(
        transport,
        &honoured.map(|(_, need)| need).collect::<Vec<_>>(),
    )?;

    let mut entries = Vec::new();
    let mut add = |code: usize, parts: &[&[u8]]| {
        let value = parts.concat();
        entries.extend((code as u32).to_le_bytes());
        entries.extend((value.len() as u32).to_le_bytes());
        entries.extend(value);
    };
    for (code, need) in NEEDS.into_iter().enumerate() {
        match need {
            Need::Headers => (request.headers())
                .for_each(|(name, value)| add(code, &[name.as_bytes(), b":", value.as_bytes()])),
            Need::Subprotocols => (request.subprotocols()).for_each(|n| add(code, &[n.as_bytes()])),
            Need::Alpn => request.alpn().for_each(|protocol| add(code, &[protocol])),
            Need::Pin => request.pin().into_iter().for_each(|pin| add(code, &[pin])),
            Need::KeepAlive => request.keep_alive().into_iter().for_each(|times| {
                let [silence, answer] =
                    [times.silence, times.answer].map(|t| (t.as_secs_f64() * 1e3).to_le_bytes());
                add(code, &[&silence, &answer]);
            }),
            _ => {}
        }
    }
    if mode == Mode::Frames {
        if !honours(MESSAGES) {
            let cause = "the host's transport cannot keep messages apart";
            return Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
        }
        add(MESSAGES, &[]);
    }
    Ok(entries)
}
