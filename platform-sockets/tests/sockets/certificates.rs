//! Faulty certificates and servers: what the error says, and what a pin lets through.

use std::{
    io::{Read, Write},
    sync::Arc,
    thread::JoinHandle,
};

use platform_core::{ConnectError, ConnectErrorKind, DialOptions, prelude::*};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    HandshakeKind, ServerConfig, ServerConnection, SupportedProtocolVersion,
    pki_types::{CertificateDer, PrivatePkcs8KeyDer},
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};

use crate::{
    proxy_server::{Behaviour, proxy},
    rig::{dial, dial_asking, rig, run, serve},
};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn params(common_name: &str, names: &[&str], is_authority: bool) -> CertificateParams {
    let mut params =
        CertificateParams::new(Vec::from_iter(names.iter().map(ToString::to_string))).unwrap();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    if is_authority {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    params
}

fn key() -> KeyPair {
    KeyPair::generate().unwrap()
}

fn root() -> Authority {
    CertifiedIssuer::self_signed(params("root", &[], true), key()).unwrap()
}

fn config(
    certificate: &CertificateDer<'static>,
    key: &KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Arc<ServerConfig> {
    #[allow(deprecated, reason = "it is the provider that is built")]
    let provider = rustls::crypto::ring::default_provider();
    let key = provider
        .key_provider
        .load_private_key(PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    // Unlike `with_single_cert`, this takes a key that is not the certificate's.
    let identity =
        SingleCertAndKey::from(CertifiedKey::new(vec![certificate.clone()], key.unwrap()));
    let builder =
        ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(&[version]);
    builder
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(identity))
        .into()
}

/// A server that says one byte after the handshake, and tells what kind of handshake that was.
fn server(config: Arc<ServerConfig>) -> (String, JoinHandle<Option<HandshakeKind>>) {
    let (port, server) = serve(|mut socket| {
        let mut connection = ServerConnection::new(config).unwrap();
        let _ = rustls::Stream::new(&mut connection, &mut socket).write_all(b"!");
        let _ = socket.read_to_end(&mut Vec::new());
        connection.handshake_kind()
    });
    (format!("tls://a.test:{port}"), server)
}

fn pinned(certificate: &CertificateDer<'_>) -> DialOptions {
    let hash = ring::digest::digest(&ring::digest::SHA256, certificate);
    DialOptions::default().with_pin(hash.as_ref().try_into().unwrap())
}

#[track_caller]
fn says(error: &ConnectError, words: &str) {
    assert_eq!(error.kind(), ConnectErrorKind::Tls, "{error}");
    assert!(error.message().contains(words), "{error}");
}

/// Takes the version out of a certificate with no extensions, which makes it one of version 1.
fn version_1(certificate: &[u8]) -> CertificateDer<'static> {
    const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];
    // The contents of the first sequence, whose length is in the long form, and what follows it.
    let open = |der: &[u8]| {
        let (length, rest) = der[2..].split_at(usize::from(der[1] & 0x7f));
        let length = length
            .iter()
            .fold(0, |sum, &byte| sum * 256 + usize::from(byte));
        (rest[..length].to_vec(), rest[length..].to_vec())
    };
    let sequence = |contents: &[u8]| match (contents.len() as u16).to_be_bytes() {
        [0, low] => [&[0x30, 0x81, low], contents].concat(),
        [high, low] => [&[0x30, 0x82, high, low], contents].concat(),
    };
    let (signed, signature) = open(&open(certificate).0);
    let signed = sequence(signed.strip_prefix(&VERSION_3).unwrap());
    sequence(&[signed, signature].concat()).into()
}

#[test]
fn a_faulty_certificate_is_explained_and_a_pin_takes_it() {
    let (root, key) = (root(), key());
    let middle =
        CertifiedIssuer::signed_by(params("middle", &[], true), self::key(), &root).unwrap();
    let leaf = |names| params("a.test", names, false);
    let (mut expired, mut early) = (leaf(&["a.test"]), leaf(&["a.test"]));
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    early.not_before = rcgen::date_time_ymd(3001, 1, 1);
    let builder = rig(&["127.0.0.1"]).without_system_roots();
    let platform = builder.add_roots_pem(root.pem()).unwrap().build();
    let old = version_1(leaf(&[]).self_signed(&key).unwrap().der());
    let faulty = [
        (
            leaf(&["a.test"]).signed_by(&key, &middle),
            "must send its intermediate certificates",
        ),
        (leaf(&["a.test"]).self_signed(&key), "add that root or pin"),
        (
            params("a", &["a.test"], true).self_signed(&key),
            "is an authority's",
        ),
        (leaf(&[]).signed_by(&key, &root), "has no subjectAltName"),
        (
            leaf(&["b.test", "::1"]).signed_by(&key, &root),
            "is not for a.test, but for b.test, ",
        ),
        (expired.signed_by(&key, &root), "has expired"),
        (early.signed_by(&key, &root), "check this device's clock"),
    ];
    let faulty = faulty.map(|(certificate, words)| (certificate.unwrap().into(), words));
    for (certificate, words) in faulty
        .into_iter()
        .chain([(old, "version 1, which names no host")])
    {
        for version in [&TLS12, &TLS13] {
            let address = || server(config(&certificate, &key, version)).0;
            let error = dial(&platform, &address()).unwrap_err();
            says(&error, words);
            let pin = pinned(&certificate).pin().copied();
            assert_eq!(error.certificate_sha256(), pin);
            let mut stream = dial_asking(&platform, &address(), pinned(&certificate)).unwrap();
            assert_eq!(stream.details().certificate_sha256, pin);
            assert_eq!(run(stream.fill(1)), Ok(Some(&b"!"[..])));
        }
    }
}

#[test]
fn a_pin_needs_no_roots_but_the_server_must_have_the_key() {
    let owner = key();
    let certificate = params("a", &[], true).self_signed(&owner).unwrap().into();
    let platform = rig(&["127.0.0.1"]).without_system_roots().build();
    for version in [&TLS12, &TLS13] {
        let dial = |key| {
            let (address, _) = server(config(&certificate, key, version));
            dial_asking(&platform, &address, pinned(&certificate))
        };
        dial(&owner).unwrap();
        says(&dial(&key()).unwrap_err(), "the server lacks its key");
    }
}

#[test]
fn no_session_is_resumed_past_a_pin_or_through_a_proxy() {
    let (root, key) = (root(), key());
    let certificate = params("a", &["a.test"], false)
        .signed_by(&key, &root)
        .unwrap()
        .into();
    let config = config(&certificate, &key, &TLS13);
    let builder = rig(&["127.0.0.1"]).without_system_roots();
    let platform = builder.add_roots_pem(root.pem()).unwrap().build();
    let handshake = |request| {
        let (address, server) = server(config.clone());
        // Reading takes in the server's tickets.
        let mut stream = dial_asking(&platform, &address, request)?;
        run(stream.fill(1)).unwrap();
        let told = stream.details().certificate_sha256;
        assert_eq!(told.as_ref(), pinned(&certificate).pin());
        drop(stream);
        Ok::<_, ConnectError>(server.join().unwrap().unwrap())
    };
    assert_eq!(handshake(DialOptions::default()), Ok(HandshakeKind::Full));
    assert_eq!(
        handshake(DialOptions::default()),
        Ok(HandshakeKind::Resumed)
    );
    let (through, _) = proxy("http", Behaviour::Relay);
    assert_eq!(
        handshake(DialOptions::default().with_proxy(through)),
        Ok(HandshakeKind::Full)
    );

    let error = handshake(DialOptions::default().with_pin([0; 32])).unwrap_err();
    let hash = data_encoding::HEXLOWER.encode(pinned(&certificate).pin().unwrap());
    says(
        &error,
        &format!("is not the pinned one: its SHA-256 is {hash}"),
    );
}

#[test]
fn a_server_that_is_not_tls_is_explained() {
    let platform = rig(&[]).without_system_roots().add_roots_pem(root().pem());
    let platform = platform.unwrap().build();
    for (reply, words) in [
        (
            &b"HTTP/1.1 400 Bad Request\r\n\r\n"[..],
            "reply is not TLS: if the port is a plain one",
        ),
        (b"", "closed the connection during the handshake"),
        // A fatal alert: protocol_version.
        (&[21, 3, 1, 0, 2, 2, 70], "speaks neither TLS 1.2 nor 1.3"),
    ] {
        for scheme in ["tls", "wss"] {
            let (port, _server) = serve(|mut socket| {
                socket.write_all(reply).unwrap();
                socket.shutdown(std::net::Shutdown::Write).unwrap();
                socket
            });
            says(
                &dial(&platform, &format!("{scheme}://127.0.0.1:{port}")).unwrap_err(),
                words,
            );
        }
    }
}

#[test]
fn a_hang_up_before_the_upgrades_reply_is_explained() {
    let key = key();
    let certificate = params("a", &[], false).self_signed(&key).unwrap().into();
    let config = config(&certificate, &key, &TLS13);
    let (port, _server) = serve(|mut socket| {
        let mut connection = ServerConnection::new(config).unwrap();
        connection.complete_io(&mut socket).unwrap();
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        socket
    });
    let address = format!("wss://127.0.0.1:{port}");
    let error = dial_asking(&rig(&[]).build(), &address, pinned(&certificate)).unwrap_err();
    assert_eq!(error.kind(), ConnectErrorKind::Handshake);
    let message = error.message();
    assert!(
        message.contains("closed the connection") && !message.contains("://"),
        "{error}"
    );
}

#[cfg(feature = "bundled-roots")]
#[test]
fn bundled_roots_are_roots_and_leave_added_ones_trusted() {
    let (root, key) = (root(), key());
    let certificate = params("a", &["a.test"], false)
        .signed_by(&key, &root)
        .unwrap()
        .into();
    let address = || server(config(&certificate, &key, &TLS13)).0;
    let bundled = || rig(&["127.0.0.1"]).bundled_roots();
    says(
        &dial(&bundled().build(), &address()).unwrap_err(),
        "leads to no trusted root",
    );
    dial(
        &bundled().add_roots_pem(root.pem()).unwrap().build(),
        &address(),
    )
    .unwrap();
}

#[test]
fn close_notify_waits_for_the_close_on_tls_1_2() {
    let key = key();
    let certificate = params("a", &["a.test"], false).self_signed(&key).unwrap();
    let config = config(certificate.der(), &key, &TLS12);
    let (flushed, has_flushed) = std::sync::mpsc::channel();
    let (port, server) = serve(move |mut socket| {
        let mut connection = ServerConnection::new(config).unwrap();
        connection.complete_io(&mut socket).unwrap();
        has_flushed.recv().unwrap();
        let mut tls = rustls::Stream::new(&mut connection, &mut socket);
        tls.read_exact(&mut [0; 7]).unwrap();
        // As the RFC asks, it would send no reply after close_notify.
        if !tls.conn.process_new_packets().unwrap().peer_has_closed() {
            tls.write_all(b"reply").unwrap();
        }
        let end = tls.read(&mut [0]).unwrap();
        tls.conn.send_close_notify();
        tls.flush().unwrap();
        end
    });
    let (platform, address) = (rig(&["127.0.0.1"]).build(), format!("tls://a.test:{port}"));
    let mut stream = dial_asking(&platform, &address, pinned(certificate.der())).unwrap();
    assert!(!stream.signals_half_close());
    stream.send(b"request").unwrap();
    stream.close_send();
    run(stream.flush()).unwrap();
    flushed.send(()).unwrap();
    assert_eq!(run(stream.fill(5)).unwrap(), Some(&b"reply"[..]));
    run(stream.close()).unwrap();
    assert_eq!(server.join().unwrap(), 0);
}
