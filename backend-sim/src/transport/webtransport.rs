//! WebTransport, as frames on one connection (rules 16 to 18).
//!
//! Each substream has QUIC's own window, half-close and reset. The handshake takes the round trips of
//! QUIC and of the CONNECT, and checks a stand-in certificate.

pub(crate) mod bare;
mod connection;
mod session;
mod substream;

use std::{sync::Arc, time::Duration};

use platform_core::{Address, Dial, Limits, Reset, ResetKind, Ticket, prelude::*};
use platform_proto::hub::Hub;

use self::session::{Link, Session};
use super::{
    channels::SimConnection,
    handshake::{Answers, Certificate, Head, hex},
    socket::Socket,
};
use crate::handles::platform::{Abilities, SimPlatform};

/// QUIC's idle time-out, as the native backends set it.
const IDLE: Duration = Duration::from_secs(25);
const HELLO: &str = "QUIC hello";
const REPLY: &str = "QUIC certificate";
const CONNECT: &str = "CONNECT /.well-known/libp2p-webtransport?type=noise";

type SessionHub = Arc<Hub<Session, SimPlatform>>;

/// The dialler's end. It exists before the peer is reached (rule 18).
pub(crate) fn dial(host: &SimPlatform, dial: &Dial) -> SimConnection {
    let (dialler, address, ticket) = (host.clone(), dial.address().clone(), dial.ticket().clone());
    let dialling = Box::pin(async move {
        let established = establish(&dialler, &address, &ticket).await;
        established.map_err(|reset| {
            let (name, address) = (dialler.name(), address.redacted());
            (dialler.sim).note(format_args!("{name} failed to dial {address}: {reset}"));
            match dialler.abilities {
                Abilities::Native => reset,
                Abilities::Browser => Reset::new(ResetKind::Io, "a browser does not tell why"),
            }
        })
    });
    let hub = start(host, Link::Dialling(dialling), dial.limits());
    connection::new(host, hub, *dial.limits(), dial.ticket())
}

/// The listener's end.
pub(crate) fn accept(host: &SimPlatform, socket: Socket) -> SimConnection {
    let hub = start(host, Link::Connected(socket), &host.limits);
    connection::new(host, hub, host.limits, &host.current_registry().ticket())
}

fn start(host: &SimPlatform, link: Link, limits: &Limits) -> SessionHub {
    Hub::new(Session::new(link, limits, host.now()), host.clone())
}

async fn establish(
    host: &SimPlatform,
    address: &Address,
    ticket: &Ticket,
) -> Result<Socket, Reset> {
    let reached = host.reach(address, ticket).await;
    let (mut socket, _) = reached.map_err(|error| Reset::new(ResetKind::Io, error.to_string()))?;
    let broken = |cause: String| Reset::new(ResetKind::Protocol, cause);
    Head::new(HELLO).send(&socket);
    let reply = Head::read(&mut socket, REPLY).await.map_err(broken)?;
    let is_named = |hash: &[u8; 32]| reply.get("hash") == Some(&hex(hash));
    let flaw = match address.certhashes() {
        [] => reply.get("flaw"),
        hashes if hashes.iter().any(is_named) => reply.get("dates"),
        _ => Some("matches no certhash"),
    };
    if let Some(flaw) = flaw {
        return Err(broken(format!("the certificate {flaw}")));
    }
    Head::new(CONNECT).send(&socket);
    let reply = Head::read(&mut socket, "HTTP/3").await.map_err(broken)?;
    if !reply.second_word().starts_with('2') {
        let cause = format!(
            "the peer answered the CONNECT with HTTP {}",
            reply.second_word()
        );
        return Err(Reset::new(ResetKind::Peer, cause));
    }
    socket.set_patience(IDLE);
    Ok(socket)
}

/// The listener's side of the handshake. It gives `None` if that fails, which the dialler reports.
pub(crate) async fn answer(socket: &mut Socket, answers: &Answers) -> Option<()> {
    socket.set_patience(IDLE);
    Head::read(socket, HELLO).await.ok()?;
    let mut reply = Head::new(REPLY);
    reply.add("hash", hex(&answers.certificate_hash));
    (answers.certificate.flaw()).inspect(|flaw| reply.add("flaw", flaw));
    // With a certhash, a dialler checks nothing but these.
    match answers.certificate {
        Certificate::Expired => reply.add("dates", "has expired"),
        Certificate::LongLived => reply.add("dates", "is valid for more than 14 days"),
        _ => {}
    }
    reply.send(socket);
    Head::read(socket, CONNECT).await.ok()?;
    Head::new(&format!("HTTP/3 {}", answers.connect_status)).send(socket);
    (200..300).contains(&answers.connect_status).then_some(())
}
