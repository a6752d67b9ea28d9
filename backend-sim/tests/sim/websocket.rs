//! The frames that a peer on a bare port sees.

use backend_sim::{Sim, SimStream};
use futures::future::join;
use platform_core::{
    DialOptions, ReadError, ResetKind,
    Transport::{Tcp, WebSocket},
    prelude::*,
    wire::frame::{BINARY, CLOSE, Header, PONG},
};

use crate::{Outcome, SECOND, check, two_hosts};

async fn skip_head(stream: &mut SimStream) -> Outcome {
    while !stream.fill(4).await?.unwrap().starts_with(b"\r\n\r\n") {
        stream.consume(1)?;
    }
    Ok(stream.consume(4)?)
}

/// A WebSocket client, and the TCP stream of a server that has upgraded it.
async fn client_and_bare_server(sim: &Sim) -> Outcome<(SimStream, SimStream)> {
    let (client, node) = two_hosts(sim)?;
    let mut listener = node.listen(Tcp, 80)?;
    let dial = client.connect_stream(&node.address(WebSocket, 80)?, DialOptions::default());
    let upgrade = async {
        let mut server = listener.accept().await?;
        skip_head(&mut server).await?;
        server.send(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")?;
        server.flush().await?;
        Outcome::Ok(server)
    };
    let (client, server) = join(dial, upgrade).await;
    Ok((client?, server?))
}

/// A short frame's opcode, its unmasked payload, and its mask.
async fn read_frame(server: &mut SimStream) -> Outcome<(u8, Vec<u8>, [u8; 4])> {
    let (header, size) = Header::parse(server.fill(6).await?.unwrap()).unwrap();
    let (mask, end) = (header.mask.unwrap(), size + header.length as usize);
    let masked = &server.fill(end).await?.unwrap()[size..end];
    let keyed = masked.iter().zip(mask.iter().cycle());
    let payload = keyed.map(|(byte, key)| byte ^ key).collect();
    server.consume(end)?;
    Ok((header.opcode, payload, mask))
}

#[test]
fn every_ping_is_answered_and_an_empty_close_is_repeated() {
    check(async |sim| {
        let (mut client, mut server) = client_and_bare_server(&sim).await?;
        server.send(b"\x89\x01a\x89\x01b\x88\x00")?;
        server.flush().await?;
        assert_eq!(client.fill(1).await?, None);
        client.close().await?;
        for expected in [(PONG, &b"a"[..]), (PONG, b"b"), (CLOSE, b"")] {
            let (opcode, payload, _) = read_frame(&mut server).await?;
            assert_eq!((opcode, &payload[..]), expected);
        }
        assert_eq!(server.fill(1).await?, None);
        Ok(())
    });
}

#[test]
fn each_frame_has_a_mask_of_its_own_from_the_seed() {
    let masks = |seed| {
        let mut masks = Vec::new();
        let run = backend_sim::run(seed, async |sim| {
            let (mut client, mut server) = client_and_bare_server(&sim).await?;
            for _ in 0..2 {
                client.send(b"hello")?;
                client.flush().await?;
                let (opcode, payload, mask) = read_frame(&mut server).await?;
                assert_eq!((opcode, &payload[..]), (BINARY, &b"hello"[..]));
                masks.push(mask);
            }
            Ok(())
        });
        run.unwrap();
        masks
    };
    let first = masks(1);
    assert_ne!(first[0], first[1]);
    assert_eq!(first, masks(1));
    assert_ne!(first, masks(2));
}

#[test]
fn a_byte_stream_shows_a_character_only_once_it_is_whole_and_valid() {
    check(async |sim| {
        let (mut client, mut server) = client_and_bare_server(&sim).await?;
        // "a€", and then a character whose second byte is invalid.
        let steps: [(&[u8], &str); 3] =
            [(b"\x81\x06a\xe2", "a"), (b"\x82", "a"), (b"\xac\xc3", "a€")];
        for (sent, shown) in steps {
            server.send(sent)?;
            server.flush().await?;
            assert!(sim.timeout(SECOND, client.fill(100)).await.is_err());
            assert_eq!(client.read_buffer().bytes(), shown.as_bytes());
        }
        client.consume("a€".len())?;
        server.send(b"\x28")?;
        server.flush().await?;
        let Err(ReadError::Reset(reset)) = client.fill(1).await else {
            panic!("invalid text was shown");
        };
        assert_eq!(reset.kind(), ResetKind::Protocol);
        Ok(())
    });
}

#[test]
fn a_listener_refuses_a_frame_with_no_mask() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let mut listener = node.listen(WebSocket, 80)?;
        let dial = client.connect_stream(&node.address(Tcp, 80)?, DialOptions::default());
        let mut client = dial.await?;
        client.send(b"GET / HTTP/1.1\r\n\r\n\x81\x82\x01\x01\x01\x01nj\x81\x02no")?;
        client.flush().await?;
        let mut server = listener.accept_messages().await?;
        assert_eq!(server.receive().await?, Some("ok".into()));
        let Err(ReadError::Reset(reset)) = server.receive().await else {
            panic!("the frame passed");
        };
        assert_eq!(reset.kind(), ResetKind::Protocol);
        assert!(reset.message().contains("did not mask"), "{reset}");
        Ok(())
    });
}
