//! smoldot on the wasm backend. `follow.js` drives it through JSON-RPC.
//!
//! The chain spec, the requests and the responses all cross the boundary by buffer index.

use std::{cell::RefCell, error::Error, iter, num::NonZero};

use adapter_smoldot::SmoldotPlatform;
use backend_wasm::WasmPlatform;
use platform_core::Spawn;
use smoldot_light::{AddChainConfig, AddChainConfigJsonRpc, ChainId, Client};

thread_local! {
    static CHAIN: RefCell<Option<(Client<SmoldotPlatform<WasmPlatform>>, ChainId)>> =
        const { RefCell::new(None) };
}

backend_wasm::import! {
    from "app";
    fn json_rpc_response(response: &str);
}

backend_wasm::export! {
    fn add_chain(specification: String) -> Result<(), String> {
        let platform = WasmPlatform::new();
        let mut client = Client::new(SmoldotPlatform::new(platform.clone()));
        let chain = client
            .add_chain(AddChainConfig {
                user_data: (),
                specification: &specification,
                database_content: "",
                potential_relay_chains: iter::empty(),
                json_rpc: AddChainConfigJsonRpc::Enabled {
                    max_pending_requests: const { NonZero::new(128).unwrap() },
                    max_subscriptions: 16,
                },
                statement_protocol_config: None,
            })
            .map_err(|error| root_cause(&error))?;
        let mut responses = chain.json_rpc_responses.ok_or("JSON-RPC is off")?;
        platform.spawn("responses", async move {
            while let Some(response) = responses.next().await {
                json_rpc_response(&response);
            }
        });
        CHAIN.set(Some((client, chain.chain_id)));
        Ok(())
    }

    fn json_rpc_request(request: String) -> Result<(), String> {
        CHAIN.with_borrow_mut(|chain| {
            let (client, id) = chain.as_mut().ok_or("no chain was added")?;
            client.json_rpc_request(request, *id).map_err(|error| error.to_string())
        })
    }
}

/// smoldot's own message leaves out what is wrong with the JSON.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
