//! Both sides of SOCKS5 (RFC 1928), with a password (RFC 1929).

use std::net::IpAddr;

use platform_core::{Address, ConnectErrorKind as Kind, Host};

use super::{Refusal, proxys_fault};
use crate::transport::socket::Socket;

const VERSION: u8 = 5;
const PASSWORD_VERSION: u8 = 1;
const CONNECT: u8 = 1;
const RESERVED: u8 = 0;

// Methods of authentication.
const NO_AUTHENTICATION: u8 = 0;
const PASSWORD: u8 = 2;

// Types of address.
const IPV4: u8 = 1;
const DOMAIN_NAME: u8 = 3;
const IPV6: u8 = 4;

// Replies.
const SUCCEEDED: u8 = 0;
const HOST_UNREACHABLE: u8 = 4;
const CONNECTION_REFUSED: u8 = 5;
const TTL_EXPIRED: u8 = 6;

async fn read_bytes(socket: &mut Socket, length: usize) -> Result<Vec<u8>, Refusal> {
    let bytes = socket.read_exact(length).await.map_err(proxys_fault)?;
    bytes.ok_or_else(|| proxys_fault("it closed the connection before it had answered"))
}

async fn read<const N: usize>(socket: &mut Socket) -> Result<[u8; N], Refusal> {
    let bytes = read_bytes(socket, N).await?;
    Ok(std::array::from_fn(|place| bytes[place]))
}

/// Bytes that follow their length.
async fn read_counted(socket: &mut Socket) -> Result<Vec<u8>, Refusal> {
    let [length] = read(socket).await?;
    read_bytes(socket, length.into()).await
}

/// A name and credentials are both checked to fit when they are made.
fn counted(text: &str) -> Vec<u8> {
    [&[text.len() as u8], text.as_bytes()].concat()
}

fn not_socks() -> Refusal {
    proxys_fault("its answer is not SOCKS5")
}

/// The end of a request or a reply: a reserved byte, a host and a port.
async fn read_address(socket: &mut Socket) -> Result<(String, u16), Refusal> {
    let host = match read(socket).await? {
        [_, IPV4] => IpAddr::from(read::<4>(socket).await?).to_string(),
        [_, IPV6] => IpAddr::from(read::<16>(socket).await?).to_string(),
        [_, DOMAIN_NAME] => String::from_utf8_lossy(&read_counted(socket).await?).into(),
        _ => return Err(not_socks()),
    };
    Ok((host, u16::from_be_bytes(read(socket).await?)))
}

pub(super) async fn greet(
    socket: &mut Socket,
    credentials: Option<(&str, &str)>,
) -> Result<(), Refusal> {
    socket.write(match credentials {
        Some(_) => &[VERSION, 2, NO_AUTHENTICATION, PASSWORD],
        None => &[VERSION, 1, NO_AUTHENTICATION],
    });
    let (user, password) = match (read(socket).await?, credentials) {
        ([VERSION, NO_AUTHENTICATION], _) => return Ok(()),
        ([VERSION, PASSWORD], Some(credentials)) => credentials,
        ([VERSION, _], Some(_)) => return Err(proxys_fault("it takes no password")),
        ([VERSION, _], None) => return Err(proxys_fault("it wants credentials")),
        _ => return Err(not_socks()),
    };
    socket.write(&[vec![PASSWORD_VERSION], counted(user), counted(password)].concat());
    match read(socket).await? {
        [PASSWORD_VERSION | VERSION, SUCCEEDED] => Ok(()),
        [PASSWORD_VERSION | VERSION, _] => Err(proxys_fault("it refused the credentials")),
        _ => Err(not_socks()),
    }
}

pub(super) async fn connect(socket: &mut Socket, peer: &Address) -> Result<(), Refusal> {
    let (kind, host) = match peer.host() {
        Host::Ip(IpAddr::V4(ip)) => (IPV4, ip.octets().into()),
        Host::Ip(IpAddr::V6(ip)) => (IPV6, ip.octets().into()),
        name => (DOMAIN_NAME, counted(&name.to_string())),
    };
    let port = peer.port().to_be_bytes();
    socket.write(&[&[VERSION, CONNECT, RESERVED, kind][..], &host, &port].concat());
    match read(socket).await? {
        [VERSION, SUCCEEDED] => read_address(socket).await.map(drop),
        [VERSION, code] => Err((kind_of(code), format!("it answered with code {code:#04x}"))),
        _ => Err(not_socks()),
    }
}

/// As the native backends read a reply. The codes from 0xf0 on are Tor's, for onion services.
fn kind_of(code: u8) -> Kind {
    match code {
        CONNECTION_REFUSED => Kind::Refused,
        TTL_EXPIRED | 0xf7 => Kind::TimedOut,
        0x01 | 0x03 | HOST_UNREACHABLE | 0x08 | 0xf0..=0xf6 => Kind::Unreachable,
        _ => Kind::Proxy,
    }
}

/// The proxy's side, up to the peer that is asked for. As Tor does, it takes any credentials.
pub(super) async fn read_request(socket: &mut Socket) -> Option<Address> {
    read(socket)
        .await
        .ok()
        .filter(|start| *start == [VERSION])?;
    if read_counted(socket).await.ok()?.contains(&PASSWORD) {
        socket.write(&[VERSION, PASSWORD]);
        read::<1>(socket).await.ok()?;
        for _ in ["the user", "the password"] {
            read_counted(socket).await.ok()?;
        }
        socket.write(&[PASSWORD_VERSION, SUCCEEDED]);
    } else {
        socket.write(&[VERSION, NO_AUTHENTICATION]);
    }
    read(socket)
        .await
        .ok()
        .filter(|start| *start == [VERSION, CONNECT])?;
    let (host, port) = read_address(socket).await.ok()?;
    Some(Address::tcp(host.parse::<Host>().ok()?, port))
}

pub(super) fn answer(socket: &Socket, failure: Option<Kind>) {
    let code = match failure {
        None => SUCCEEDED,
        Some(Kind::Refused) => CONNECTION_REFUSED,
        Some(Kind::TimedOut) => TTL_EXPIRED,
        Some(_) => HOST_UNREACHABLE,
    };
    socket.write(&[VERSION, code, RESERVED, IPV4, 0, 0, 0, 0, 0, 0]);
}
