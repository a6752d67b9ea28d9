//! close_notify, ALPN and pins (rule 27).

use platform_core::{ConnectErrorKind, DialOptions, Need, ResetKind, Stream};
use platform_peer::{End, Listen, Listener, Step, Until, Welcome};

use super::{failure, has_no_stream};
use crate::{
    Capability, Transport,
    check::{Check, Stop, Succeed, equal},
    lab::Lab,
};

/// The header of a record of application data, 32 bytes long.
const RECORD: [u8; 5] = [23, 3, 3, 0, 32];

fn pin(listener: &Listener) -> Check<[u8; 32]> {
    let missing = || Stop::Setup("the listener has no certificate".into());
    listener.pin().ok_or_else(missing)
}

pub(crate) async fn close_send_sends_close_notify(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.close_send();
    // A bare FIN is `Cut` to the peer.
    let seen = pair.observe(Until::Ended).await?;
    equal("the end", seen.end, Some(End::Fin))
}

pub(crate) async fn an_end_with_no_close_notify_is_a_reset(lab: &Lab<'_>) -> Check {
    for last in [&[][..], &RECORD] {
        let mut pair = lab.open().await?;
        let steps = [Step::Send(100_000), Step::Raw(last.into()), Step::Cut];
        pair.tell(steps).await?;
        let reset = pair.drain_reset().await?;
        equal("the bytes before the reset", pair.read, 100_000)?;
        equal("the reset", reset.kind(), ResetKind::ConnectionLost)?;
    }
    Ok(())
}

pub(crate) async fn a_damaged_record_is_a_protocol_reset(lab: &Lab<'_>) -> Check {
    lab.require(Capability::TellsCauses)?;
    let mut pair = lab.open().await?;
    pair.round_trip().await?;
    let record = [&RECORD[..], &[0; 32]].concat();
    pair.tell([Step::Raw(record)]).await?;
    let reset = pair.drain_reset().await?;
    equal("the reset", reset.kind(), ResetKind::Protocol)
}

pub(crate) async fn the_agreed_protocol_is_told(lab: &Lab<'_>) -> Check {
    let known: &[u8] = match lab.transport() {
        Transport::Tls => b"peer",
        _ => b"http/1.1",
    };
    // A protocol's name need not be text.
    let offer = DialOptions::default()
        .with_alpn(b"\xff,")?
        .with_alpn(known)?;
    for (options, expected) in [(offer, Some(known)), (DialOptions::default(), None)] {
        let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
        let dialled = lab.dial_needing(Need::Alpn, &address, options).await?;
        let mut pair = lab.pair(dialled, &listener).await?;
        let told = pair.stream.details().alpn.as_deref();
        equal("the protocol", told, expected)?;
        pair.round_trip().await?;
    }
    Ok(())
}

pub(crate) async fn no_protocol_in_common_fails_the_dial(lab: &Lab<'_>) -> Check {
    let (_listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let options = DialOptions::default().with_alpn(b"unknown")?;
    let error = failure(lab.dial_needing(Need::Alpn, &address, options).await?)?;
    equal("the dial's error", error.kind(), ConnectErrorKind::Tls)
}

pub(crate) async fn a_pin_takes_the_place_of_the_roots(lab: &Lab<'_>) -> Check {
    for welcome in [Welcome::UntrustedCertificate, Welcome::MisnamedCertificate] {
        let listen = Listen::new(lab.transport()).welcome(welcome);
        let (listener, address) = lab.listen(listen).await?;
        let options = DialOptions::default().with_pin(pin(&listener)?);
        let dialled = lab.dial_needing(Need::Pin, &address, options).await?;
        lab.pair(dialled, &listener).await?.round_trip().await?;
        // The pin was that dial's alone.
        failure(lab.dial_with(&address, DialOptions::default()).await?)?;
    }
    Ok(())
}

pub(crate) async fn a_wrong_pin_fails_the_dial(lab: &Lab<'_>) -> Check {
    // The roots vouch for this certificate, which must not count.
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let mut wrong = pin(&listener)?;
    wrong[31] ^= 1;
    let options = DialOptions::default().with_pin(wrong);
    let error = failure(lab.dial_needing(Need::Pin, &address, options).await?)?;
    equal("the dial's error", error.kind(), ConnectErrorKind::Tls)?;
    if lab.transport().is_websocket() {
        // The upgrade may hold a key.
        has_no_stream(lab, &listener).await?;
    }
    let options = DialOptions::default().with_pin(pin(&listener)?);
    let dialled = lab.dial_needing(Need::Pin, &address, options).await?;
    dialled.succeeds("a dial with the right pin").map(drop)
}

/// A backend that takes a pin must tell what there is to pin.
pub(crate) async fn a_stream_tells_its_certificates_hash(lab: &Lab<'_>) -> Check {
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let pinned = DialOptions::default().with_pin(pin(&listener)?);
    // The last may resume the session of the one before.
    for options in [pinned, DialOptions::default(), DialOptions::default()] {
        let dialled = lab.dial_needing(Need::Pin, &address, options).await?;
        let told = dialled.succeeds("the dial")?.details().certificate_sha256;
        equal("the certificate's hash", told, listener.pin())?;
    }
    Ok(())
}

pub(crate) async fn a_refused_certificates_hash_is_told(lab: &Lab<'_>) -> Check {
    for (welcome, options) in [
        (Welcome::Proper, DialOptions::default().with_pin([0; 32])),
        (Welcome::UntrustedCertificate, DialOptions::default()),
        (Welcome::MisnamedCertificate, DialOptions::default()),
    ] {
        let listen = Listen::new(lab.transport()).welcome(welcome);
        let (listener, address) = lab.listen(listen).await?;
        let error = failure(lab.dial_needing(Need::Pin, &address, options).await?)?;
        let told = error.certificate_sha256();
        equal("the refused certificate's hash", told, listener.pin())?;
    }
    Ok(())
}
