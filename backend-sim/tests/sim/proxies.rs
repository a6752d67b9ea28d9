//! The simulator's own proxy. The suite holds the dialler to rule 28.

use backend_sim::Fault;
use futures::future::join;
use platform_core::{
    Address,
    ConnectErrorKind::{self as Kind, Refused, TimedOut, Unreachable, Unsupported},
    DialOptions, Proxy,
    ProxyProtocol::{Http, Socks5},
    Restriction,
    Transport::{SecureWebSocket, Tcp, Tls, WebRtcDirect, WebSocket, WebTransport},
    prelude::*,
};

use crate::{MINUTE, SECOND, check, connect, dial_error, pass, two_hosts};

#[test]
fn a_wallet_reaches_an_onion_service_through_a_proxy_alone() {
    for protocol in [Socks5, Http] {
        check(async |sim| {
            let (direct, tor) = (sim.host("wallet")?, sim.host("tor")?);
            let node = sim.host("hidden.onion")?;
            let proxy = tor.serve_proxy(protocol, 9050)?;
            let wallet = direct
                .clone()
                .with_proxy(proxy.with_credentials("a", "b")?)?;
            assert_eq!(
                dial_error(&direct, &node.address(Tcp, 1)?).await,
                Some(Unsupported)
            );
            // Neither a look-up nor a direct packet can help it.
            sim.inject(&Fault::fail_look_ups(&wallet));
            sim.inject(&Fault::partition([&wallet], [&node]));
            for transport in [Tcp, Tls, WebSocket, SecureWebSocket] {
                let (mut ours, mut theirs) = connect(&wallet, &node, transport).await?;
                assert_eq!(ours.details().peer_address, None);
                assert_eq!(theirs.details().peer_address.unwrap().ip(), tor.ip());
                assert_eq!(ours.signals_half_close(), transport == Tls);
                for _ in 0..10 {
                    pass(&mut ours, &mut theirs, &[1; 50_000]).await?;
                    pass(&mut theirs, &mut ours, &[2; 50_000]).await?;
                }
                assert_eq!(join(ours.close(), theirs.close()).await, (Ok(()), Ok(())));
            }
            Ok(())
        });
    }
}

#[test]
fn a_failure_is_the_peers_or_the_proxys() {
    for (protocol, closed_port) in [(Socks5, Refused), (Http, Unreachable)] {
        check(async |sim| {
            let ((client, node), tor) = (two_hosts(&sim)?, sim.host("tor")?);
            let client = client.with_proxy(tor.serve_proxy(protocol, 9050)?)?;
            let address = node.address(Tcp, 1)?;
            assert_eq!(dial_error(&client, &address).await, Some(closed_port));
            let unknown: Address = "tcp://nobody:1".parse()?;
            assert_eq!(dial_error(&client, &unknown).await, Some(Unreachable));
            let _listener = node.listen(Tcp, 1)?;
            for (fault, kind) in [
                (Fault::black_hole(&node), TimedOut),
                (Fault::crash(&tor), Kind::Proxy),
            ] {
                sim.inject(&fault);
                assert_eq!(dial_error(&client, &address).await, Some(kind));
                sim.heal(&fault);
                sim.sleep(SECOND).await;
                assert_eq!(dial_error(&client, &address).await, None);
            }
            Ok(())
        });
    }
}

#[test]
fn tors_reason_is_told_as_it_is_natively() {
    const NO_AUTHENTICATION: [u8; 2] = [5, 0];
    const NO_DESCRIPTOR: [u8; 2] = [5, 0xf0];
    check(async |sim| {
        let (client, tor) = two_hosts(&sim)?;
        let mut listener = tor.listen(Tcp, 9050)?;
        let client = client.with_proxy(Proxy::new(Socks5, tor.ip(), 9050))?;
        let dial = client.connect_stream(&"tcp://hidden.onion:1".parse()?, DialOptions::default());
        let answer = async {
            let mut stream = listener.accept().await.unwrap();
            stream
                .send(&[NO_AUTHENTICATION, NO_DESCRIPTOR].concat())
                .unwrap();
            stream.flush().await.unwrap();
            stream
        };
        let error = join(dial, answer).await.0.unwrap_err();
        assert_eq!(error.kind(), Unreachable);
        assert!(
            error.message().contains("descriptor was not found"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn what_a_proxy_cannot_carry_is_refused() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let proxy = client.serve_proxy(Socks5, 9050)?;
        assert!(sim.browser("page")?.with_proxy(proxy.clone()).is_err());
        let client = client.with_proxy(proxy)?;
        assert_eq!(client.restriction(), Restriction::Proxy);
        for transport in [WebRtcDirect, WebTransport] {
            let address = node.address(transport, 1)?;
            let dial = client.connect_multistream(&address, DialOptions::default());
            assert_eq!(dial.await.unwrap_err().kind(), Unsupported);
        }
        let probing = DialOptions::default().with_keep_alive(MINUTE, MINUTE)?;
        let dial = client.connect_stream(&node.address(Tcp, 1)?, probing);
        assert_eq!(dial.await.unwrap_err().kind(), Unsupported);
        Ok(())
    });
}
