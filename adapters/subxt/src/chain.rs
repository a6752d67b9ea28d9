//! One chain of a smoldot client, which is removed when this is dropped.

use std::{
    error::Error,
    num::NonZero,
    sync::{Arc, Mutex},
};

use adapter_smoldot::SmoldotPlatform;
use platform_core::Platform;
use smoldot_light::{AddChainConfig, AddChainConfigJsonRpc, ChainId, Client, JsonRpcResponses};

use crate::{ClientError, lock};

pub(crate) type Responses<P> = JsonRpcResponses<SmoldotPlatform<P>>;
type SharedClient<P> = Arc<Mutex<Client<SmoldotPlatform<P>>>>;

pub(crate) struct Chain<P: Platform> {
    client: SharedClient<P>,
    /// smoldot panics on the id of a removed chain, or has given it to another.
    id: ChainId,
}

impl<P: Platform> Chain<P> {
    pub(crate) fn relay(
        platform: SmoldotPlatform<P>,
        spec: &str,
    ) -> Result<(Self, Responses<P>), ClientError> {
        Self::add(Arc::new(Mutex::new(Client::new(platform))), spec, None)
    }

    pub(crate) fn parachain(&self, spec: &str) -> Result<(Self, Responses<P>), ClientError> {
        Self::add(self.client.clone(), spec, Some(self.id))
    }

    fn add(
        client: SharedClient<P>,
        spec: &str,
        relay: Option<ChainId>,
    ) -> Result<(Self, Responses<P>), ClientError> {
        let added = lock(&client).add_chain(AddChainConfig {
            user_data: (),
            specification: spec,
            database_content: "",
            potential_relay_chains: relay.into_iter(),
            // smoldot-light 3.0 ignores both limits, so the router bounds the calls.
            json_rpc: AddChainConfigJsonRpc::Enabled {
                max_pending_requests: NonZero::<u32>::MAX,
                max_subscriptions: u32::MAX,
            },
            statement_protocol_config: None,
        });
        let added = added.map_err(|error| ClientError::ChainSpec(with_root_cause(&error)))?;
        let responses = added.json_rpc_responses.expect("JSON-RPC is enabled");
        let id = added.chain_id;
        Ok((Self { client, id }, responses))
    }

    pub(crate) fn send(&self, request: String) -> Result<(), ClientError> {
        // With no limit, smoldot refuses a request only if the task that serves them is gone.
        let sent = lock(&self.client).json_rpc_request(request, self.id);
        sent.map_err(|_| ClientError::Stopped)
    }
}

impl<P: Platform> Drop for Chain<P> {
    fn drop(&mut self) {
        let () = lock(&self.client).remove_chain(self.id);
    }
}

/// smoldot's own message leaves out what is wrong with the JSON.
fn with_root_cause(error: &dyn Error) -> String {
    let message = error.to_string();
    let root = std::iter::successors(error.source(), |&error| error.source()).last();
    match root.map(ToString::to_string) {
        Some(cause) if !message.contains(&cause) => format!("{message}: {cause}"),
        _ => message,
    }
}
