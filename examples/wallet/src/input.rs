//! What a person types, checked once for the command and the page.
//!
//! No error quotes its input: a node's URL often holds an API key, and people paste private keys by mistake.

use alloy_primitives::Address;

const ADDRESS_DIGITS: usize = 40;
const KEY_DIGITS: usize = 64;

/// The HTTP URL of the same place as `node`, which must be a WebSocket's.
pub(crate) fn http_twin(node: &str) -> Result<String, &'static str> {
    let (scheme, rest) = node.split_once("://").unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "ws" => Ok(format!("http://{rest}")),
        "wss" => Ok(format!("https://{rest}")),
        "http" => Err("new blocks come over WebSocket: begin the node's URL with ws://"),
        "https" => Err("new blocks come over WebSocket: begin the node's URL with wss://"),
        _ => Err("the node's URL must begin with ws:// or wss://, as in ws://127.0.0.1:8545"),
    }
}

/// The adapter would take a WebSocket's URL too.
pub(crate) fn check_http(url: &str) -> Result<(), &'static str> {
    let (scheme, _) = url.split_once("://").unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "http" | "https" => Ok(()),
        _ => Err("the HTTP URL must begin with http:// or https://"),
    }
}

pub(crate) fn parse_account(text: &str) -> Result<Address, String> {
    let digits = (text.strip_prefix("0x").or(text.strip_prefix("0X"))).unwrap_or(text);
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(
            "the account must be an address, 0x and 40 hex digits: not a name or a seed phrase"
                .into(),
        );
    }
    if digits.len() == KEY_DIGITS {
        return Err(
            "the account looks like a private key or a hash: give the address, of 40 hex digits"
                .into(),
        );
    }
    let account: Address = digits.parse().map_err(|_| {
        let count = digits.len();
        format!("the account has {count} hex digits, and an address has {ADDRESS_DIGITS}")
    })?;
    // EIP-55: mixed case is a checksum.
    let is_mixed = digits != digits.to_lowercase() && digits != digits.to_uppercase();
    if is_mixed && !account.to_checksum(None).ends_with(digits) {
        return Err("the account's checksum is wrong: look for a typing mistake".into());
    }
    Ok(account)
}
