//! rustls's errors, in words that name the cause and the remedy.

use std::io;

use platform_core::{Reset, ResetKind};
use rustls::{AlertDescription, CertificateError, Error, InvalidMessage};

use super::{key_kind::UnsupportedKey, pin::NotPinned};

/// The most of a certificate's names that a message shows.
const NAMES_SHOWN: usize = 4;

const NOT_TLS: &str = "if the port is a plain one, dial it with ws://, http:// or tcp://";

fn tls_error(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

/// Why a handshake failed. `unread` is why some of the system's roots are missing.
pub(super) fn handshake(error: &io::Error, unread: Option<&str>) -> String {
    use InvalidMessage::{InvalidContentType, UnknownProtocolVersion};
    match (tls_error(error), unread) {
        (Some(Error::InvalidMessage(InvalidContentType | UnknownProtocolVersion)), _) => {
            format!("the server's reply is not TLS: {NOT_TLS}")
        }
        (Some(error @ Error::InvalidCertificate(CertificateError::UnknownIssuer)), Some(why)) => {
            format!(
                "{}. Some of the system's roots could not be read: {why}",
                words(error)
            )
        }
        (Some(error), _) => words(error),
        (None, _) if error.kind() == io::ErrorKind::UnexpectedEof => {
            format!("the server closed the connection during the handshake: {NOT_TLS}")
        }
        (None, _) => format!("the connection failed during the handshake ({error}): {NOT_TLS}"),
    }
}

/// Why a read failed, if it was TLS that failed and not the socket.
pub(crate) fn explain(error: &io::Error) -> Option<String> {
    tls_error(error).map(words)
}

/// The reset of a stream whose read failed, if it was TLS that failed.
pub(crate) fn protocol_failure(error: &io::Error) -> Option<Reset> {
    explain(error).map(|cause| Reset::new(ResetKind::Protocol, format!("TLS: {cause}")))
}

fn words(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(fault) => {
            format!("the server's certificate {}", certificate(fault))
        }
        Error::AlertReceived(description) => alert(*description),
        Error::DecryptError | Error::InvalidMessage(_) | Error::PeerSentOversizedRecord => {
            "a record from the server is damaged".into()
        }
        Error::PeerIncompatible(detail) => format!(
            "the server lacks TLS 1.2 or 1.3 with forward secrecy, and needs an update ({detail:?})"
        ),
        Error::General(cause) => cause.clone(),
        other => other.to_string(),
    }
}

fn certificate(fault: &CertificateError) -> String {
    use CertificateError as Fault;
    match fault {
        Fault::UnknownIssuer => {
            "leads to no trusted root: the server must send its intermediate certificates too; \
             if its issuer is private or itself, add that root or pin the certificate"
        }
        Fault::NotValidForNameContext { presented, .. } if presented.is_empty() => {
            "has no subjectAltName, and a common name does not count: reissue it with one, or pin it"
        }
        Fault::NotValidForNameContext { expected, presented } => {
            let names: Vec<_> = presented.iter().take(NAMES_SHOWN).map(|name| bare(name)).collect();
            let more = if presented.len() > NAMES_SHOWN { " and more" } else { "" };
            let (expected, names) = (expected.to_str(), names.join(", "));
            return format!("is not for {expected}, but for {names}{more}: dial a name that it has");
        }
        Fault::NotValidForName => "is not for the name that was dialled: dial a name that it has",
        Fault::Expired | Fault::ExpiredContext { .. } => {
            "has expired: it must be renewed, unless this device's clock is wrong"
        }
        Fault::NotValidYet | Fault::NotValidYetContext { .. } => {
            "is not valid yet: check this device's clock"
        }
        Fault::Revoked => "has been revoked: it must be replaced",
        Fault::InvalidPurpose | Fault::InvalidPurposeContext { .. } => {
            "is not for servers: reissue it with the extended key usage serverAuth"
        }
        Fault::BadEncoding => "is malformed",
        Fault::BadSignature => {
            "does not fit a signature: the server lacks its key, or its issuer only has the name of \
             a trusted root, or the chain has an RSA key of under 2048 bits"
        }
        Fault::UnsupportedSignatureAlgorithmContext { .. }
        | Fault::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "is signed in a way that is not supported, such as with SHA-1: reissue it with SHA-256"
        }
        Fault::Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => {
                "is an authority's: make it with CA:FALSE, or pin it"
            }
            Some(webpki::Error::UnsupportedCertVersion) => {
                "is of X.509 version 1, which names no host: reissue it with a subjectAltName, or pin it"
            }
            _ if other.0.is::<NotPinned>() || other.0.is::<UnsupportedKey>() => {
                return other.0.to_string();
            }
            _ => return format!("was refused: {}", other.0),
        },
        other => return format!("was refused: {other}"),
    }
    .into()
}

/// The name in webpki's `DnsName("a.example")` or `IpAddress(192.0.2.1)`, fit for a log line.
fn bare(presented: &str) -> String {
    let name = presented
        .split_once('(')
        .map_or(presented, |(_, name)| name);
    let name = name.trim_matches(['"', ')']).chars().take(253);
    name.map(|c| if c.is_ascii_graphic() { c } else { '?' })
        .collect()
}

fn alert(description: AlertDescription) -> String {
    let cause = match description {
        AlertDescription::NoApplicationProtocol => {
            "speaks none of the ALPN protocols that were offered"
        }
        AlertDescription::CertificateRequired => {
            "wants a client certificate: give one with `Builder::rustls_config`"
        }
        AlertDescription::UnrecognisedName => "does not serve the name that was dialled",
        AlertDescription::ProtocolVersion => "speaks neither TLS 1.2 nor 1.3, and needs an update",
        AlertDescription::HandshakeFailure => {
            "refused the handshake: it may have no cipher in common with us, not serve this name, \
             want a client certificate, or have a kind of key that is not supported, such as P-521 or Ed448"
        }
        other => return format!("the server gave up, with the alert {other:?}"),
    };
    format!("the server {cause}")
}
