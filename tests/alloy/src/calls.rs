//! Calls, a batch and a signed transaction.

use adapter_alloy::Connector;
use alloy_network::TransactionBuilder;
use alloy_primitives::{Address, U64, U256};
use alloy_provider::{Provider, ProviderBuilder};
use alloy_rpc_types_eth::TransactionRequest;
use alloy_signer_local::PrivateKeySigner;
use anyhow::{Result, ensure};
use platform_core::Platform;

const ANVIL_CHAIN: u64 = 31_337;
const PAYEE: Address = Address::repeat_byte(0x42);

pub(crate) async fn check(connector: Connector<impl Platform>) -> Result<()> {
    let client = connector.client().await?;
    let signer = PrivateKeySigner::from_slice(&[7; 32])?;
    let payer = signer.address();
    let provider = (ProviderBuilder::new().wallet(signer)).connect_client(client.clone());
    ensure!(provider.get_chain_id().await? == ANVIL_CHAIN);

    // anvil does not hold this key, so only a transaction that is signed here can spend.
    let funds = U256::from(u64::MAX);
    let funding = client.request::<_, ()>("anvil_setBalance", (payer, funds));
    funding.await?;

    let mut batch = client.new_batch();
    let chain = batch.add_call::<_, U64>("eth_chainId", &[(); 0])?;
    let unknown = batch.add_call::<_, U64>("eth_noSuchMethod", &[(); 0])?;
    let balance = batch.add_call::<_, U256>("eth_getBalance", &(payer, "latest"))?;
    batch.send().await?;
    ensure!(chain.await? == U64::from(ANVIL_CHAIN));
    ensure!(balance.await? == funds);
    ensure!(unknown.await.is_err_and(|error| error.is_error_resp()));

    let (before, amount) = (provider.get_balance(PAYEE).await?, U256::from(1234));
    let payment = (TransactionRequest::default().with_to(PAYEE)).with_value(amount);
    let pending = provider.send_transaction(payment).await?;
    let receipt = pending.get_receipt().await?;
    ensure!(receipt.status() && receipt.from == payer, "{receipt:?}");
    ensure!(provider.get_balance(PAYEE).await? == before + amount);
    Ok(())
}
