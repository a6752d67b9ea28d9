//! The files that a client needs to join.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use dev_chain::{CODE_KEY, SLOT_KEY};
use serde_json::json;

use crate::{chain::Chain, node::Node};

/// Writes `TRANSPORT.json`, whose one boot node is on that transport, and `ca.pem`.
pub(crate) fn write_all(directory: &Path, chain: &Chain, node: &Node) -> Result<()> {
    let write = |name: &str, text: &str| {
        fs::create_dir_all(directory)
            .and_then(|()| fs::write(directory.join(name), text))
            .with_context(|| format!("cannot write {name} in {}", directory.display()))
    };
    let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
    for (transport, address) in &node.addresses {
        let spec = json!({
            "name": "Development",
            "id": "dev",
            "chainType": "Local",
            "bootNodes": [address.to_string()],
            "genesis": { "raw": {
                "top": {
                    hex(CODE_KEY): hex(&chain.state.code),
                    hex(SLOT_KEY): hex(&0u64.to_le_bytes()),
                },
                "childrenDefault": {},
            } },
        });
        write(&format!("{transport}.json"), &spec.to_string())?;
    }
    write("ca.pem", &node.certificate_pem)
}
