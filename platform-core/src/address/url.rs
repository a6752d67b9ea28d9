//! `ws://`, `wss://`, `tcp://` and `tls://` URLs.

use super::{
    Address, Family, HostKind, NO_PATH, Transport,
    error::{Fault, Parsed},
    scan::{Scanner, has, is_one_of, is_word},
};

const FORMS: &str = "a multiaddress or a ws://, wss://, tcp:// or tls:// URL";

pub(super) fn default_port(transport: Transport) -> u16 {
    match transport {
        Transport::SecureWebSocket => 443,
        _ => 80,
    }
}

/// Reads a URL into a blank `address`.
pub(super) fn read(text: &[u8], address: &mut Address) -> Parsed {
    let mut rest = Scanner(text);
    let scheme = rest.until(b":");
    match rest.0 {
        [b':', b'/', b'/', after @ ..] if !scheme.is_empty() && is_word(scheme, b"+-.") => {
            rest.0 = after;
        }
        _ => return Err(no_scheme(text, address)),
    }
    address.transport = if is_one_of(scheme, "ws") {
        Transport::WebSocket
    } else if is_one_of(scheme, "wss") {
        Transport::SecureWebSocket
    } else if is_one_of(scheme, "tcp") {
        Transport::Tcp
    } else if is_one_of(scheme, "tls ssl") {
        Transport::Tls
    } else {
        return Err(other_scheme(scheme));
    };
    if has(rest.0, b'#') {
        return Err(Fault::malformed("the URL has a fragment: write # as %23"));
    }
    address.port = default_port(address.transport);
    let authority = read_authority(rest.until(b"/?"), address);
    // A password with a slash in it ends the authority early.
    if authority.is_err() && has(text, b'@') {
        return Err(Fault::unsupported(
            "the host has a user name or password before it",
        ));
    }
    authority?;
    match rest.0 {
        [] | [b'/'] => Ok(()),
        path if address.transport.is_websocket() => address.target.read(path, false),
        _ => Err(Fault::malformed(NO_PATH)),
    }
}

/// An authority's host, without brackets, and then the rest. `None` if the brackets are wrong.
fn split_authority(text: &[u8]) -> Option<(&[u8], Scanner<'_>)> {
    let mut rest = Scanner(text);
    let bracketed = rest.skip(b'[');
    let host = rest.until(if bracketed { b"]" } else { b":" });
    let well_formed = if bracketed {
        rest.skip(b']') && (rest.is_empty() || rest.0[0] == b':')
    } else {
        !has(rest.0.get(1..).unwrap_or_default(), b':')
    };
    well_formed.then_some((host, rest))
}

fn read_authority(text: &[u8], address: &mut Address) -> Parsed {
    let Some((host, mut port)) = split_authority(text) else {
        return Err(Fault::invalid(
            b"...",
            "a host and port; an IPv6 address goes in [ ]",
        ));
    };
    match text {
        [b'[', ..] => address.host.read_ip(host, Family::V6)?,
        _ => address.host.read(host, Family::Any)?,
    }
    port.skip(b':');
    // Only WebSocket has default ports.
    if port.is_empty() && address.transport.is_websocket() {
        return Ok(());
    }
    address.read_port(port.0)
}

fn other_scheme(scheme: &[u8]) -> Fault {
    let advice = if is_one_of(scheme, "http") {
        "ws:// for WebSocket, or platform-http for HTTP"
    } else if is_one_of(scheme, "https") {
        "wss:// for WebSocket, or platform-http for HTTP"
    } else {
        FORMS
    };
    Fault::unsupported("")
        .quote(scheme)
        .and(":// cannot be dialled: use ")
        .and(advice)
}

/// `host:port` could mean either transport, so the error spells out both.
fn no_scheme(text: &[u8], address: &mut Address) -> Fault {
    let is_authority = read_authority(text, address).is_ok();
    let Some((host, Scanner([b':', port @ ..]))) = split_authority(text).filter(|_| is_authority)
    else {
        return Fault::malformed("it is not ").and(FORMS);
    };
    let protocol = match address.host.kind() {
        HostKind::Ipv4 => "/ip4/",
        HostKind::Ipv6 => "/ip6/",
        HostKind::Name => "/dns/",
    };
    Fault::malformed("it names no transport: write ")
        .and(protocol)
        .show(host)
        .and("/tcp/")
        .show(port)
        .and(" for TCP, or ws://")
        .show(text)
        .and(" for WebSocket")
}
