//! Whom wss trusts, and under which name.

use platform_core::ConnectErrorKind;
use platform_peer::{Host, Listen, Listener, Peer, Transport};

use crate::rig::{dial, rig, run};

fn listen(peer: &Peer, host: Host) -> Listener {
    run(peer
        .control()
        .listen(Listen::new(Transport::Wss).host(host)))
    .unwrap()
}

#[test]
fn the_certificate_is_checked_against_what_was_dialled() {
    let peer = Peer::start().unwrap();
    let platform = rig(&["127.0.0.1"])
        .add_roots_pem(peer.ca_pem())
        .unwrap()
        .build();
    let (v4, v6) = (listen(&peer, Host::Ip4), listen(&peer, Host::Ip6));
    let port = v4.port();

    let _named = dial(
        &platform,
        &format!("/ip4/127.0.0.1/tcp/{port}/tls/sni/localhost/ws"),
    )
    .unwrap();
    let host = run(v4.stream(0).seen()).unwrap().host;
    assert_eq!(host, Some(format!("localhost:{port}")));
    dial(&platform, &format!("wss://localhost:{port}")).unwrap();
    dial(&platform, &format!("wss://[::1]:{}", v6.port())).unwrap();

    // The certificate is good for 127.0.0.1, which is not what these name.
    for address in [
        format!("wss://other.test:{port}"),
        format!("/ip4/127.0.0.1/tcp/{port}/tls/sni/other.test/ws"),
    ] {
        let error = dial(&platform, &address).unwrap_err();
        assert_eq!(error.kind(), ConnectErrorKind::Tls);
        assert!(error.message().contains("other.test"), "{error}");
    }
}

#[test]
fn a_device_with_no_roots_is_told_how_to_add_them() {
    let peer = Peer::start().unwrap();
    let listener = listen(&peer, Host::Ip4);
    let bare = || rig(&[]).without_system_roots();
    let error = dial(&bare().build(), listener.address()).unwrap_err();
    assert_eq!(error.kind(), ConnectErrorKind::Tls);
    assert!(error.message().contains("add_roots_pem"), "{error}");

    let from_windows = format!("\u{feff}{}", peer.ca_pem().replace('\n', "\r\n"));
    let platform = bare().add_roots_pem(from_windows).unwrap().build();
    dial(&platform, listener.address()).unwrap();
}

#[test]
fn every_root_of_joined_files_is_read_or_the_whole_is_refused() {
    let peers = [Peer::start().unwrap(), Peer::start().unwrap()];
    let listeners = peers.each_ref().map(|peer| listen(peer, Host::Ip4));
    let [a, b] = peers.each_ref().map(|peer| peer.ca_pem().trim());
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    let bare = || rig(&[]).without_system_roots();
    for joined in [
        format!("\u{feff}{a}\r\n\u{feff}{b}\r\n"),
        format!("\u{feff}{a}\u{feff}# The second\n{b}"),
        format!("{a}{b}"),
        format!("{a}\n{key}  {}", b.replace('\n', "\n  ")),
    ] {
        let platform = bare().add_roots_pem(joined).unwrap().build();
        for listener in &listeners {
            dial(&platform, listener.address()).unwrap();
        }
    }
    for second in [
        b.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b.replace("CERTIFICATE", "TRUSTED CERTIFICATE").into_bytes(),
        b.replace("CERTIFICATE", "PKCS7").into_bytes(),
        b.as_bytes()[1..].to_vec(),
    ] {
        let joined = [a.as_bytes(), b"\n", &second].concat();
        let error = bare().add_roots_pem(joined).unwrap_err();
        assert!(error.to_string().contains("cannot be read"), "{error}");
    }
}

#[test]
fn roots_that_are_not_certificates_are_refused() {
    let block = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    for (pem, words) in [
        (String::new(), "no BEGIN CERTIFICATE"),
        (block("!!!"), "bad PEM"),
        (block("AAAA"), "damaged"),
    ] {
        let error = rig(&[]).add_roots_pem(pem).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[cfg(feature = "rustls")]
#[test]
fn a_whole_configuration_replaces_the_roots() {
    use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};

    let (trusted, other) = (Peer::start().unwrap(), Peer::start().unwrap());
    let mut roots = RootCertStore::empty();
    roots.add(trusted.ca_der().to_vec().into()).unwrap();
    #[allow(deprecated, reason = "it is the provider that is built")]
    let provider: CryptoProvider = rustls::crypto::ring::default_provider();
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = rig(&[]).add_roots_pem(other.ca_pem()).unwrap();
    let platform = builder.rustls_config(config).build();
    dial(&platform, listen(&trusted, Host::Ip4).address()).unwrap();
    let error = dial(&platform, listen(&other, Host::Ip4).address()).unwrap_err();
    assert_eq!(error.kind(), ConnectErrorKind::Tls);
}

#[cfg(feature = "rustls")]
#[test]
fn a_pin_and_alpn_replace_those_of_a_whole_configuration() {
    use platform_core::{DialOptions, Stream};
    use rustls::{ClientConfig, RootCertStore};

    #[allow(deprecated, reason = "it is the provider that is built")]
    let provider = rustls::crypto::ring::default_provider();
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    config.alpn_protocols = vec![b"peer".into()];
    let platform = rig(&[]).rustls_config(config).build();
    let peer = Peer::start().unwrap();
    let listener = run(peer.control().listen(Listen::new(Transport::Tls))).unwrap();
    let agreed = |request| {
        let stream = crate::rig::dial_asking(&platform, listener.address(), request);
        stream.unwrap().details().alpn.clone().unwrap()
    };
    let pinned = DialOptions::default().with_pin(listener.pin().unwrap());
    assert_eq!(agreed(pinned.clone()), b"peer");
    assert_eq!(agreed(pinned.with_alpn(b"http/1.1").unwrap()), b"http/1.1");
}
