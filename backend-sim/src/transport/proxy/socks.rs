//! The proxy's side of SOCKS5 (RFC 1928), with a password (RFC 1929).

use std::net::IpAddr;

use platform_core::{Address, ConnectErrorKind as Kind, Host};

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

async fn read<const N: usize>(socket: &mut Socket) -> Option<[u8; N]> {
    socket.read_exact(N).await.ok()??.try_into().ok()
}

/// Bytes that follow their length.
async fn read_counted(socket: &mut Socket) -> Option<Vec<u8>> {
    let [length] = read(socket).await?;
    socket.read_exact(length.into()).await.ok()?
}

/// Reads up to the peer that is asked for. As Tor does, it takes any credentials.
pub(super) async fn read_request(socket: &mut Socket) -> Option<Address> {
    if read(socket).await? != [VERSION] {
        return None;
    }
    if read_counted(socket).await?.contains(&PASSWORD) {
        socket.write(&[VERSION, PASSWORD]);
        let [_version] = read(socket).await?;
        let _user = read_counted(socket).await?;
        let _password = read_counted(socket).await?;
        socket.write(&[PASSWORD_VERSION, SUCCEEDED]);
    } else {
        socket.write(&[VERSION, NO_AUTHENTICATION]);
    }
    let [VERSION, CONNECT, _reserved, kind] = read(socket).await? else {
        return None;
    };
    let host: Host = match kind {
        IPV4 => IpAddr::from(read::<4>(socket).await?).into(),
        IPV6 => IpAddr::from(read::<16>(socket).await?).into(),
        DOMAIN_NAME => str::from_utf8(&read_counted(socket).await?)
            .ok()?
            .parse()
            .ok()?,
        _ => return None,
    };
    Some(Address::tcp(host, u16::from_be_bytes(read(socket).await?)))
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
