//! The story that the log tells of a dial (rule 31). A process has one logger, so there is one test.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use log::{LevelFilter, Log, Metadata, Record, kv::Key};
use platform_core::{DialOptions, Message, prelude::*};
use platform_peer::{Listen, Peer, Step, Transport, Welcome};

/// Every record of every crate, in full.
static ALL: Mutex<String> = Mutex::new(String::new());
/// Our events: the id, the name and the message.
static EVENTS: Mutex<Vec<(u64, String, String)>> = Mutex::new(Vec::new());

static WARNINGS: AtomicUsize = AtomicUsize::new(0);

struct Recorder;

impl Log for Recorder {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        if record.target() == "platform" && record.level() == log::Level::Warn {
            WARNINGS.fetch_add(1, SeqCst);
            return;
        }
        // The peer is in this process too, and logs what it is sent.
        if std::thread::current().name() != Some(TEST) {
            return;
        }
        *ALL.lock().unwrap() += &format!("{record:?}\n");
        if record.target() == "platform" {
            let field = |name| record.key_values().get(Key::from_str(name));
            let id = field("id").map_or(0, |id| id.to_u64().unwrap());
            let event = field("event").unwrap().to_string();
            (EVENTS.lock().unwrap()).push((id, event, record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

const TEST: &str = "client";

#[track_caller]
fn assert_story(id: u64, expected: &[(&str, &str)]) {
    let events = std::mem::take(&mut *EVENTS.lock().unwrap());
    let fits =
        |((logged, event, message), (name, words)): (&(u64, String, String), &(&str, &str))| {
            *logged == id && event == name && message.contains(words)
        };
    let is_told = events.len() == expected.len() && events.iter().zip(expected).all(fits);
    assert!(is_told, "{events:#?}");
}

async fn dial_three_times(peer: &Peer) {
    let builder = AsyncStdPlatform::builder().without_system_roots();
    let platform = builder.add_roots_pem(peer.ca_pem()).unwrap().build();
    let dial = async |listen| {
        let listener = peer.control().listen(listen).await.unwrap();
        let url = format!(
            "wss://me:SECRET@127.0.0.1:{}/SECRET?key=SECRET",
            listener.port()
        );
        let (address, options) = DialOptions::from_url(&url).unwrap();
        let options = options.with_header("X-Key", "SECRET").unwrap();
        (platform.connect_stream(&address, options).await, listener)
    };
    let steps = [
        ("dial", "dialling /ip4/127.0.0.1/tcp/"),
        ("attempt", "trying 127.0.0.1:"),
        ("step", "the TCP connect took"),
        ("step", "the TLS handshake took"),
        ("step", "the WebSocket handshake took"),
    ];

    let (stream, _listener) = dial(Listen::echo(Transport::Wss)).await;
    let mut stream = stream.unwrap();
    for _ in 0..100 {
        stream.send(b"SECRET").unwrap();
        stream.fill(6).await.unwrap();
        stream.consume(6).unwrap();
    }
    stream.reset();
    let end = [
        ("open", ""),
        ("reset", "600 bytes out and 600 in: reset locally"),
    ];
    assert_story(stream.details().id, &[&steps[..], &end].concat());

    let (refused, _) = dial(Listen::new(Transport::Wss).welcome(Welcome::NotWebSocket)).await;
    assert!(refused.unwrap_err().message().contains("Retry-After"));
    assert_story(2, &[&steps[..], &[("dial_failed", "HTTP 404")]].concat());

    // A Close with code 1008, and a reason.
    let close = Step::Raw(b"\x88\x08\x03\xf0SECRET".into());
    let (stream, _listener) = dial(Listen::new(Transport::Wss).script([close])).await;
    let mut stream = stream.unwrap();
    assert!(
        stream
            .fill(1)
            .await
            .unwrap_err()
            .to_string()
            .contains("SECRET")
    );
    drop(stream);
    let end = [("open", ""), ("reset", "with code 1008")];
    assert_story(3, &[&steps[..], &end].concat());
}

async fn lose_bytes_in_a_network_change(peer: &Peer) {
    let platform = AsyncStdPlatform::default();
    let address = peer.greeting().echo[&Transport::Ws].parse().unwrap();
    let dial = platform.connect_messages(&address, DialOptions::default());
    let mut socket = dial.await.unwrap();
    platform.network_changed();
    let refused = socket.try_send("a transaction").unwrap_err();
    assert_eq!(refused.message, Message::from("a transaction"));

    // The system takes all of this, and nobody reads it.
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", deaf.local_addr().unwrap())
        .parse()
        .unwrap();
    let dial = platform.connect_stream(&address, DialOptions::default());
    let mut stream = dial.await.unwrap();
    stream.send_from(&mut &vec![0; 500_000][..]).await.unwrap();
    stream.flush().await.unwrap();
    drop(stream);
    assert_eq!(WARNINGS.load(SeqCst), 0);
    platform.shutdown(Duration::ZERO).await;
    assert_eq!(WARNINGS.load(SeqCst), 1);
}

#[test]
fn the_log_tells_each_step_and_each_loss_and_no_secret() {
    log::set_logger(&Recorder).unwrap();
    log::set_max_level(LevelFilter::Trace);
    let client = std::thread::Builder::new().name(TEST.into());
    let client = client.spawn(|| {
        let peer = Peer::start().unwrap();
        block_on(dial_three_times(&peer));
        block_on(lose_bytes_in_a_network_change(&peer));
    });
    client.unwrap().join().unwrap();
    let all = ALL.lock().unwrap();
    // The third is "me:SECRET" in base 64.
    for secret in ["SECRET", "Retry-After", "bWU6U0VDUkVU"] {
        assert!(!all.contains(secret), "{all}");
    }
}
