use std::{future::poll_fn, pin::Pin, time::Duration};

use adapter_hyper::{Connector, Timer};
use futures::future::join;
use hyper::rt::{Timer as _, Write};
use platform_core::{ConnectErrorKind, DialOptions, Policy, prelude::*};
use platform_peer::{End, Listen, Peer, Step, Transport, Until, pattern};

use crate::run;

#[test]
fn a_drop_after_a_flush_loses_nothing() {
    // More than the peer's socket takes while it is paused, and less than ours does.
    const LENGTH: usize = 512 << 10;
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Tcp);
        let listener = peer.control().listen(listen).await.unwrap();
        let uri = format!("http://127.0.0.1:{}", listener.port());
        let connector = Connector::new(platform);
        let mut io = connector.connect(&uri.parse().unwrap()).await.unwrap();
        let remote = listener.stream(0);
        // Input that is never read, for which a system would reset a closed socket.
        remote.run([Step::Say(b"!".into())]).await.unwrap();
        remote.wait(Until::Done).await.unwrap();
        remote.pause().await.unwrap();
        let data = pattern::bytes(0, LENGTH);
        let mut rest = &data[..];
        while !rest.is_empty() {
            let written = poll_fn(|cx| Pin::new(&mut io).poll_write(cx, rest));
            rest = &rest[written.await.unwrap()..];
        }
        let flushed = poll_fn(|cx| Pin::new(&mut io).poll_flush(cx));
        flushed.await.unwrap();
        drop(io);
        remote.run([Step::Say(b"?".into())]).await.unwrap();
        remote.wait(Until::Done).await.unwrap();
        remote.resume().await.unwrap();
        let seen = remote.wait(Until::Ended).await.unwrap();
        let whole = (Some(End::Fin), LENGTH as u64, pattern::hash(LENGTH as u64));
        assert_eq!((seen.end, seen.received, seen.hash), whole);
    });
}

#[test]
fn a_drop_ends_a_download() {
    let peer = Peer::start().unwrap();
    run(async |platform| {
        let listen = Listen::new(Transport::Tcp).script([Step::Send(u64::MAX)]);
        let listener = peer.control().listen(listen).await.unwrap();
        let uri = format!("http://127.0.0.1:{}", listener.port());
        let connector = Connector::new(platform);
        drop(connector.connect(&uri.parse().unwrap()).await.unwrap());
        // The systems' buffers take some megabytes.
        let seen = listener.stream(0).wait(Until::Done).await.unwrap();
        assert!(
            seen.send_error.is_some() && seen.sent < 32 << 20,
            "{seen:?}"
        );
    });
}

#[test]
fn a_uri_is_dialled_as_written_or_refused() {
    use ConnectErrorKind::{Forbidden, Malformed, Unsupported};

    // The policy stops each dial that gets so far.
    let policy = Policy::default().refuse_private();
    let platform = backend_async_std::AsyncStdPlatform::builder().policy(policy);
    let connector = Connector::new(platform.build());
    let pinned = (connector.clone()).with_options(DialOptions::default().with_pin([0; 32]));
    for (connector, uri, kind, words) in [
        (&connector, "http://127.0.0.1/a", Forbidden, ""),
        (&connector, "HTTPS://[::1]:8443", Forbidden, ""),
        (&connector, "http://127.0.0.1:/", Forbidden, ""),
        (&connector, "http://127.0.0.1:99999", Malformed, "99999"),
        (&connector, "ws://localhost", Unsupported, "http://"),
        (&connector, "localhost:80", Unsupported, "http://"),
        (&connector, "http://a:key@localhost", Unsupported, "header"),
        (&pinned, "http://localhost", Unsupported, "pin"),
    ] {
        let uri = uri.parse().unwrap();
        let error = run(async |_| connector.connect(&uri).await.unwrap_err());
        let text = error.to_string();
        assert_eq!(error.kind(), kind, "{uri}: {text}");
        assert!(text.contains(words) && !text.contains("key"), "{text}");
    }
}

#[test]
fn a_uri_without_a_port_has_that_of_its_scheme() {
    backend_sim::run(1, async |sim| {
        let (client, server) = (sim.host("client")?, sim.host("server")?);
        let connector = Connector::new(client);
        for (uri, transport, port) in [
            ("http://server", platform_core::Transport::Tcp, 80),
            ("https://server", platform_core::Transport::Tls, 443),
        ] {
            let (uri, mut listener) = (uri.parse()?, server.listen(transport, port)?);
            let (dialled, accepted) = join(connector.connect(&uri), listener.accept()).await;
            assert!(dialled.is_ok() && accepted.is_ok(), "{uri}: {dialled:?}");
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn the_timer_keeps_the_platforms_time() {
    const DAY: Duration = Duration::from_secs(86_400);
    backend_sim::run(1, async |sim| {
        let host = sim.host("client")?;
        let (timer, began) = (Timer::new(host.clone()), host.now());
        let first = timer.now();
        timer.sleep(DAY).await;
        timer.sleep_until(first + 3 * DAY).await;
        assert_eq!(
            (host.now() - began, timer.now() - first),
            (3 * DAY, 3 * DAY)
        );
        Ok(())
    })
    .unwrap();
}
