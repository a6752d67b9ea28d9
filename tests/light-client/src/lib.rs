//! smoldot on the wasm backend. `follow.js` drives it through JSON-RPC, and `subxt.js` through subxt.
//!
//! The chain spec, the requests and the responses all cross the boundary by buffer index.

mod subxt;

use std::{cell::RefCell, error::Error, iter, num::NonZero};

use adapter_smoldot::SmoldotPlatform;
use backend_wasm::WasmPlatform;
use futures::{Stream, stream};
use smoldot_light::{AddChainConfig, AddChainConfigJsonRpc, ChainId, Client, JsonRpcResponses};

type Platform = SmoldotPlatform<WasmPlatform>;

thread_local! {
    static CHAIN: RefCell<Option<(Client<Platform>, ChainId)>> =
        const { RefCell::new(None) };
    static RESPONSES: RefCell<Option<JsonRpcResponses<Platform>>> = const { RefCell::new(None) };
}

// subxt-rpcs links getrandom 0.2, which does not build for wasm without a source.
#[cfg(target_family = "wasm")]
getrandom02::register_custom_getrandom!(fill_random);

#[cfg(target_family = "wasm")]
fn fill_random(bytes: &mut [u8]) -> Result<(), getrandom02::Error> {
    platform_core::Entropy::fill_random(&WasmPlatform::new(), bytes);
    Ok(())
}

backend_wasm::export! {
    async fn follow_with_subxt(specification: String, blocks: u32) -> Result<String, Box<dyn Error>> {
        subxt::follow(WasmPlatform::new(), &specification, blocks as usize).await
    }

    fn add_chain(specification: String) -> Result<(), String> {
        let mut client = Client::new(SmoldotPlatform::new(WasmPlatform::new()));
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
        RESPONSES.set(chain.json_rpc_responses);
        CHAIN.set(Some((client, chain.chain_id)));
        Ok(())
    }

    /// The chain's responses and notifications. While they are not read, smoldot holds them back.
    fn json_rpc_responses() -> Result<impl Stream<Item = String>, &'static str> {
        let responses = RESPONSES.take().ok_or("there is no chain, or it has a reader")?;
        Ok(stream::unfold(responses, async |mut responses| {
            Some((responses.next().await?, responses))
        }))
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
