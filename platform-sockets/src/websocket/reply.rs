//! Judging the server's reply to the upgrade, by RFC 6455 and 9110.

use httparse::{EMPTY_HEADER, Header, ParserConfig, Response, Status};
use platform_core::{ConnectError, ConnectErrorKind};

pub(super) fn failed(cause: impl Into<String>) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Handshake, cause.into())
}

pub(super) enum Reply {
    /// A 1xx that the real reply follows.
    Interim,
    Upgraded {
        /// The reply with only what the library checks, in the one spelling that it accepts.
        plain: Vec<u8>,
        subprotocol: Option<String>,
    },
}

/// The reply at the front of `bytes` and its size, once its head is all there.
pub(super) fn judge(
    bytes: &[u8],
    offered: &[String],
) -> Result<Option<(Reply, usize)>, ConnectError> {
    let lines = bytes.iter().filter(|&&byte| byte == b'\n').count();
    let mut headers = vec![EMPTY_HEADER; lines];
    let mut response = Response::new(&mut headers);
    let parsed = ParserConfig::default()
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .parse_response(&mut response, bytes)
        .map_err(|error| not_http(bytes, error))?;
    let (Status::Complete(size), Some(status)) = (parsed, response.code) else {
        return Ok(None);
    };
    let reply = match status {
        101 => upgraded(response.headers, offered)?,
        100..200 => Reply::Interim,
        _ => {
            let lines: String = response.headers.iter().map(line).collect();
            return Err(ConnectError::http_refusal(status, lines));
        }
    };
    Ok(Some((reply, size)))
}

fn not_http(bytes: &[u8], error: httparse::Error) -> ConnectError {
    match bytes {
        // A TLS alert.
        [0x15, 0x03, ..] => failed("the reply is not HTTP but TLS: dial wss://"),
        _ => failed(format!("the reply is not HTTP ({error})")),
    }
}

/// A header on one line, even if it was folded.
fn line(header: &Header<'_>) -> String {
    let value = String::from_utf8_lossy(header.value).replace(['\r', '\n'], " ");
    format!("{}: {value}\r\n", header.name)
}

/// The members of all the comma-separated lists that have this name.
fn members<'a>(headers: &'a [Header<'_>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(|h| h.name.eq_ignore_ascii_case(name));
    let members = named.flat_map(|header| header.value.split(|&byte| byte == b','));
    members.map(<[u8]>::trim_ascii).filter(|m| !m.is_empty())
}

fn upgraded(headers: &[Header<'_>], offered: &[String]) -> Result<Reply, ConnectError> {
    if members(headers, "sec-websocket-extensions")
        .next()
        .is_some()
    {
        return Err(failed("the server chose an extension that was not offered"));
    }
    let chosen: Vec<_> = members(headers, "sec-websocket-protocol").collect();
    let subprotocol = offered.iter().find(|name| chosen == [name.as_bytes()]);
    match (subprotocol, chosen.is_empty()) {
        (None, false) => {
            return Err(failed(
                "the server chose a subprotocol that was not offered",
            ));
        }
        (None, true) if !offered.is_empty() => {
            return Err(failed("the server chose none of the offered subprotocols"));
        }
        _ => {}
    }

    let mut plain = String::from("HTTP/1.1 101 Switching Protocols\r\n");
    if members(headers, "connection").any(|token| token.eq_ignore_ascii_case(b"upgrade")) {
        plain += "Connection: Upgrade\r\n";
    }
    for name in ["upgrade", "sec-websocket-accept"] {
        let found = headers.iter().find(|h| h.name.eq_ignore_ascii_case(name));
        plain.extend(found.map(line));
    }
    Ok(Reply::Upgraded {
        plain: (plain + "\r\n").into(),
        subprotocol: subprotocol.cloned(),
    })
}
