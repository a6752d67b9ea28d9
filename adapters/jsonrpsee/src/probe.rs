//! The keep-alive's probe, for a host that cannot ping.

use serde_json::Value;

/// No id of jsonrpsee's, which are numbers, in a string or not.
const ID: &str = "keep-alive-probe";

/// JSON-RPC 2.0 reserves the names that begin with `rpc.`, so this does nothing on any server. The error
/// that it gets is answer enough.
pub(crate) fn request() -> String {
    format!(r#"{{"jsonrpc":"2.0","id":"{ID}","method":"rpc.ping","params":[]}}"#)
}

/// jsonrpsee would end the connection at an answer to a call that it has not made.
pub(crate) fn is_answer(message: &[u8]) -> bool {
    // Searching is far cheaper than parsing every message twice.
    str::from_utf8(message).is_ok_and(|text| text.contains(ID))
        && serde_json::from_slice::<Value>(message).is_ok_and(|answer| answer["id"] == ID)
}
