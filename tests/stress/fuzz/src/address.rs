//! Addresses, against themselves and against five other parsers. None is dialled.

use std::net::IpAddr;

use multiaddr::{Multiaddr, Protocol};
use platform_core::{Address, Host, PeerId, Transport};

/// Parses `input` as an address, and each of its parts as a host and as a peer id.
pub fn address(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else {
        return;
    };
    text.split(['/', '[', ']']).take(16).for_each(check_part);
    match text.parse::<Address>() {
        Ok(address) => {
            check_printed(&address);
            check_url(&address);
            check_multiaddr(text, &address);
        }
        Err(error) => {
            let is_printable = error.message().bytes().all(|b| matches!(b, b' '..=b'~'));
            assert!(is_printable, "unfit for a log: {:?}", error.message());
        }
    }
    if let Ok(address) = Address::websocket(IpAddr::from([127, 0, 0, 1]), 1).with_path(text) {
        check_printed(&address);
        check_url(&address);
    }
}

fn check_part(part: &str) {
    let ip = match part.parse() {
        Ok(Host::Ip(ip)) => Some(ip),
        _ => None,
    };
    assert_eq!(ip, part.parse().ok(), "{part:?} as an IP address");

    // Longer text is no peer id, and base58 takes quadratic time.
    let theirs = (part.len() < 100).then(|| multiaddr::PeerId::from_bytes(&multihash(part)?).ok());
    let theirs = theirs.flatten().map(|id| id.to_bytes());
    // rust-libp2p also takes an empty key, and a SHA-256 hash of any length.
    let theirs = theirs.filter(|id| matches!(id[..], [0, 1..=42, ..] | [0x12, 32, ..]));
    let ours = part.parse::<PeerId>().ok().map(|id| id.to_bytes());
    assert_eq!(ours, theirs, "{part:?} as a peer id");
    if let (Ok(ours), Some(bytes)) = (part.parse::<PeerId>(), theirs) {
        assert_eq!(ours.as_str(), bs58::encode(bytes).into_string());
    }
}

/// The bytes of a peer id in base58, or of one in a CID in base32.
fn multihash(text: &str) -> Option<Vec<u8>> {
    let Some(cid) = text.strip_prefix('b') else {
        return bs58::decode(text).into_vec().ok();
    };
    let upper = cid.to_ascii_uppercase();
    let bytes = data_encoding::BASE32_NOPAD.decode(upper.as_bytes()).ok()?;
    let multihash = bytes.strip_prefix(&[0x01, 0x72])?;
    (cid == cid.to_ascii_lowercase()).then(|| multihash.to_vec())
}

fn check_printed(address: &Address) {
    let printed = address.to_string();
    assert!(printed.bytes().all(|b| b.is_ascii_graphic()), "{printed:?}");
    assert_eq!(printed.parse().as_ref(), Ok(address));
}

/// A browser must dial the host and port that the policy has judged, and no other.
fn check_url(address: &Address) {
    let Some(text) = address.url() else {
        return;
    };
    assert!(text.bytes().all(|b| b.is_ascii_graphic()), "{text:?}");
    let host = (address.server_name().cloned()).map_or(address.host().clone(), Host::from);
    let ours: Address = text.parse().expect("its own URL");
    assert_eq!(
        (ours.host().to_string(), ours.port(), ours.path()),
        (host.to_string(), address.port(), address.path())
    );

    let theirs = match url::Url::parse(&text) {
        // We take an xn-- label on trust. If it is not Punycode, the dial fails.
        Err(url::ParseError::IdnaError) if text.contains("xn--") => return,
        parsed => parsed.expect("a URL by the standard"),
    };
    let expected = match &host {
        Host::Ip(IpAddr::V4(ip)) => url::Host::Ipv4(*ip),
        Host::Ip(IpAddr::V6(ip)) => url::Host::Ipv6(*ip),
        Host::Name(name, _) => url::Host::Domain(name.as_str()),
        other => panic!("{other} is not a host of a URL"),
    };
    assert_eq!(theirs.host(), Some(expected), "{text}");
    assert_eq!(theirs.port_or_known_default(), Some(address.port()));
    assert_eq!((theirs.username(), theirs.fragment()), ("", None), "{text}");
}

fn check_multiaddr(text: &str, ours: &Address) {
    let Ok(theirs) = text.parse::<Multiaddr>() else {
        return;
    };
    let mut certhashes = Vec::new();
    for protocol in &theirs {
        match protocol {
            Protocol::Ip4(ip) => assert_eq!(ours.host(), &Host::from(ip)),
            Protocol::Ip6(ip) => assert_eq!(ours.host(), &Host::from(ip)),
            Protocol::Tcp(port) | Protocol::Udp(port) => assert_eq!(ours.port(), port),
            Protocol::Certhash(hash) => certhashes.push(hash.digest().to_vec()),
            Protocol::P2p(id) => {
                assert_eq!(ours.peer_id().map(PeerId::to_bytes), Some(id.to_bytes()));
            }
            _ => {}
        }
    }
    assert_eq!(certhashes, ours.certhashes());
    assert!(ours.transport() != Transport::WebRtcDirect || certhashes.len() == 1);
}
