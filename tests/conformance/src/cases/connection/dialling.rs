//! Rule 18: a dial resolves at once, and what becomes of it shows on the connection.

use std::time::Duration;

use platform_core::{Address, ConnectErrorKind, DialOptions, Limits, ResetKind, WebRtcVersion};
use platform_peer::{Listen, Listener, Welcome, webrtc::Order};

use super::session::Session;
use crate::{
    Capability, Transport,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::Lab,
};

pub(crate) async fn an_unreachable_peer_shows_as_a_reset(lab: &Lab<'_>) -> Check {
    for welcome in [Welcome::Silent, Welcome::Refuse] {
        let listen = Listen::new(lab.transport()).welcome(welcome);
        let (listener, address) = lab.listen(listen).await?;
        let mut timeout = Duration::from_millis(500);
        let connection = loop {
            let limits = Limits::default().with_connect_timeout(timeout)?;
            let options = DialOptions::default().with_limits(limits);
            let dial = lab.platform.connect_multistream(&address, options);
            match lab.expect("the dial to resolve with no answer", dial).await {
                // A busy machine may need longer even for the certificate.
                Err(error) if error.kind() == ConnectErrorKind::TimedOut => timeout *= 2,
                dialled => break dialled.succeeds("a dial that nobody answers")?,
            }
        };
        let mut session = Session::new(lab, listener, connection);
        // It may have failed already.
        let _ = session.connection.open_substream();
        let reset = session.fails().await?;
        if welcome == Welcome::Silent {
            equal("the reset's kind", reset.kind(), ResetKind::TimedOut)?;
        }
    }
    Ok(())
}

fn certhash(address: &Address) -> Check<[u8; 32]> {
    let missing = || Stop::Setup(format!("{address} has no certhash"));
    address.certhashes().last().copied().ok_or_else(missing)
}

pub(crate) async fn a_wrong_certhash_resets_the_connection(lab: &Lab<'_>) -> Check {
    let (listener, right) = lab.listen(Listen::new(lab.transport())).await?;
    let mut hash = certhash(&right)?;
    hash[31] ^= 1;
    let (host, port) = (right.host().clone(), right.port());
    let wrong = match lab.transport() {
        Transport::WebRtc => Ok(Address::webrtc_direct(host, port, hash)),
        _ => Address::webtransport(host, port).with_certhash(hash),
    };
    let wrong = wrong.map_err(|error| Stop::Setup(error.to_string()))?;
    is_refused(lab, listener, &wrong, "certhash").await
}

pub(crate) async fn a_certhash_needs_a_current_and_short_lived_certificate(lab: &Lab<'_>) -> Check {
    for (welcome, cause) in [
        (Welcome::ExpiredCertificate, "expired"),
        (Welcome::LastingCertificate, "14 days"),
    ] {
        let (listener, address) = lab
            .listen(Listen::new(lab.transport()).welcome(welcome))
            .await?;
        is_refused(lab, listener, &address, cause).await?;
    }
    Ok(())
}

pub(crate) async fn a_refused_connect_resets_the_connection(lab: &Lab<'_>) -> Check {
    let listen = Listen::new(lab.transport()).welcome(Welcome::NotWebSocket);
    let (listener, address) = lab.listen(listen).await?;
    is_refused(lab, listener, &address, "CONNECT with HTTP 404").await
}

/// Checks that the connection resets with no substream, and on WebTransport that it names `cause`.
async fn is_refused(lab: &Lab<'_>, listener: Listener, address: &Address, cause: &str) -> Check {
    let options = lab.options(Limits::default())?;
    let mut session = Session::dial(lab, listener, address, options).await?;
    let _ = session.connection.open_substream();
    let reset = session.fails().await?;
    if lab.transport() == Transport::WebTransport && lab.has(Capability::TellsCauses) {
        ensure(
            reset.message().contains(cause),
            &format!("a reset that says \"{cause}\""),
            reset,
        )?;
    }
    let accepted = lab
        .ask("the peer's count", session.listener.accepted())
        .await?;
    equal("the channels that reached the impostor", accepted, 0)
}

pub(crate) async fn the_fingerprints_are_those_of_the_certificates(lab: &Lab<'_>) -> Check {
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let options = lab.options(Limits::default())?;
    let mut session = Session::dial(lab, listener, &address, options).await?;
    let fingerprints = session.connection.fingerprints().copied();
    equal(
        "the remote fingerprint",
        fingerprints.map(|both| both.remote),
        Some(certhash(&address)?),
    )?;
    let _handshake = session.open().await?;
    let seen = session.order(Order::Report).await?;
    equal(
        "the local fingerprint",
        fingerprints.map(|both| both.local),
        seen.fingerprint,
    )
}

pub(crate) async fn the_handshake_version_is_the_one_asked_for(lab: &Lab<'_>) -> Check {
    for (version, number) in [(WebRtcVersion::V1, 1), (WebRtcVersion::V2, 2)] {
        let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
        let mut options = lab.options(Limits::default())?;
        options.webrtc_version = version;
        let dial = lab.platform.connect_multistream(&address, options);
        match lab.expect("the dial to end", dial).await {
            // A browser may forbid the first version, and must then say so.
            Err(error) if version == WebRtcVersion::V1 => {
                let kind = error.kind();
                ensure(
                    kind == ConnectErrorKind::Unsupported,
                    "`Unsupported`, if anything",
                    error,
                )?;
            }
            dialled => {
                let mut session = Session::new(lab, listener, dialled.succeeds("the dial")?);
                session.open().await?.round_trip().await?;
                let seen = session.tell(Order::Report).await?;
                equal("the version that the peer saw", seen.version, Some(number))?;
            }
        }
    }
    Ok(())
}
