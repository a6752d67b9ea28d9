//! URLs, credentials and the runtime.

use adapter_alloy::{Connector, connect};
use alloy_checks::node;
use alloy_provider::Provider;
use backend_sim::{Failure, search};
use platform_core::{ConnectErrorKind, DialOptions, Transport, prelude::*};

use crate::Seen;

#[test]
fn with_no_tokio_runtime_the_error_says_so() -> Result<(), Failure> {
    search(0..1, async |sim| {
        let (wallet, _node) = (sim.host("wallet")?, node::start(&sim)?);
        for url in [node::WS, node::HTTP] {
            let error = connect(wallet.clone(), url).await.unwrap_err();
            assert_eq!(error.kind(), ConnectErrorKind::Unsupported);
            assert!(error.message().contains("tokio runtime"), "{error}");
        }
        Ok(())
    })
}

#[test]
fn a_url_is_checked_before_any_dial() -> Result<(), Failure> {
    search(0..1, async |sim| {
        let wallet = sim.host("wallet")?;
        for scheme in ["ws", "wss", "http", "HTTPS"] {
            Connector::new(wallet.clone(), &format!("\u{feff} {scheme}://node/v2\n"))?;
            for rest in ["", "node:85450", "node:x", "0x7f.1"] {
                let url = format!("{scheme}://{rest}");
                let error = Connector::new(wallet.clone(), &url).expect_err(&url);
                assert_eq!(error.kind(), ConnectErrorKind::Malformed, "{url}");
                assert!(!error.message().contains("malformed address"), "{error}");
            }
        }
        let error = Connector::new(wallet, "node:8545").unwrap_err();
        assert!(error.message().contains("must begin with ws://"), "{error}");
        Ok(())
    })
}

#[test]
fn no_error_or_debug_shows_a_key() -> Result<(), Failure> {
    search(0..1, async |sim| {
        let (wallet, _node) = (sim.host("wallet")?, node::start(&sim)?);
        let test = async {
            let rests = [
                "me:sesame@node:1/sesame?sesame",
                "me:sesame@nowhere/sesame",
                "me:sesame/a@node",
                "node:sesame",
                "node:99999/sesame",
                "node:1/sesame sesame\n",
                "/sesame",
            ];
            let schemes = [
                "ws://",
                "wss://",
                "http://",
                "https://",
                "tcp://",
                "sesame://",
                "",
            ];
            for url in schemes
                .iter()
                .flat_map(|scheme| rests.map(|rest| format!("{scheme}{rest}")))
            {
                let connector = Connector::new(wallet.clone(), &url);
                let shown = match connect(wallet.clone(), &url).await {
                    Err(error) => format!("{connector:?} {error} {error:?}"),
                    Ok(provider) => {
                        let error = provider.get_chain_id().await.unwrap_err();
                        format!("{connector:?} {provider:?} {error} {error:?}")
                    }
                };
                assert!(!shown.contains("sesame"), "{url}: {shown}");
            }
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}

#[test]
fn a_websocket_sends_the_urls_credentials_beside_the_options_headers() -> Result<(), Failure> {
    search(0..1, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
        let (mut listener, (upgrades, add)) = (node.listen(Transport::Tcp, 80)?, Seen::new());
        node.spawn("node", async move {
            let (mut stream, mut head) = (listener.accept().await.unwrap(), String::new());
            while !head.ends_with("\r\n\r\n") {
                head.push(stream.fill(1).await.unwrap().unwrap()[0].into());
                stream.consume(1).unwrap();
            }
            add(&head.to_lowercase());
        });
        let test = async {
            let connector = Connector::new(wallet.clone(), "ws://me:secret@node")?;
            let with = |name| DialOptions::default().with_header(name, "sesame");
            let twice = connector.clone().with_options(with("authorization")?);
            assert_eq!(
                twice.client().await.unwrap_err().kind(),
                ConnectErrorKind::Malformed
            );

            assert!(
                connector
                    .with_options(with("X-Key")?)
                    .client()
                    .await
                    .is_err()
            );
            let head = upgrades.all().concat();
            assert!(head.contains("x-key: sesame"), "{head}");
            assert!(head.contains("authorization: basic bwu6c2vjcmv0"), "{head}");
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}
