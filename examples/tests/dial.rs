//! The `dial` example, run as a user runs it.

use std::{
    io::Write,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
};

use futures::executor::block_on;
use platform_peer::{End, Listen, Listener, Peer, Step, Transport, Until, Welcome};

/// `cargo test` builds the examples beside the tests, unless cargo's `build-dir` is set.
/// `DIAL_EXAMPLE` then names the program.
fn program() -> PathBuf {
    if let Some(program) = std::env::var_os("DIAL_EXAMPLE") {
        return program.into();
    }
    let tests = std::env::current_exe().unwrap();
    let name = format!("../examples/dial{}", std::env::consts::EXE_SUFFIX);
    tests.parent().unwrap().join(name)
}

fn start(args: &[&str]) -> Child {
    let mut command = Command::new(program());
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
        .spawn()
        .expect("run `cargo test` with no target filter, so that it builds the examples")
}

/// The exit code, standard output and standard error.
fn finish(child: Child) -> (i32, Vec<u8>, String) {
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    (output.status.code().unwrap(), output.stdout, errors)
}

fn dial(args: &[&str], input: &[u8]) -> (i32, Vec<u8>, String) {
    let mut child = start(args);
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // A failed run does not read its input.
        scope.spawn(move || stdin.write_all(input));
        finish(child)
    })
}

fn listen(peer: &Peer, listen: Listen) -> Listener {
    block_on(peer.control().listen(listen)).unwrap()
}

#[test]
fn more_than_every_buffer_holds_flows_both_ways_at_once() {
    let peer = Peer::start().unwrap();
    let listener = listen(&peer, Listen::echo(Transport::Tcp));
    let input = Vec::from_iter(0..=250).repeat(100_000);
    let (code, output, errors) = dial(&[listener.address()], &input);
    assert_eq!((code, errors.as_str()), (0, ""));
    assert!(output == input, "{} of {} bytes", output.len(), input.len());
}

#[cfg(any(feature = "webrtc", feature = "webtransport"))]
#[test]
fn a_connections_address_gets_one_substream_and_no_proxy() {
    let peer = Peer::start().unwrap();
    for transport in [
        #[cfg(feature = "webrtc")]
        Transport::WebRtc,
        #[cfg(feature = "webtransport")]
        Transport::WebTransport,
    ] {
        let listener = listen(&peer, Listen::echo(transport));
        let echoed = dial(&[listener.address()], b"hi");
        assert_eq!(echoed, (0, b"hi".into(), String::new()));

        let (code, _, errors) = dial(&["--proxy", "http://127.0.0.1:1", listener.address()], b"");
        assert!(code == 2 && errors.contains("use a proxy"), "{errors}");
        assert_eq!(block_on(listener.accepted()), Ok(1));
    }
}

#[test]
fn wss_needs_its_root_and_then_waits_for_the_close() {
    let peer = Peer::start().unwrap();
    let script = [
        Step::AwaitReceived(3),
        Step::Say(b"reply".into()),
        Step::Finish,
    ];
    let listener = listen(&peer, Listen::new(Transport::Wss).script(script));
    let ca = format!("{}/ca-{}.pem", env!("CARGO_TARGET_TMPDIR"), listener.port());
    std::fs::write(&ca, peer.ca_pem()).unwrap();
    let trusted = dial(&["--ca", &ca, listener.address()], b"ask");
    std::fs::remove_file(ca).unwrap();
    assert_eq!(trusted, (0, b"reply".into(), String::new()));

    let (code, _, errors) = dial(&[listener.address()], b"ask");
    assert!(
        code == 1 && errors.contains("TLS failed"),
        "{code}: {errors}"
    );
}

#[test]
fn a_pin_is_taken_as_openssl_prints_it() {
    let peer = Peer::start().unwrap();
    let listener = listen(&peer, Listen::echo(Transport::Tls));
    let pin = listener.pin().unwrap().map(|byte| format!("{byte:02X}"));
    let printed = format!("sha256 Fingerprint={}", pin.join(":"));
    let echoed = dial(&["--pin", &printed, listener.address()], b"hi");
    assert_eq!(echoed, (0, b"hi".into(), String::new()));

    let (code, _, errors) = dial(&["--pin", &"0".repeat(64), listener.address()], b"hi");
    assert!(
        code == 1 && errors.contains(&pin.concat().to_lowercase()),
        "{errors}"
    );
}

#[test]
fn keep_alive_gives_up_a_peer_that_answers_no_ping() {
    let peer = Peer::start().unwrap();
    let listener = listen(&peer, Listen::new(Transport::Ws));
    let mut child = start(&["--keep-alive", "0.2", listener.address()]);
    let _open = child.stdin.take();
    block_on(listener.stream(0).pause()).unwrap();
    let (code, _, errors) = finish(child);
    assert!(code == 1 && errors.contains("ping"), "{errors}");
}

#[test]
fn verbose_tells_the_steps_and_the_end_and_no_secret() {
    let peer = Peer::start().unwrap();
    let script = [
        Step::AwaitReceived(3),
        Step::Say(b"reply".into()),
        Step::Finish,
    ];
    let listener = listen(&peer, Listen::new(Transport::Ws).script(script));
    let place = format!("127.0.0.1:{}", listener.port());
    let url = format!("ws://me:SECRET@{place}/SECRET");
    let (code, output, errors) = dial(&["-v", "--header", "A: SECRET", &url], b"ask");
    assert_eq!((code, &output[..]), (0, &b"reply"[..]), "{errors}");
    for words in [&place, "the WebSocket handshake", "3 bytes out and 5 in"] {
        assert!(errors.contains(words), "no `{words}` in {errors}");
    }
    assert!(!errors.contains("SECRET"), "{errors}");
}

#[test]
fn linger_closes_by_itself() {
    let peer = Peer::start().unwrap();
    for (listen_as, end) in [
        (Listen::new(Transport::Tcp), End::Fin),
        (
            Listen::new(Transport::Ws).script([Step::AwaitEnd, Step::Finish]),
            End::Close(Some(1000)),
        ),
    ] {
        let listener = listen(&peer, listen_as);
        let (code, _, errors) = dial(&["--linger", "0.05", listener.address()], b"ask");
        assert_eq!((code, errors.as_str()), (0, ""));
        let seen = block_on(listener.stream(0).wait(Until::Ended)).unwrap();
        assert_eq!((seen.received, seen.end), (3, Some(end)));
    }
}

#[test]
fn the_peers_close_or_reset_ends_it_while_its_input_is_open() {
    let peer = Peer::start().unwrap();
    for (last, expected, words) in [(Step::Finish, 0, ""), (Step::Close(Some(4001)), 1, "4001")] {
        let script = [Step::Say(b"bye".into()), last];
        let listener = listen(&peer, Listen::new(Transport::Ws).script(script));
        let mut child = start(&[listener.address()]);
        let _open = child.stdin.take();
        let (code, output, errors) = finish(child);
        assert_eq!((code, &output[..]), (expected, &b"bye"[..]));
        assert!(errors.contains(words), "{errors}");
    }
}

#[test]
fn a_killed_process_ends_its_tcp_stream_as_a_std_socket_would() {
    let peer = Peer::start().unwrap();
    let listener = listen(&peer, Listen::new(Transport::Tcp));
    let mut child = start(&[listener.address()]);
    child.stdin.as_mut().unwrap().write_all(b"half").unwrap();
    block_on(listener.stream(0).wait(Until::Received(4))).unwrap();
    let _open = child.stdin.take();
    child.kill().unwrap();
    child.wait().unwrap();
    let seen = block_on(listener.stream(0).wait(Until::Ended)).unwrap();
    assert_eq!((seen.received, seen.end), (4, Some(End::Fin)));
}

#[test]
fn each_failure_has_its_code_and_its_cause() {
    let peer = Peer::start().unwrap();
    let refusing = listen(&peer, Listen::new(Transport::Tcp).welcome(Welcome::Refuse));
    let silent = listen(&peer, Listen::new(Transport::Ws).welcome(Welcome::Silent));
    let resetting = listen(
        &peer,
        Listen::new(Transport::Tcp).script([Step::AwaitEnd, Step::Reset]),
    );
    let cases: [(&[&str], i32, &str); 8] = [
        (&[refusing.address()], 1, "refused"),
        (&["--timeout", "0.1", silent.address()], 1, "timed out"),
        (&[resetting.address()], 1, "reset by the peer"),
        (&["localhost:1"], 2, "malformed"),
        (&["/ip4/127.0.0.1/udp/1/quic-v1"], 2, "quic-v1"),
        (&["--timeout", "0", silent.address()], 2, "above zero"),
        (
            &["--linger", "-1", silent.address()],
            2,
            "number of seconds",
        ),
        (&["--ca", "missing.pem", silent.address()], 2, "missing.pem"),
    ];
    for (args, expected, words) in cases {
        let (code, output, errors) = dial(args, b"");
        assert_eq!((code, output.len()), (expected, 0), "{args:?}: {errors}");
        assert!(errors.contains(words), "{args:?}: {errors}");
    }
}

#[test]
fn lines_are_text_messages_and_messages_are_lines() {
    let peer = Peer::start().unwrap();
    let (one, two) = (Step::Say("one".into()), Step::Say(Vec::new()));
    let script = [Step::AwaitReceived(200_002), one, two, Step::Finish];
    let listener = listen(&peer, Listen::new(Transport::Ws).script(script));
    let port = listener.port();
    let url = format!("ws://me:secret@127.0.0.1:{port}");
    let flags = ["--messages", "--header", "X-Key: k", "--subprotocol", "rpc"];
    let input = format!("a\n\n{}\r\nz", "é".repeat(100_000));
    let result = dial(&[&flags[..], &[&url]].concat(), input.as_bytes());
    assert_eq!(result, (0, b"one\n\n".into(), String::new()));

    let seen = block_on(listener.stream(0).wait(Until::Ended)).unwrap();
    assert_eq!(seen.messages, [1, 0, 200_000, 1].map(|size| (true, size)));
    assert_eq!(seen.end, Some(End::Close(Some(1000))));
    for (name, value) in [
        ("Authorization", "Basic bWU6c2VjcmV0"),
        ("X-Key", "k"),
        ("Sec-WebSocket-Protocol", "rpc"),
    ] {
        assert!(
            seen.headers.contains(&(name.into(), value.into())),
            "{name}"
        );
    }
}

#[test]
fn an_option_that_cannot_be_honoured_is_an_error_that_shows_no_value() {
    let (ws, tcp) = ("ws://127.0.0.1:1", "/ip4/127.0.0.1/tcp/1");
    for (args, words) in [
        (&["--header", "SECRET", ws][..], "Name: value"),
        (&["--header", "A: SECRET\r\nB: c", ws], "line break"),
        (&["--header", "Host: SECRET", ws], "belongs to"),
        (&["--header", "A: SECRET", tcp], "no way to send headers"),
        (&["--subprotocol", "SECRET, b", ws], "one word"),
        (&["--messages", tcp], "no messages"),
        (&["--proxy", "socks4://me:SECRET@a:1", tcp], "--proxy: "),
        (&["--pin", "SECRET", "tls://127.0.0.1:1"], "64 hex digits"),
        (&["--pin", &"0".repeat(64), tcp], "no way to pin"),
        (&["--keep-alive", "0", tcp], "above zero"),
    ] {
        let (code, _, errors) = dial(args, b"");
        assert_eq!(code, 2, "{errors}");
        assert!(
            errors.contains(words) && !errors.contains("SECRET"),
            "{errors}"
        );
    }
}
