//! SOCKS5 (RFC 1928), with a password (RFC 1929) and Tor's extended errors.
//!
//! tokio-socks 0.5.3 would drop the code of an extended error, and refuse a log-in that curl takes.

use alloc::{format, string::ToString, vec, vec::Vec};
use core::net::IpAddr;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use platform_core::{Address, ConnectErrorKind as Kind, Host};

use super::Failure;

const VERSION: u8 = 5;
const PASSWORD_VERSION: u8 = 1;
const SUCCEEDED: u8 = 0;
const CONNECT: u8 = 1;
const RESERVED: u8 = 0;

// Methods of authentication.
const NO_AUTHENTICATION: u8 = 0;
const PASSWORD: u8 = 2;
const NO_ACCEPTABLE_METHOD: u8 = 0xff;

// Types of address.
const IPV4: u8 = 1;
const DOMAIN_NAME: u8 = 3;
const IPV6: u8 = 4;

fn proxy(cause: &str) -> Failure {
    Failure::Proxy(cause.into())
}

fn not_socks() -> Failure {
    proxy("its answer is not SOCKS5")
}

async fn read<const N: usize>(socket: &mut (impl AsyncRead + Unpin)) -> Result<[u8; N], Failure> {
    let mut bytes = [0; N];
    socket.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Adds `text` after its length.
fn push_counted(message: &mut Vec<u8>, text: &str) -> Result<(), Failure> {
    let length = u8::try_from(text.len());
    message.push(length.map_err(|_| proxy("SOCKS5 takes no name above 255 bytes"))?);
    message.extend(text.as_bytes());
    Ok(())
}

pub(super) async fn authenticate(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    credentials: Option<(&str, &str)>,
) -> Result<(), Failure> {
    let greeting: &[u8] = match credentials {
        Some(_) => &[VERSION, 2, NO_AUTHENTICATION, PASSWORD],
        None => &[VERSION, 1, NO_AUTHENTICATION],
    };
    socket.write_all(greeting).await?;
    let (user, password) = match (read(&mut socket).await?, credentials) {
        ([VERSION, NO_AUTHENTICATION], _) => return Ok(()),
        ([VERSION, PASSWORD], Some(credentials)) => credentials,
        ([VERSION, PASSWORD | NO_ACCEPTABLE_METHOD], None) => {
            return Err(proxy("it wants credentials"));
        }
        ([VERSION, NO_ACCEPTABLE_METHOD], Some(_)) => return Err(proxy("it takes no password")),
        _ => return Err(not_socks()),
    };

    let mut request = vec![PASSWORD_VERSION];
    push_counted(&mut request, user)?;
    push_counted(&mut request, password)?;
    socket.write_all(&request).await?;
    // Some servers answer with the version of SOCKS, and not that of the method.
    match read(&mut socket).await? {
        [PASSWORD_VERSION | VERSION, SUCCEEDED] => Ok(()),
        [PASSWORD_VERSION | VERSION, _] => Err(proxy("it refused the credentials")),
        _ => Err(not_socks()),
    }
}

pub(super) async fn connect(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    peer: &Address,
) -> Result<(), Failure> {
    let mut request = vec![VERSION, CONNECT, RESERVED];
    match peer.host() {
        Host::Ip(IpAddr::V4(ip)) => request.extend([IPV4].into_iter().chain(ip.octets())),
        Host::Ip(IpAddr::V6(ip)) => request.extend([IPV6].into_iter().chain(ip.octets())),
        name => {
            request.push(DOMAIN_NAME);
            push_counted(&mut request, &name.to_string())?;
        }
    }
    request.extend(peer.port().to_be_bytes());
    socket.write_all(&request).await?;

    // A failure is judged by its code alone, since a server may hang up before the rest.
    match read(&mut socket).await? {
        [VERSION, SUCCEEDED] => {}
        [VERSION, code] => return Err(explain(code)),
        _ => return Err(not_socks()),
    }
    let address_length = match read(&mut socket).await? {
        [_, IPV4] => 4,
        [_, IPV6] => 16,
        [_, DOMAIN_NAME] => read::<1>(&mut socket).await?[0].into(),
        _ => return Err(not_socks()),
    };
    let mut bound_address_and_port = vec![0; address_length + size_of::<u16>()];
    Ok(socket.read_exact(&mut bound_address_and_port).await?)
}

/// The codes of RFC 1928, 6, and those that Tor sends from a port with `ExtendedErrors`.
fn explain(code: u8) -> Failure {
    let unreachable = |cause: &str| Failure::Peer(Kind::Unreachable, cause.into());
    let timed_out = |cause: &str| Failure::Peer(Kind::TimedOut, cause.into());
    match code {
        // Proxies say this of a name that does not resolve.
        0x01 => unreachable("it gives no reason"),
        0x02 => proxy("its rules forbid this connection"),
        0x03 => unreachable("the network is unreachable"),
        0x04 => unreachable("the host is unknown or unreachable"),
        0x05 => Failure::Peer(Kind::Refused, "nothing listens there".into()),
        0x06 => timed_out("no answer came in time"),
        0x07 => proxy("it makes no connections"),
        0x08 => unreachable("it has no route to such addresses"),
        0xf0 => unreachable("the onion service's descriptor was not found: it is likely offline"),
        0xf1 => unreachable("the onion service's descriptor is invalid"),
        0xf2 => unreachable("the introduction to the onion service failed: it is likely offline"),
        0xf3 => unreachable("the rendezvous with the onion service failed"),
        0xf4 => unreachable("the onion service wants client authorization, and Tor has none"),
        0xf5 => unreachable("the onion service's client authorization in Tor is wrong"),
        0xf6 => unreachable("the onion address is invalid"),
        0xf7 => timed_out("the introduction to the onion service timed out"),
        _ => Failure::Proxy(format!("it failed with the unknown code {code:#04x}")),
    }
}
