//! Which addresses are dialled here, which are left to another transport, and which are refused.
//!
//! `or_transport` hands the next transport whatever is `MultiaddrNotSupported`. That one knows nothing
//! of the platform's proxy or policy, and peers choose the addresses.

use std::io;

use libp2p_core::{
    Multiaddr,
    multiaddr::Protocol,
    transport::{DialOpts, TransportError},
};
use platform_core::{
    Address, ConnectError, ConnectErrorKind, Name, Network, Restriction, Transport,
};

/// The address to dial on `platform`. `has_resolver` says that the next transport only looks up
/// `/dnsaddr`, and dials what it finds on the same platform.
pub(crate) fn screen(
    platform: &impl Network,
    multiaddr: Multiaddr,
    options: DialOpts,
    has_resolver: bool,
) -> Result<Address, TransportError<io::Error>> {
    let refusal = match dialable(platform, &multiaddr, options) {
        Ok(address) => return Ok(address),
        Err(refusal) => refusal,
    };
    let is_for_resolver =
        has_resolver && matches!(multiaddr.iter().next(), Some(Protocol::Dnsaddr(_)));
    let obstacle = match platform.restriction() {
        _ if refusal.kind() == ConnectErrorKind::Forbidden => {
            return Err(TransportError::Other(refusal.into()));
        }
        _ if has_name_for_proxy(&multiaddr) => "might look up a name that no resolver may see",
        Restriction::None => return Err(TransportError::MultiaddrNotSupported(multiaddr)),
        Restriction::Policy if is_for_resolver => {
            return Err(TransportError::MultiaddrNotSupported(multiaddr));
        }
        Restriction::Policy => "would be outside the policy",
        Restriction::Proxy => "would go round the proxy",
        _ => "might go round a proxy or a policy",
    };
    let cause = format!("{}; another transport {obstacle}", refusal.message());
    let error = ConnectError::new(ConnectErrorKind::Unsupported, cause);
    Err(TransportError::Other(error.into()))
}

fn dialable(
    platform: &impl Network,
    multiaddr: &Multiaddr,
    options: DialOpts,
) -> Result<Address, ConnectError> {
    let unsupported = |cause| Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
    let address = Address::try_from(multiaddr)?;
    if !platform.supports(address.kind()) {
        return Err(platform.refusal(&address));
    }
    if address.transport() == Transport::Tls {
        return unsupported("a bare `/tls` is libp2p's own TLS handshake, and this has only Noise");
    }
    if !options.role.is_dialer() {
        return unsupported("hole punching dials in the role of a listener, and this only dials");
    }
    Ok(address)
}

fn has_name_for_proxy(multiaddr: &Multiaddr) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Dnsaddr};
    multiaddr.iter().any(|protocol| match protocol {
        // A resolver also takes names that are none of ours, so only the last labels are parsed.
        Dns(name) | Dns4(name) | Dns6(name) | Dnsaddr(name) => {
            let starts = name.match_indices('.').map(|(dot, _)| dot + 1);
            let mut domains = starts.chain([0]).map(|start| name[start..].parse::<Name>());
            domains.any(|domain| domain.is_ok_and(|domain| domain.needs_proxy()))
        }
        _ => false,
    })
}
