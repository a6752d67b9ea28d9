//! `ws://` and `wss://` URLs.

use super::{
    Address, AddressError, AddressErrorKind, Family, Host, Target, Transport, error::printable,
    parse_port, split_before,
};

pub(super) fn default_port(transport: Transport) -> u16 {
    match transport {
        Transport::SecureWebSocket => 443,
        _ => 80,
    }
}

pub(super) fn parse(text: &str) -> Result<Address, AddressError> {
    let (scheme, rest) = split_before(text, b":");
    let (Some(rest), true) = (rest.strip_prefix("://"), is_scheme(scheme)) else {
        return Err(no_scheme(text));
    };
    let transport = match scheme.to_ascii_lowercase().as_str() {
        "ws" => Transport::WebSocket,
        "wss" => Transport::SecureWebSocket,
        other => {
            let hint = match other {
                "https" => "wss://",
                "http" => "ws://",
                _ => "ws://, wss:// or a multiaddress such as /dns/HOST/tcp/PORT",
            };
            let parts = [&printable(other), ":// cannot be dialled: use ", hint];
            return Err(AddressError::new(AddressErrorKind::Unsupported, &parts));
        }
    };
    let (authority, target) = split_before(rest, b"/?");
    if rest.bytes().any(|byte| byte == b'#') {
        return Err(AddressError::malformed(
            "a WebSocket URL has no fragment: write # as %23",
        ));
    }
    let (host, port) = parse_authority(authority)?;
    let mut address = Address::new(host, port.unwrap_or(default_port(transport)), transport);
    address.target = Target::new(target.bytes())?;
    Ok(address)
}

fn is_scheme(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    !text.is_empty() && text.bytes().all(allowed)
}

fn parse_authority(text: &str) -> Result<(Host, Option<u16>), AddressError> {
    // The text is not quoted, as it may hold a password.
    if text.bytes().any(|byte| byte == b'@') {
        return Err(AddressError::unsupported(
            "the host has a user name or password before it",
        ));
    }
    let invalid = || AddressError::invalid(text, "a host and port; an IPv6 address goes in [ ]");
    let (host, port) = match text.strip_prefix('[') {
        Some(rest) => {
            let (ip, rest) = split_before(rest, b"]");
            let port = rest.strip_prefix(']').ok_or_else(invalid)?;
            (Host::parse_ip(ip, Family::V6)?, port)
        }
        None if text.bytes().filter(|&byte| byte == b':').count() > 1 => return Err(invalid()),
        None => {
            let (host, port) = split_before(text, b":");
            (host.parse()?, port)
        }
    };
    match port.strip_prefix(':') {
        Some(port) => Ok((host, Some(parse_port(port)?))),
        None if port.is_empty() => Ok((host, None)),
        None => Err(invalid()),
    }
}

/// `host:port` could mean either transport, so the error spells out both.
fn no_scheme(text: &str) -> AddressError {
    let Ok((_, Some(_))) = parse_authority(text) else {
        return AddressError::invalid(text, "a multiaddress or a ws:// or wss:// URL");
    };
    let (protocol, (host, rest)) = match text.strip_prefix('[') {
        Some(rest) => ("/ip6/", split_before(rest, b"]")),
        None => {
            let parts = split_before(text, b":");
            let is_ip = Host::parse_ip(parts.0, Family::V4).is_ok();
            (if is_ip { "/ip4/" } else { "/dns/" }, parts)
        }
    };
    let port = rest.trim_start_matches([']', ':']);
    let parts = [
        "it names no transport: write ",
        protocol,
        host,
        "/tcp/",
        port,
        " for TCP, or ws://",
        text,
        " for WebSocket",
    ];
    AddressError::new(AddressErrorKind::Malformed, &parts)
}
