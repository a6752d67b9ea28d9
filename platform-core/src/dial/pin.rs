//! A certificate's SHA-256 fingerprint: as tools print it, or as its server shows it.

use alloc::vec::Vec;

use crate::OptionError;
use crate::{Address, ConnectError, ConnectErrorKind, DialOptions, Network};

const SHA_1_DIGITS: usize = 40;
const SHA_1: &str = "the pin is a SHA-1 fingerprint: take the certificate's SHA-256 one";

/// Reads a pin for [`DialOptions::with_pin`](crate::DialOptions::with_pin), as it is pasted from
/// OpenSSL, keytool, `sha256sum` or a browser: 64 hex digits, with any colons, dashes or spaces, and
/// with a label that names SHA-256 or with none.
///
/// ```
/// let printed = format!("sha256 Fingerprint={}\n", ["AB"; 32].join(":"));
/// assert_eq!(platform_core::parse_pin(&printed)?, [0xab; 32]);
/// # Ok::<(), platform_core::OptionError>(())
/// ```
pub fn parse_pin(text: &str) -> Result<[u8; 32], OptionError> {
    let refused = |cause| OptionError::new("pin", cause);
    let text = text.trim_matches(is_separator).to_ascii_lowercase();
    // The forms of curl, OkHttp and RFC 7469.
    if text.starts_with("sha256/") || text.starts_with("pin-sha256") {
        return Err(refused(
            "the pin is the hash of a public key: take the whole certificate's SHA-256 fingerprint",
        ));
    }
    if text.starts_with("sha1") || text.starts_with("sha-1") {
        return Err(refused(SHA_1));
    }
    let hex = without_label(&text);
    let digits = hex.strip_prefix("0x").unwrap_or(hex).chars();
    let digits = digits.filter(|&c| !is_separator(c)).map(|c| c.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>().unwrap_or_default();
    let mut pin = [0; 32];
    match digits.len() {
        SHA_1_DIGITS => return Err(refused(SHA_1)),
        length if length == 2 * pin.len() => {}
        _ => return Err(refused("a pin must be a SHA-256 hash: 64 hex digits")),
    }
    for (byte, pair) in pin.iter_mut().zip(digits.chunks_exact(2)) {
        *byte = (pair[0] << 4 | pair[1]) as u8;
    }
    Ok(pin)
}

/// Gives the pin of the certificate that a server shows, for trust on first use. It sends the server
/// nothing beyond the start of a TLS handshake. `options` can name a proxy.
///
/// Anyone on the path can answer, so never let the result replace a pin that you have. Store it
/// once a dial [`with_pin`](DialOptions::with_pin) has shown that the server holds the key.
pub async fn fetch_pin(
    network: &impl Network,
    address: &Address,
    options: DialOptions,
) -> Result<[u8; 32], ConnectError> {
    // No certificate has this hash, so the dial fails, and its error has the real one.
    match network
        .connect_stream(address, options.with_pin([0; 32]))
        .await
    {
        Err(refusal) => refusal.certificate_sha256().ok_or(refusal),
        Ok(_) => Err(ConnectError::new(
            ConnectErrorKind::Unsupported,
            "this platform ignores pins",
        )),
    }
}

/// Windows's certificate dialog copies a left-to-right mark, and its editors write a byte-order mark.
fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ':' | '-' | '"' | '\'' | '\u{200e}' | '\u{feff}')
}

/// What follows a label such as `sha256 fingerprint=`, `sha-256:` or `sha2-256(stdin)=`.
fn without_label(text: &str) -> &str {
    let mut names = ["sha256", "sha-256", "sha2-256"].into_iter();
    let Some(rest) = names.find_map(|name| text.strip_prefix(name)) else {
        return text;
    };
    let rest = rest.rsplit_once('=').map_or(rest, |(_, value)| value);
    let rest = rest.trim_start_matches(is_separator);
    rest.strip_prefix("fingerprint").unwrap_or(rest)
}
