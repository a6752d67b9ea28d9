//! A node that misbehaves on its WebSocket.

use adapter_alloy::{Connector, Error, State};
use alloy_provider::Provider;
use backend_sim::{Failure, SimPlatform, search};
use platform_core::{DialOptions, Limits, ReadError, ResetKind, Transport, prelude::*};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{MINUTE, Outcome, SECOND, Seen, cause, watched};

/// Runs `test` against a node that sends, for each call, the messages that `script` gives for it and for
/// the connection's number. With `None` it hangs up. The test is also given the calls that the node has had.
fn against(
    script: fn(&Value, usize) -> Option<Vec<String>>,
    test: impl AsyncFn(Connector<SimPlatform>, Seen<State>, Seen<Value>) -> Outcome,
) -> Result<(), Failure> {
    search(0..3, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        let (calls, add) = Seen::new();
        let mut listener = node.listen(Transport::SecureWebSocket, 443)?;
        node.spawn("node", async move {
            for connection in 0.. {
                let mut socket = listener.accept_messages().await.unwrap();
                while let Ok(Some(message)) = socket.receive().await {
                    let call = serde_json::from_slice(message.as_bytes()).unwrap();
                    add(&call);
                    let Some(replies) = script(&call, connection) else {
                        break;
                    };
                    for reply in replies {
                        let _ = socket.send(reply).await;
                    }
                }
            }
        });
        let (connector, states) = watched(&wallet, "wss://node")?;
        wallet.run_tokio(test(connector, states, calls)).await?
    })
}

fn success(call: &Value, result: impl Into<Value>) -> String {
    json!({"jsonrpc": "2.0", "id": call["id"], "result": result.into()}).to_string()
}

fn notification(number: usize) -> String {
    let params = json!({"subscription": "0x1", "result": number});
    json!({"jsonrpc": "2.0", "method": "eth_subscription", "params": params}).to_string()
}

#[test]
fn a_call_that_was_cut_off_fails_and_is_not_sent_again() -> Result<(), Failure> {
    against(
        |call, connection| (connection > 0).then(|| vec![success(call, "0x1")]),
        async |connector, _, calls| {
            let provider = connector.provider().await?;
            let payment =
                provider.raw_request::<_, Value>("eth_sendTransaction".into(), [json!({})]);
            assert!(matches!(cause(payment.await), Error::Closed));
            assert_eq!(provider.get_chain_id().await?, 1);
            let methods: Vec<_> = calls
                .all()
                .iter()
                .map(|call| call["method"].clone())
                .collect();
            assert_eq!(methods, ["eth_sendTransaction", "eth_chainId"]);
            Ok(())
        },
    )
}

#[test]
fn a_reply_above_the_limit_fails_its_call_and_the_next_one_works() -> Result<(), Failure> {
    against(
        |call, _| match call["method"].as_str() {
            Some("eth_chainId") => Some(vec![success(call, "0x1")]),
            _ => Some(vec![success(call, "a".repeat(100_000))]),
        },
        async |connector, _, _| {
            let limits = Limits::default().with_websocket_message(70_000)?;
            let connector = connector.with_options(DialOptions::default().with_limits(limits));
            let provider = connector.provider().await?;
            let cause = cause(provider.get_client_version().await);
            let Error::Lost(ReadError::Reset(reset)) = cause else {
                panic!("{cause}")
            };
            assert_eq!(reset.kind(), ResetKind::Overflow);
            assert_eq!(provider.get_chain_id().await?, 1);
            Ok(())
        },
    )
}

#[test]
fn a_call_with_no_answer_times_out() -> Result<(), Failure> {
    against(
        |_, _| Some(Vec::new()),
        async |connector, _, _| {
            let provider = connector.provider().await?;
            let error = provider.get_chain_id().await.unwrap_err();
            assert_eq!(error.to_string(), "request timed out after 60s");
            Ok(())
        },
    )
}

#[test]
fn what_is_not_json_rpc_is_an_error_and_is_not_quoted() -> Result<(), Failure> {
    against(
        |_, _| Some(vec![r#""no such key: sesame""#.into()]),
        async |connector, _, _| {
            let provider = connector.provider().await?;
            assert!(matches!(
                cause(provider.get_chain_id().await),
                Error::NotJsonRpc
            ));
            Ok(())
        },
    )
}

#[test]
fn a_refused_renewal_is_reported_and_tried_again() -> Result<(), Failure> {
    against(
        |call, connection| match connection {
            _ if call["method"] != "eth_subscribe" => None,
            1 => {
                let error = json!({"code": -32005, "message": "slow down"});
                Some(vec![json!({"id": call["id"], "error": error}).to_string()])
            }
            _ => Some(vec![success(call, "0x1"), notification(connection)]),
        },
        async |connector, states, _| {
            let provider = connector.provider().await?;
            let mut numbers = provider.subscribe::<_, usize>(["numbers"]).await?;
            assert_eq!(numbers.recv().await?, 0);
            assert!(provider.get_chain_id().await.is_err());
            assert_eq!(timeout(MINUTE, numbers.recv()).await??, 2);
            assert!(states.all().iter().any(|state| matches!(
                state,
                State::Reconnecting {
                    cause: Error::RenewalRefused { code: -32005 },
                    ..
                }
            )));
            Ok(())
        },
    )
}

#[test]
fn a_refused_first_subscription_is_only_its_callers_error() -> Result<(), Failure> {
    against(
        |call, connection| {
            let error = json!({"code": -32601, "message": "no"});
            (connection > 0).then(|| vec![json!({"id": call["id"], "error": error}).to_string()])
        },
        async |connector, states, _| {
            let provider = connector.provider().await?;
            assert!(provider.get_chain_id().await.is_err());
            assert!(
                provider
                    .subscribe_blocks()
                    .await
                    .unwrap_err()
                    .is_error_resp()
            );
            assert!(matches!(states.all()[..], [_, _, State::Connected]));
            Ok(())
        },
    )
}

#[test]
fn a_node_that_keeps_hanging_up_is_dialled_ever_more_slowly() -> Result<(), Failure> {
    against(
        |call, connection| {
            (connection == 0 && call["method"] == "eth_subscribe")
                .then(|| vec![success(call, "0x1")])
        },
        async |connector, _, calls| {
            let provider = connector.provider().await?;
            let _blocks = provider.subscribe_blocks().await?;
            assert!(provider.get_chain_id().await.is_err());
            sleep(10 * MINUTE).await;
            // Each connection has one renewal. The pauses soon reach 15 to 30 s.
            let count = calls.all().len();
            assert!((20..50).contains(&count), "{count}");
            Ok(())
        },
    )
}

#[test]
fn a_burst_of_notifications_is_kept_for_a_slow_reader() -> Result<(), Failure> {
    const BURST: usize = 1000;
    against(
        |call, _| {
            Some(
                [success(call, "0x1")]
                    .into_iter()
                    .chain((0..BURST).map(notification))
                    .collect(),
            )
        },
        async |connector, _, _| {
            let provider = connector.provider().await?;
            let mut numbers = provider.subscribe::<_, usize>(["numbers"]).await?;
            sleep(10 * SECOND).await;
            for number in 0..BURST {
                assert_eq!(numbers.try_recv()?, number);
            }
            Ok(())
        },
    )
}

#[test]
fn the_answer_to_an_unsubscribe_is_not_taken_for_that_of_a_call() -> Result<(), Failure> {
    against(
        |call, _| match call["method"].as_str() {
            Some("eth_subscribe") => Some(vec![success(call, "0x1")]),
            Some("eth_unsubscribe") => Some(vec![success(call, true)]),
            _ => Some(Vec::new()),
        },
        async |connector, _, _| {
            let provider = connector.provider().await?;
            let blocks = provider.subscribe_blocks().await?;
            provider.unsubscribe(*blocks.local_id())?;
            let answer = provider.raw_request::<_, Value>("slow".into(), ()).await;
            assert!(answer.unwrap_err().as_transport_err().unwrap().is_timeout());
            Ok(())
        },
    )
}

#[test]
fn a_subscription_that_is_never_renewed_ends_alone() -> Result<(), Failure> {
    against(
        |call, connection| match (connection, call["method"] == "eth_subscribe") {
            (0, false) => None,
            (1.., true) => {
                let error = json!({"code": -32601, "message": "no such subscription"});
                Some(vec![json!({"id": call["id"], "error": error}).to_string()])
            }
            _ => Some(vec![success(call, "0x1")]),
        },
        async |connector, _, _| {
            let provider = connector.provider().await?;
            let mut numbers = provider.subscribe::<_, usize>(["numbers"]).await?;
            assert!(provider.get_chain_id().await.is_err());
            sleep(60 * MINUTE).await;
            assert_eq!(provider.get_chain_id().await?, 1);
            assert!(timeout(SECOND, numbers.recv()).await?.is_err());
            Ok(())
        },
    )
}

#[test]
fn a_call_that_timed_out_in_an_outage_is_never_sent() -> Result<(), Failure> {
    against(
        |call, connection| (connection > 0).then(|| vec![success(call, "0x1")]),
        async |connector, _, calls| {
            // Shorter than the first pause.
            let provider = connector.with_call_timeout(SECOND / 5).provider().await?;
            assert!(matches!(
                cause(provider.get_chain_id().await),
                Error::Closed
            ));
            let payment = provider.raw_request::<_, Value>("eth_sendTransaction".into(), ());
            let error = payment.await.unwrap_err();
            assert!(error.as_transport_err().unwrap().is_timeout());
            sleep(MINUTE).await;
            assert_eq!(calls.all().len(), 1);
            assert_eq!(provider.get_chain_id().await?, 1);
            Ok(())
        },
    )
}

#[test]
fn an_error_with_no_id_is_not_passed_over() -> Result<(), Failure> {
    against(
        |_, _| {
            let error = json!({"code": -32007, "message": "request is too big"});
            Some(vec![
                json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string(),
            ])
        },
        async |connector, _, _| {
            let provider = connector.provider().await?;
            let error = provider.get_chain_id().await.unwrap_err().to_string();
            assert!(error.contains("-32007"), "{error}");
            Ok(())
        },
    )
}

#[test]
fn an_unsubscribe_during_a_renewal_is_final() -> Result<(), Failure> {
    against(
        |call, connection| match call["method"].as_str() {
            Some("eth_subscribe") => Some(vec![success(call, "0x1"), notification(connection)]),
            _ => (connection > 0).then(|| vec![success(call, "0x1")]),
        },
        async |connector, states, calls| {
            let provider = connector.provider().await?;
            let id = *provider
                .subscribe::<_, usize>(["numbers"])
                .await?
                .local_id();
            assert!(provider.get_chain_id().await.is_err());
            while !matches!(states.all()[..], [_, _, State::Connected]) {
                sleep(SECOND / 1000).await;
            }
            sleep(SECOND / 1000).await;
            provider.unsubscribe(id)?;
            sleep(SECOND).await;
            assert_eq!(provider.get_chain_id().await?, 1);
            assert!(
                calls
                    .all()
                    .iter()
                    .any(|call| call["method"] == "eth_unsubscribe")
            );
            Ok(())
        },
    )
}
