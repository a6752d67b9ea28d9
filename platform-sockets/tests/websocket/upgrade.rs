//! What the request holds, and which replies pass.

use std::{io::Write, sync::Mutex};

use backend_async_std::AsyncStdPlatform;
use platform_core::{ConnectError, ConnectErrorKind, DialOptions, prelude::*};
use platform_sockets::SocketStream;

use crate::server::{accept, exchange, run};

/// Dials a server that answers with `edit` of the good reply, `piece` bytes to a packet.
fn dial(
    request: DialOptions,
    piece: usize,
    edit: impl FnOnce(String) -> String + Send,
) -> Result<SocketStream, ConnectError> {
    let dial = |platform: AsyncStdPlatform, address| platform.connect_stream(&address, request);
    let (dialled, _server) = exchange("/", dial, |good, socket| {
        for bytes in edit(good).as_bytes().chunks(piece) {
            // The client may have made up its mind.
            let _ = socket.write_all(bytes);
            std::thread::yield_now();
        }
    });
    dialled
}

fn with(header: &str) -> impl FnOnce(String) -> String + Send {
    move |good| good.replacen("\r\n", &format!("\r\n{header}\r\n"), 1)
}

#[test]
fn every_valid_reply_passes_however_it_is_cut() {
    let edits: [fn(String) -> String; 10] = [
        |good| good.replace("n: Upgrade", "n: keep-alive, Upgrade"),
        |good| with("Connection: keep-alive")(good),
        |good| {
            good.replace("Upgrade", "uPGRADE")
                .replace(": web", ":\tWEB")
        },
        |good| good.replace(" Switching Protocols", " "),
        |good| good.replace("\r\n", "\n"),
        |good| with("X-Folded: a\r\n b")(good),
        |good| good.replace(": ", ":\r\n "),
        |good| good.replace("n: Upgrade", "n: keep-alive,\r\n\tUpgrade\r\n "),
        |good| with(&["Set-Cookie: a=b"; 200].join("\r\n"))(good),
        |good| format!("HTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\nHTTP/1.1 100 \r\n\r\n{good}"),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        for piece in [1, 7, usize::MAX] {
            let dialled = dial(DialOptions::default(), piece, |good| {
                edit(good) + "\u{1}\u{2}hi"
            });
            let mut stream = dialled.unwrap_or_else(|error| panic!("reply {index}: {error}"));
            assert_eq!(run(stream.fill(2)), Ok(Some(&b"hi"[..])));
        }
    }
}

#[test]
fn a_reply_that_chooses_what_was_not_offered_fails() {
    let offer = || DialOptions::default().with_subprotocol("a").unwrap();
    let extension = "Sec-WebSocket-Extensions: permessage-deflate";
    for (request, header, words) in [
        (DialOptions::default(), extension, "extension"),
        (
            DialOptions::default(),
            "Sec-WebSocket-Protocol: a",
            "not offered",
        ),
        (offer(), "Sec-WebSocket-Protocol: b", "not offered"),
        (offer(), "Sec-WebSocket-Protocol: a, a", "not offered"),
        (offer(), "Server: any", "none of the offered"),
    ] {
        let error = dial(request, usize::MAX, with(header)).unwrap_err();
        assert_eq!(error.kind(), ConnectErrorKind::Handshake, "{error}");
        assert!(error.message().contains(words), "{error}");
    }
    let kept_alive = |good: String| good.replace("n: Upgrade", "n: keep-alive");
    let error = dial(DialOptions::default(), usize::MAX, kept_alive).unwrap_err();
    assert!(error.message().contains("Connection"), "{error}");
}

#[test]
fn a_refusal_gives_its_status_and_headers() {
    for (reply, status, words) in [
        (
            "HTTP/1.0 503 Service Unavailable\r\nA: b\r\n\r\n<html>",
            503,
            "HTTP 503",
        ),
        (
            "HTTP/1.1 429 \r\nA: b\r\nRetry-After: 30\r\n\r\n",
            429,
            "Retry-After: 30",
        ),
        (
            "HTTP/1.1 301 \r\nA: b\r\nLocation: wss://x.test/key\r\n\r\n",
            301,
            "to wss://x.test",
        ),
    ] {
        let error = dial(DialOptions::default(), 3, |_| reply.into()).unwrap_err();
        assert_eq!(error.http_status(), Some(status), "{error}");
        assert_eq!(error.http_header("a"), Some("b"));
        assert!(error.message().contains(words), "{error}");
        assert!(!format!("{error:?}").contains("key"), "{error}");
    }
}

#[test]
fn a_user_agent_is_sent_once() {
    let own = DialOptions::default().with_header("user-agent", "wallet/2");
    for (request, agent) in [
        (DialOptions::default(), "platform-sockets/"),
        (own.unwrap(), "wallet/2"),
    ] {
        let dial = |platform: AsyncStdPlatform, address| platform.connect_stream(&address, request);
        let request = exchange("/", dial, accept).1.request.to_lowercase();
        let agents: Vec<_> = request.split("\r\nuser-agent: ").skip(1).collect();
        assert!(
            matches!(agents[..], [one] if one.starts_with(agent)),
            "{request}"
        );
    }
}

struct Recorder(Mutex<String>);

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        *self.0.lock().unwrap() += &format!("{}: {}\n", record.target(), record.args());
    }

    fn flush(&self) {}
}

#[test]
fn no_log_at_any_level_shows_a_secret() {
    static RECORDER: Recorder = Recorder(Mutex::new(String::new()));
    log::set_logger(&RECORDER).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let request = DialOptions::default()
        .with_header("X-Key", "SECRET")
        .unwrap();
    let request = request.with_subprotocol("SECRET").unwrap();
    let dial = |platform: AsyncStdPlatform, address| platform.connect_stream(&address, request);
    let (stream, server) = exchange("/SECRET?SECRET", dial, |good, socket| {
        let chosen = with("Sec-WebSocket-Protocol: SECRET\r\nSet-Cookie: SECRET");
        accept(chosen(good), socket);
    });
    log::set_max_level(log::LevelFilter::Off);
    assert_eq!(server.request.matches("SECRET").count(), 4);
    let stream = stream.unwrap();
    let logged = format!(
        "{}{stream:?}{:?}",
        RECORDER.0.lock().unwrap(),
        stream.details()
    );
    assert!(logged.contains("tungstenite::handshake"), "{logged}");
    assert!(!logged.contains("SECRET"), "{logged}");
}
