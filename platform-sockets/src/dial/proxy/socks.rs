//! SOCKS5. tokio-socks speaks it on any socket, and brings no tokio.

use futures::{AsyncRead, AsyncWrite};
use platform_core::{Address, ConnectErrorKind as Kind};
use tokio_socks::{Error, io::Compat, tcp::Socks5Stream};

use super::Failure;

pub(super) async fn open(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    peer: &Address,
    credentials: Option<(&str, &str)>,
) -> Result<(), Failure> {
    // The library sends an IP address as one, and looks up no name.
    let (socket, peer) = (Compat::new(socket), (peer.host().to_string(), peer.port()));
    let opened = match credentials {
        Some((user, password)) => {
            Socks5Stream::connect_with_password_and_socket(socket, peer, user, password).await
        }
        None => Socks5Stream::connect_with_socket(socket, peer).await,
    };
    opened
        .map(drop)
        .map_err(|error| explain(error, credentials.is_some()))
}

fn explain(error: Error, has_credentials: bool) -> Failure {
    let peer = |kind, cause: &str| Failure::Peer(kind, cause.into());
    let proxy = |cause: &str| Failure::Proxy(cause.into());
    match error {
        Error::Io(error) => error.into(),
        Error::ConnectionRefused => peer(Kind::Refused, "nothing listens there"),
        Error::TtlExpired => peer(Kind::TimedOut, "no answer came in time"),
        Error::HostUnreachable => peer(Kind::Unreachable, "the host is unknown or unreachable"),
        Error::NetworkUnreachable => peer(Kind::Unreachable, "the network is unreachable"),
        Error::AddressTypeNotSupported => {
            peer(Kind::Unreachable, "it has no route to such addresses")
        }
        // Proxies say this of a name that does not resolve.
        Error::GeneralSocksServerFailure => peer(Kind::Unreachable, "it gives no reason"),
        Error::ConnectionNotAllowedByRuleset => proxy("its rules forbid this connection"),
        Error::CommandNotSupported => proxy("it makes no connections"),
        Error::PasswordAuthFailure(_) => proxy("it refused the credentials"),
        Error::NoAcceptableAuthMethods if has_credentials => proxy("it takes no password"),
        Error::NoAcceptableAuthMethods | Error::AuthorizationRequired => {
            proxy("it wants credentials")
        }
        _ => proxy("its answer is not SOCKS5"),
    }
}
