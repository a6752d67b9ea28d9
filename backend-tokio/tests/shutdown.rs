//! Handles that outlive their runtime.

use std::{
    cell::Cell,
    panic,
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    task::{Context, Waker},
    thread,
    time::Duration,
};

use backend_tokio::{SocketConnection, SocketStream, Tokio, TokioPlatform};
use futures::{FutureExt, executor::block_on};
use platform_core::{Address, DialOptions, prelude::*};
use platform_peer::{Listen, Listener, Peer, Transport};
use tokio::runtime::{Builder, Runtime};

const TRANSPORTS: &[Transport] = &[
    Transport::Tcp,
    Transport::Ws,
    #[cfg(feature = "webrtc")]
    Transport::WebRtc,
    #[cfg(feature = "webtransport")]
    Transport::WebTransport,
];

/// Runs `test` with each kind of runtime, and fails on any panic, even one that was caught.
fn with_no_panic(test: impl Fn(Runtime)) {
    static PANICS: AtomicUsize = AtomicUsize::new(0);
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.fetch_add(1, SeqCst);
            print(info);
        }));
    });
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        test(builder.enable_all().build().unwrap());
    }
    assert_eq!(PANICS.load(SeqCst), 0);
}

fn platform(runtime: &Runtime) -> TokioPlatform {
    TokioPlatform::new(Tokio::from(runtime.handle().clone()))
}

fn listen(peer: &Peer) -> Vec<Listener> {
    let listen = |&transport| block_on(peer.control().listen(Listen::echo(transport))).unwrap();
    TRANSPORTS.iter().map(listen).collect()
}

/// Two streams in use on every transport, with bytes unsent, and their connections.
fn handles(
    runtime: &Runtime,
    listeners: &[Listener],
) -> (Vec<SocketStream>, Vec<SocketConnection>) {
    let platform = platform(runtime);
    let (mut streams, mut connections) = (Vec::new(), Vec::new());
    runtime.block_on(async {
        for listener in listeners {
            let address: Address = listener.address().parse().unwrap();
            if address.transport().is_multistream() {
                let dial = platform.connect_multistream(&address, DialOptions::default());
                let mut connection = dial.await.unwrap();
                for _ in 0..2 {
                    streams.push(connection.open().await.unwrap());
                }
                connections.push(connection);
            } else {
                for _ in 0..2 {
                    let dial = platform.connect_stream(&address, DialOptions::default());
                    streams.push(dial.await.unwrap());
                }
            }
        }
        for stream in &mut streams {
            stream.send(b"ping").unwrap();
            stream.fill(4).await.unwrap();
            stream.send(b"unsent").unwrap();
        }
    });
    (streams, connections)
}

#[test]
fn they_can_be_dropped() {
    let peer = Peer::start().unwrap();
    let listeners = listen(&peer);
    with_no_panic(|runtime| {
        let handles = handles(&runtime, &listeners);
        drop(runtime);
        drop(handles);
    });
}

#[test]
fn they_can_be_lingering() {
    let peer = Peer::start().unwrap();
    let listeners = listen(&peer);
    with_no_panic(|runtime| {
        let (streams, connections) = handles(&runtime, &listeners);
        drop(streams);
        drop(runtime);
        drop(connections);
    });
}

#[test]
fn a_wait_on_them_fails() {
    let peer = Peer::start().unwrap();
    let listeners = listen(&peer);
    with_no_panic(|runtime| {
        let (streams, connections) = handles(&runtime, &listeners);
        drop(runtime);
        for mut stream in streams {
            block_on(stream.fill(1000)).unwrap_err();
        }
        for mut connection in connections {
            block_on(connection.accept()).unwrap_err();
        }
    });
}

#[test]
fn a_timer_can_be_polled_in_the_destructor_of_a_thread_local() {
    struct Sleeper(TokioPlatform);

    impl Drop for Sleeper {
        fn drop(&mut self) {
            let mut sleep = self.0.sleep(Duration::from_secs(3600));
            let cx = &mut Context::from_waker(Waker::noop());
            assert!(sleep.poll_unpin(cx).is_pending());
        }
    }

    thread_local! {
        static KEPT: Cell<Option<Sleeper>> = const { Cell::new(None) };
    }
    with_no_panic(|runtime| {
        let platform = platform(&runtime);
        let keep = move || {
            // It is used before tokio's own, and so is destroyed after it.
            KEPT.set(Some(Sleeper(platform.clone())));
            platform.now();
        };
        thread::spawn(keep).join().unwrap();
    });
}

#[test]
fn a_sleep_still_ends_and_not_early() {
    const TIME: Duration = Duration::from_millis(200);
    with_no_panic(|runtime| {
        let platform = platform(&runtime);
        let began = platform.now();
        let mut begun = platform.sleep(TIME);
        (&mut begun).now_or_never();
        drop(runtime);
        block_on(begun);
        block_on(platform.sleep(TIME));
        assert!(platform.now() - began >= 2 * TIME);
    });
}
