use backend_sim::{Certificate, Fault};
use futures::future::{join, select};
use platform_core::{
    Address, BoxedPlatform, ConnectErrorKind as Kind, DialOptions, Direction, Message,
    Transport::{SecureWebSocket, Tcp, Tls, WebRtcDirect, WebSocket},
    prelude::*,
};

use crate::{check, connect, dial_error, pass, two_hosts};

#[test]
fn both_ends_of_every_stream_talk_and_close() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        for transport in [Tcp, Tls, WebSocket, SecureWebSocket] {
            let (mut ours, mut theirs) = connect(&client, &node, transport).await?;
            pass(&mut ours, &mut theirs, &[1; 60_000]).await?;
            pass(&mut theirs, &mut ours, b"reply").await?;
            let seen = theirs.details().peer_address;
            assert_eq!(seen.map(|address| address.ip()), Some(client.ip().into()));
            assert_eq!(join(ours.close(), theirs.close()).await, (Ok(()), Ok(())));
        }
        Ok(())
    });
}

#[test]
fn a_peer_has_message_mode() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let mut listener = node
            .listen(SecureWebSocket, 443)?
            .with_subprotocols(&["v2", "v1"]);
        let request = DialOptions::default()
            .with_subprotocol("v1")?
            .with_subprotocol("v2")?;
        let dial = BoxedPlatform::new(client).connect_messages(listener.address(), request);
        let (ours, theirs) = join(dial, listener.accept_messages()).await;
        let (mut ours, mut theirs) = (ours?, theirs?);
        assert_eq!(ours.details().subprotocol.as_deref(), Some("v2"));
        for message in [
            Message::from("é".repeat(300_000)),
            "".into(),
            vec![0xff].into(),
        ] {
            ours.send(message.clone()).await?;
            let echo = join(ours.flush(), theirs.receive()).await.1?;
            theirs.send(echo.unwrap()).await?;
            assert_eq!(join(theirs.flush(), ours.receive()).await.1?, Some(message));
        }
        let (closed, end) = join(theirs.close_with(4001, "over quota"), ours.receive()).await;
        closed?;
        assert!(end.unwrap_err().to_string().contains("over quota"));
        Ok(())
    });
}

#[test]
fn a_peer_has_substreams() {
    check(async |sim| {
        let (page, node) = (sim.browser("page")?, sim.host("node")?);
        let mut listener = node.listen(WebRtcDirect, 1)?;
        let mut ours = page
            .connect_multistream(listener.address(), DialOptions::default())
            .await?;
        ours.open_substream()?;
        let (first, theirs) = join(ours.next_substream(), listener.accept_connection()).await;
        let mut theirs = theirs?;
        assert_eq!(
            ours.fingerprints().unwrap().local,
            theirs.fingerprints().unwrap().remote
        );
        theirs.open_substream()?;
        pass(
            &mut theirs.next_substream().await?.0,
            &mut first?.0,
            b"noise",
        )
        .await?;

        theirs.open_substream()?;
        let (inbound, outbound) = join(ours.next_substream(), theirs.next_substream()).await;
        let ((mut inbound, direction), (mut outbound, _)) = (inbound?, outbound?);
        assert_eq!(direction, Direction::Inbound);
        pass(&mut inbound, &mut outbound, b"hello").await?;
        assert_eq!(
            join(inbound.close(), outbound.close()).await,
            (Ok(()), Ok(()))
        );
        Ok(())
    });
}

#[test]
fn a_name_leads_to_its_first_live_host() {
    check(async |sim| {
        let ((client, node), dead) = (two_hosts(&sim)?, sim.host("dead")?);
        let _listener = node.listen(Tcp, 1)?;
        sim.inject(&Fault::black_hole(&dead));
        sim.set_name("Seed.Example", [&dead, &node])?;
        for (text, ip) in [
            ("/dns/seed.example/tcp/1", "10.0.0.2"),
            ("/dns6/node/tcp/1", "fd00::2"),
        ] {
            let stream = client
                .connect_stream(&text.parse()?, DialOptions::default())
                .await?;
            assert_eq!(stream.details().peer_address.unwrap().ip().to_string(), ip);
        }
        sim.set_name("seed.example", [])?;
        for (text, kind) in [
            ("/dns/seed.example/tcp/1", Kind::Lookup),
            ("/ip4/10.0.0.9/tcp/1", Kind::Unreachable),
            ("/dns/localhost/tcp/1", Kind::Refused),
        ] {
            assert_eq!(dial_error(&client, &text.parse()?).await, Some(kind));
        }
        Ok(())
    });
}

#[test]
fn a_failed_handshake_names_its_cause_except_in_a_browser() {
    check(async |sim| {
        let ((client, node), page) = (two_hosts(&sim)?, sim.browser("page")?);
        let mut listener = node
            .listen(SecureWebSocket, 443)?
            .with_certificate(Certificate::Expired);
        let (secure, plain) = (listener.address().clone(), node.address(WebSocket, 443)?);
        let stalled = node.listen(WebSocket, 80)?;
        let dials = Box::pin(async {
            assert_eq!(dial_error(&client, &secure).await, Some(Kind::Tls));
            assert_eq!(dial_error(&client, &plain).await, Some(Kind::Handshake));
            assert_eq!(
                dial_error(&client, stalled.address()).await,
                Some(Kind::TimedOut)
            );
            assert_eq!(dial_error(&page, &secure).await, Some(Kind::Unreachable));
        });
        let ended = select(dials, Box::pin(listener.accept())).await;
        assert!(matches!(ended, futures::future::Either::Left(_)));
        let tcp = Address::tcp(node.ip(), 443);
        assert!(!page.supports(tcp.kind()));
        assert_eq!(dial_error(&page, &tcp).await, Some(Kind::Unsupported));
        Ok(())
    });
}

#[test]
fn a_slip_in_the_set_up_is_an_error() {
    check(async |sim| {
        let node = sim.host("node")?;
        for name in ["node", "NODE", "", "two words", "10.0.0.1", "localhost"] {
            assert!(sim.host(name).is_err(), "{name}");
        }
        let mut listener = node.listen(Tcp, 1)?;
        assert!(
            node.listen(WebSocket, 1)
                .unwrap_err()
                .to_string()
                .contains("taken")
        );
        assert!(listener.accept_messages().await.is_err());
        assert!(listener.accept_connection().await.is_err());
        assert!(node.listen(WebRtcDirect, 1)?.accept().await.is_err());
        sim.inject(&Fault::crash(&node));
        assert!(
            listener
                .accept()
                .await
                .unwrap_err()
                .to_string()
                .contains("crashed")
        );
        Ok(())
    });
}
