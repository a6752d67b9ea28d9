//! What a WebSocket's upgrade sends, and what its refusal tells (rules 19 and 23).

use platform_core::{ConnectErrorKind, DialOptions, Need};
use platform_peer::{Listen, Seen, Until, Welcome};

use crate::{
    Capability,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::Lab,
};

fn values<'a>(seen: &'a Seen, name: &str) -> Vec<&'a str> {
    let named = seen
        .headers
        .iter()
        .filter(|h| h.0.eq_ignore_ascii_case(name));
    named.map(|(_, value)| &**value).collect()
}

pub(crate) async fn headers_are_sent_or_the_dial_fails(lab: &Lab<'_>) -> Check {
    let headers = [
        ("Authorization", "Bearer a:b"),
        ("Origin", "https://wallet.example"),
        ("User-Agent", "wallet/2"),
        ("__proto__", "a name like any other"),
    ];
    let mut options = DialOptions::default();
    for (name, value) in headers {
        options = options.with_header(name, value)?;
    }
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let dialled = lab.dial_needing(Need::Headers, &address, options).await?;
    let _stream = dialled.succeeds("the dial")?;
    let seen = lab.observe(&listener.stream(0), Until::Accepted).await?;
    for (name, value) in headers {
        equal(
            &format!("the header {name}"),
            values(&seen, name),
            vec![value],
        )?;
    }
    Ok(())
}

pub(crate) async fn the_chosen_subprotocol_is_told(lab: &Lab<'_>) -> Check {
    let options = DialOptions::default().with_subprotocol("first")?;
    let options = options.with_subprotocol("v2.last")?;
    let (_listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let stream = lab
        .dial_needing(Need::Subprotocols, &address, options)
        .await?
        .succeeds("the dial")?;
    // The peer chooses the last.
    let chosen = stream.details().subprotocol.as_deref();
    equal("the subprotocol", chosen, Some("v2.last"))
}

pub(crate) async fn what_makes_no_sense_is_refused(lab: &Lab<'_>) -> Check {
    let options = if lab.transport().is_websocket() {
        DialOptions::default().with_pin([0; 32])
    } else {
        DialOptions::default().with_header("Origin", "https://wallet.example")?
    };
    let (_listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let kind = lab
        .dial_with(&address, options)
        .await?
        .err()
        .map(|e| e.kind());
    equal(
        "the dial's error",
        kind,
        Some(ConnectErrorKind::Unsupported),
    )
}

pub(crate) async fn the_upgrade_has_a_user_agent(lab: &Lab<'_>) -> Check {
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let _stream = lab.dial_with(&address, DialOptions::default()).await?;
    let seen = lab.observe(&listener.stream(0), Until::Accepted).await?;
    equal(
        "the number of User-Agents",
        values(&seen, "user-agent").len(),
        1,
    )
}

pub(crate) async fn a_refusal_has_its_status_and_headers(lab: &Lab<'_>) -> Check {
    lab.require(Capability::TellsCauses)?;
    let listen = Listen::new(lab.transport()).welcome(Welcome::NotWebSocket);
    let (_listener, address) = lab.listen(listen).await?;
    let Err(error) = lab.dial_with(&address, DialOptions::default()).await? else {
        return Err(Stop::broken("the dial to fail", "a stream"));
    };
    let seen = (error.http_status(), error.http_header("Retry-After"));
    equal("the status and Retry-After", seen, (Some(404), Some("120")))?;
    ensure(
        error.message().contains("120"),
        "the wait to be named",
        error,
    )
}
