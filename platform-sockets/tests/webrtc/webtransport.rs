//! What only native WebTransport does or can show.

use std::{thread, time::Duration};

use allocation_counter::measure;
use backend_async_std::AsyncStdPlatform;
use platform_core::{
    Address, ConnectErrorKind, DialOptions, Framing, Limits, ResetKind, prelude::*,
};
use platform_peer::{Host, Listen, Step, Transport, Welcome, webrtc::Order};

use crate::{
    memory::drive_during,
    rig::{Rig, bounded, echo, open},
};

#[test]
fn with_no_certhash_the_roots_decide() {
    let rig = Rig::new(Listen::echo(Transport::WebTransport).host(Host::Name));
    let address = format!(
        "/dns/localhost/udp/{}/quic-v1/webtransport",
        rig.listener.port()
    );
    let address: Address = address.parse().unwrap();
    let dial = |roots: &str| {
        let builder = AsyncStdPlatform::builder().without_system_roots();
        let platform = builder.add_roots_pem(roots).unwrap().build();
        bounded(platform.connect_multistream(&address, DialOptions::default())).unwrap()
    };
    let mut trusting = dial(rig.peer.ca_pem());
    bounded(async { echo(open(&mut trusting).await, 100).await });

    let stranger = Rig::new(Listen::echo(Transport::Tcp));
    let reset = bounded(dial(stranger.peer.ca_pem()).next_substream()).unwrap_err();
    assert_eq!(reset.kind(), ResetKind::Protocol, "{reset}");
    assert!(reset.message().contains("certificate"), "{reset}");
}

#[test]
fn blocked_udp_is_named() {
    let rig = Rig::new(Listen::new(Transport::WebTransport).welcome(Welcome::Silent));
    let limits = Limits::default().with_connect_timeout(Duration::from_millis(300));
    let options = DialOptions::default().with_limits(limits.unwrap());
    let address = rig.listener.address().parse().unwrap();
    let mut connection =
        bounded(AsyncStdPlatform::default().connect_multistream(&address, options)).unwrap();
    let reset = bounded(connection.next_substream()).unwrap_err();
    assert!(reset.message().contains("UDP may be blocked"), "{reset}");
}

#[test]
fn unframed_channels_are_refused() {
    let address = "/ip4/127.0.0.1/udp/1/quic-v1/webtransport".parse().unwrap();
    let options = DialOptions::default().with_framing(Framing::Unframed);
    let error =
        bounded(AsyncStdPlatform::default().connect_multistream(&address, options)).unwrap_err();
    assert_eq!(error.kind(), ConnectErrorKind::Unsupported);
}

#[test]
fn substreams_on_threads_of_their_own_drive_each_other() {
    let rig = Rig::new(Listen::echo(Transport::WebTransport));
    let mut connection = bounded(rig.dial(Limits::default()));
    // So many that only a few of them are woken for a datagram.
    let streams: Vec<_> = (0..48).map(|_| bounded(open(&mut connection))).collect();
    drop(connection);
    thread::scope(|scope| {
        for (stream, size) in streams.into_iter().zip(1..) {
            scope.spawn(move || bounded(echo(stream, size * 5000)));
        }
    });
    bounded(rig.order(Order::AwaitCloses(1)));
}

#[test]
fn a_peer_that_opens_and_floods_without_end_costs_no_more_than_the_inbound_queue() {
    const QUEUE: usize = 1 << 20;
    let rig = Rig::new(Listen::new(Transport::WebTransport));
    let limits = Limits::default().with_inbound_queue(QUEUE).unwrap();
    let mut connection = bounded(rig.dial(limits.with_inbound_substreams(12).unwrap()));
    let mut idle = bounded(open(&mut connection));
    drive_during(&mut idle, async {
        rig.listener.stream(0).seen().await.unwrap();
    });
    let cost = measure(|| {
        drive_during(&mut idle, async {
            for index in 1..=600 {
                rig.order(Order::Open(1)).await;
                rig.listener
                    .stream(index)
                    .run([Step::Send(u64::MAX)])
                    .await
                    .unwrap();
            }
            rig.order(Order::AwaitChannels(13)).await;
        });
    });
    assert!(
        (QUEUE / 2..2 * QUEUE).contains(&(cost.bytes_max as usize)),
        "{cost:?}"
    );
}

/// With a TLS 1.2 session in the cache, rustls would send a session id (RFC 9001, 8.4).
#[cfg(feature = "rustls")]
#[test]
fn the_sessions_of_tcp_dials_are_not_used() {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    };

    use rustls::{
        ClientConfig, NamedGroup, RootCertStore,
        client::{
            ClientSessionStore, Resumption, Tls12ClientSessionValue, Tls13ClientSessionValue,
        },
        pki_types::ServerName,
    };

    /// Counts how often it is asked for a session.
    #[derive(Debug, Default)]
    struct Cache(AtomicUsize);

    impl ClientSessionStore for Cache {
        fn tls12_session(&self, _: &ServerName<'_>) -> Option<Tls12ClientSessionValue> {
            self.0.fetch_add(1, SeqCst);
            None
        }
        fn take_tls13_ticket(&self, _: &ServerName<'_>) -> Option<Tls13ClientSessionValue> {
            self.0.fetch_add(1, SeqCst);
            None
        }
        fn kx_hint(&self, _: &ServerName<'_>) -> Option<NamedGroup> {
            None
        }
        fn set_kx_hint(&self, _: ServerName<'_>, _: NamedGroup) {}
        fn set_tls12_session(&self, _: ServerName<'_>, _: Tls12ClientSessionValue) {}
        fn remove_tls12_session(&self, _: &ServerName<'_>) {}
        fn insert_tls13_ticket(&self, _: ServerName<'_>, _: Tls13ClientSessionValue) {}
    }

    let rig = Rig::new(Listen::echo(Transport::WebTransport).host(Host::Name));
    let mut roots = RootCertStore::empty();
    roots.add(rig.peer.ca_der().to_vec().into()).unwrap();
    #[allow(deprecated, reason = "it is the provider that is built")]
    let provider = rustls::crypto::ring::default_provider();
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let cache = Arc::<Cache>::default();
    config.resumption = Resumption::store(cache.clone());
    let platform = AsyncStdPlatform::builder().rustls_config(config).build();
    bounded(async {
        let listen = Listen::new(Transport::Tls).host(Host::Name);
        let tls = rig.peer.control().listen(listen).await.unwrap();
        let address = tls.address().parse().unwrap();
        let dial = platform.connect_stream(&address, DialOptions::default());
        dial.await.unwrap().reset();
        assert!(cache.0.swap(0, SeqCst) > 0);

        let port = rig.listener.port();
        let address = format!("/dns/localhost/udp/{port}/quic-v1/webtransport");
        let dial = platform.connect_multistream(&address.parse().unwrap(), DialOptions::default());
        echo(open(&mut dial.await.unwrap()).await, 100).await;
        assert_eq!(cache.0.load(SeqCst), 0);
    });
}
