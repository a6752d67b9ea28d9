//! The HTTP transport.

use std::future::{pending, ready};

use adapter_alloy::{Connector, Error, connect};
use alloy_checks::node;
use alloy_primitives::U64;
use alloy_provider::{Provider, RootProvider};
use backend_sim::{Failure, search};
use platform_core::{DialOptions, Limits, Transport};
use platform_http::{
    ErrorKind,
    http::{Response, header},
    sim::serve,
};

use crate::{MINUTE, Outcome, SECOND, Seen, cause};

const REPLY_LIMIT: usize = 70_000;

/// Runs `test` against a server that always gives this status and body.
fn against(
    status: u16,
    body: &str,
    test: impl AsyncFn(RootProvider) -> Outcome,
) -> Result<(), Failure> {
    search(0..1, async |sim| {
        let (wallet, body) = (sim.host("wallet")?, body.to_owned());
        serve(&sim.host("node")?, Transport::Tls, 443, move |_| {
            let reply = Response::builder()
                .status(status)
                .header(header::RETRY_AFTER, 7);
            ready(reply.body(body.clone()).unwrap())
        })?;
        let limits = Limits::default().with_websocket_message(REPLY_LIMIT)?;
        let connector = Connector::new(wallet.clone(), "https://node/sesame")?
            .with_options(DialOptions::default().with_limits(limits));
        (wallet.run_tokio(async { test(connector.provider().await?).await })).await?
    })
}

#[test]
fn calls_and_a_batch_work_on_both_transports_and_in_a_browser() -> Result<(), Failure> {
    for (url, is_browser) in [node::WS, node::HTTP]
        .into_iter()
        .flat_map(|url| [(url, false), (url, true)])
    {
        search(0..3, async |sim| {
            node::start(&sim)?;
            let wallet = if is_browser {
                sim.browser("page")?
            } else {
                sim.host("wallet")?
            };
            let test = async {
                let client = Connector::new(wallet.clone(), url)?.client().await?;
                let mut batch = client.new_batch();
                let chain = batch.add_call::<_, U64>("eth_chainId", &())?;
                let unknown = batch.add_call::<_, U64>("eth_noSuchMethod", &())?;
                batch.send().await?;
                assert_eq!(chain.await?, U64::from(node::CHAIN_ID));
                assert!(unknown.await.unwrap_err().is_error_resp());
                let provider: RootProvider = RootProvider::new(client);
                assert_eq!(provider.get_client_version().await?, node::SOFTWARE);
                Ok(())
            };
            wallet.run_tokio(test).await?
        })?;
    }
    Ok(())
}

#[test]
fn a_refusal_has_its_status_and_wait_and_not_the_servers_page() -> Result<(), Failure> {
    against(429, "Cannot POST /sesame", async |provider| {
        let error = provider.get_chain_id().await.unwrap_err();
        assert!(!format!("{error} {error:?}").contains("sesame"));
        let kind = error.as_transport_err().unwrap();
        assert_eq!(kind.as_http_error().unwrap().status, 429);
        assert_eq!(kind.retry_after(), Some(7 * SECOND));
        Ok(())
    })
}

#[test]
fn a_json_rpc_error_is_the_nodes_answer_with_any_status() -> Result<(), Failure> {
    let body = r#"{"jsonrpc":"2.0","id":0,"error":{"code":3,"message":"reverted"}}"#;
    against(500, body, async |provider| {
        let error = provider.get_chain_id().await.unwrap_err();
        assert_eq!(error.as_error_resp().unwrap().code, 3);
        Ok(())
    })
}

#[test]
fn a_page_in_place_of_an_answer_is_an_error() -> Result<(), Failure> {
    against(200, "<p>Welcome to /sesame", async |provider| {
        assert!(matches!(
            cause(provider.get_chain_id().await),
            Error::NotJsonRpc
        ));
        Ok(())
    })
}

#[test]
fn a_reply_above_the_limit_is_an_error() -> Result<(), Failure> {
    against(200, &" ".repeat(REPLY_LIMIT + 1), async |provider| {
        let cause = cause(provider.get_chain_id().await);
        assert!(matches!(&cause, Error::Http(error) if error.kind() == ErrorKind::TooLarge));
        Ok(())
    })
}

#[test]
fn headers_and_credentials_are_sent_and_a_silent_server_gets_the_whole_time() -> Result<(), Failure>
{
    search(0..1, async |sim| {
        let (wallet, (requests, add)) = (sim.host("wallet")?, Seen::new());
        serve(&sim.host("node")?, Transport::Tls, 443, move |request| {
            add(&request);
            pending::<Response<String>>()
        })?;
        let test = async {
            let connector = Connector::new(wallet.clone(), "https://me:secret@node/v2?key")?
                .with_options(DialOptions::default().with_header("X-Key", "sesame")?)
                .with_call_timeout(5 * MINUTE);
            let error = connector
                .provider()
                .await?
                .get_chain_id()
                .await
                .unwrap_err();
            assert_eq!(error.to_string(), "request timed out after 300s");
            let [request] = &requests.all()[..] else {
                panic!("it was not sent once")
            };
            assert_eq!(request.uri(), "/v2?key");
            assert_eq!(request.headers()["x-key"], "sesame");
            assert_eq!(request.headers()["authorization"], "Basic bWU6c2VjcmV0");
            assert_eq!(request.headers()["content-type"], "application/json");
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}

#[test]
fn a_subscription_is_refused() -> Result<(), Failure> {
    search(0..1, async |sim| {
        let wallet = sim.host("wallet")?;
        let test = async {
            let provider = connect(wallet.clone(), node::HTTP).await?;
            let error = provider.subscribe_blocks().await.unwrap_err();
            assert!(error.as_transport_err().unwrap().is_pubsub_unavailable());
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}
