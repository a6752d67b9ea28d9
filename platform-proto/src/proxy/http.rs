//! HTTP's CONNECT (RFC 9110, 9.3.6).
//!
//! Of a reply, an error shows only the status and words of our own. The rest is a stranger's text, and
//! may repeat the credentials.

use alloc::{format, string::String, vec::Vec};

use data_encoding::BASE64;
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use httparse::{EMPTY_HEADER, Header, ParserConfig, Response};
use platform_core::ConnectErrorKind as Kind;

use super::Failure;

/// The most that a proxy may say before the tunnel, interim replies included.
const MAX_REPLY: usize = 16 * 1024;
const MAX_HEADERS: usize = 128;

/// The schemes of authentication that an error may name.
const SCHEMES: [&str; 6] = ["Basic", "Bearer", "Digest", "Kerberos", "Negotiate", "NTLM"];

/// Replies whose status alone would blame the wrong party: the status, words of the reason phrase,
/// and what they mean. The first that fits counts.
const PHRASES: [(u16, &str, Kind); 9] = [
    // Tor's HTTPTunnelPort.
    (403, "connection refused", Kind::Refused),
    (403, "connection reset", Kind::Unreachable),
    (404, "resolve failed", Kind::Unreachable),
    (404, "no route", Kind::Unreachable),
    // Privoxy.
    (404, "no such domain", Kind::Unreachable),
    (503, "forwarding failure", Kind::Proxy),
    (503, "too many open connections", Kind::Proxy),
    // Tinyproxy.
    (502, "unable to connect to upstream proxy", Kind::Proxy),
    (500, "unable to connect", Kind::Unreachable),
];

struct Reply {
    status: u16,
    /// In lower case.
    reason: String,
    /// The schemes that it asks for, with `None` for one that is not in [`SCHEMES`].
    challenges: Vec<Option<&'static str>>,
}

pub(super) async fn connect(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    authority: &str,
    user_agent: &str,
    credentials: Option<(&str, &str)>,
) -> Result<(), Failure> {
    let mut request = format!(
        "CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: {user_agent}\r\n"
    );
    if let Some((user, password)) = credentials {
        let pair = BASE64.encode(format!("{user}:{password}").as_bytes());
        request += &format!("Proxy-Authorization: Basic {pair}\r\n");
    }
    socket.write_all((request + "\r\n").as_bytes()).await?;

    let reply = read_reply(socket).await?;
    match reply.status {
        200..300 => Ok(()),
        _ => Err(reply.explain(credentials.is_some())),
    }
}

impl Reply {
    fn explain(&self, has_credentials: bool) -> Failure {
        let status = self.status;
        let proxy = |cause: &str| Failure::Proxy(format!("{cause} (HTTP {status})"));
        let answer = format!("it answered HTTP {status}");
        let mut phrases = PHRASES.into_iter();
        match phrases.find(|(known, words, _)| *known == status && self.reason.contains(words)) {
            Some((_, words, Kind::Proxy)) => return Failure::Proxy(format!("{answer}, {words}")),
            Some((_, words, kind)) => return Failure::Peer(kind, format!("{answer}, {words}")),
            None => {}
        }
        let takes_basic = self.challenges.is_empty() || self.challenges.contains(&Some("Basic"));
        match status {
            407 if !takes_basic => proxy(&format!(
                "it wants authentication by {}, and only Basic is supported",
                self.scheme_names()
            )),
            // Tinyproxy answers wrong credentials with 401.
            401 | 407 if has_credentials => proxy("it refused the credentials"),
            407 => proxy("it wants credentials"),
            403 => proxy("its rules forbid this connection"),
            502 | 503 => Failure::Peer(Kind::Unreachable, answer),
            504 => Failure::Peer(Kind::TimedOut, answer),
            _ => Failure::Proxy(answer),
        }
    }

    fn scheme_names(&self) -> String {
        let offered = |scheme: &&'static str| self.challenges.contains(&Some(*scheme));
        let names: Vec<_> = SCHEMES.into_iter().filter(offered).collect();
        if names.is_empty() {
            return "an unknown scheme".into();
        }
        names.join(" or ")
    }
}

/// Reads to the end of the final reply's headers, a byte at a time so as to stop there.
async fn read_reply(mut socket: impl AsyncRead + Unpin) -> Result<Reply, Failure> {
    let mut head = Vec::new();
    for _ in 0..MAX_REPLY {
        let mut byte = [0];
        socket.read_exact(&mut byte).await?;
        head.extend(byte);
        // What is not HTTP shows in its first bytes, and may have no line's end.
        let may_be_whole = head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n");
        if !may_be_whole && head.len() > "HTTP/1.1 200".len() {
            continue;
        }
        match parse(&head)? {
            Some(reply) if matches!(reply.status, 100 | 102..200) => head.clear(),
            Some(reply) => return Ok(reply),
            None => {}
        }
    }
    Err(Failure::Proxy(format!(
        "its reply is longer than {MAX_REPLY} bytes"
    )))
}

/// The reply, once `head` is whole. RFC 9112 has a client take a folded header (5.2), and lets it take
/// stray spaces (4 and 5.1).
fn parse(head: &[u8]) -> Result<Option<Reply>, Failure> {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut response = Response::new(&mut headers);
    let parsed = ParserConfig::default()
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .allow_multiple_spaces_in_response_status_delimiters(true)
        .parse_response(&mut response, head)
        .map_err(|error| Failure::Proxy(format!("its answer is not HTTP ({error})")))?;
    let status = response.code.filter(|_| parsed.is_complete());
    Ok(status.map(|status| Reply {
        status,
        reason: response.reason.unwrap_or_default().to_ascii_lowercase(),
        challenges: response.headers.iter().flat_map(challenges).collect(),
    }))
}

/// The schemes in a `Proxy-Authenticate` header, whose commas part both challenges and their parameters
/// (RFC 9110, 11.6.1).
fn challenges(header: &Header<'_>) -> Vec<Option<&'static str>> {
    if !header.name.eq_ignore_ascii_case("proxy-authenticate") {
        return Vec::new();
    }
    let value = String::from_utf8_lossy(header.value);
    let value = value.replace("\\\\", "").replace("\\\"", "");
    let unquoted: String = value.split('"').step_by(2).collect();
    let schemes = unquoted.split(',').filter_map(|member| {
        let mut words = member.split_ascii_whitespace();
        let first = words.next()?;
        let is_parameter = first.contains('=') || words.next().is_some_and(|w| w.starts_with('='));
        (!is_parameter).then_some(first)
    });
    let known = |scheme: &str| SCHEMES.into_iter().find(|s| s.eq_ignore_ascii_case(scheme));
    schemes.map(known).collect()
}
