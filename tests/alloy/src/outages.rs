//! One subscription, while xtask kills, restarts, freezes and thaws the node.

use std::time::Duration;

use adapter_alloy::{Connector, Error, State};
use alloy_provider::Provider;
use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, channel::mpsc};
use platform_core::{DialOptions, Platform, ReadError, ResetKind};

const SILENCE: Duration = Duration::from_secs(1);
/// Long enough for a node that runs on a busy machine.
const ANSWER: Duration = Duration::from_secs(5);

pub(crate) async fn check(
    connector: Connector<impl Platform>,
    options: DialOptions,
    say: fn(&str),
) -> Result<()> {
    let (sender, mut states) = mpsc::unbounded();
    let connector = connector
        .with_options(options.with_keep_alive(SILENCE, ANSWER)?)
        .on_state(move |state| {
            say(&format!("{state:?}"));
            let _ = sender.unbounded_send(state.clone());
        });
    let provider = connector.provider().await?;
    let mut blocks = provider.subscribe_blocks().await?;
    let mut expect_blocks = async || {
        while blocks.try_recv().is_ok() {}
        let (first, second) = (blocks.recv().await?, blocks.recv().await?);
        ensure!(second.number > first.number);
        Ok(())
    };
    expect_blocks().await?;

    say("kill the node");
    next_loss(&mut states).await?;
    let outcome = provider.get_block_number().await;
    let cause = outcome.as_ref().err().and_then(Error::of);
    ensure!(matches!(cause, Some(Error::Connect(_))), "{outcome:?}");
    say("restart the node");
    next_connection(&mut states).await?;
    expect_blocks().await?;

    say("freeze the node");
    match next_loss(&mut states).await? {
        Error::Lost(ReadError::Reset(reset)) if reset.kind() == ResetKind::ConnectionLost => {}
        cause => bail!("it was not the keep-alive that gave up: {cause}"),
    }
    say("thaw the node");
    next_connection(&mut states).await?;
    expect_blocks().await?;
    ensure!(provider.get_block_number().await? > 0);

    drop(provider);
    while blocks.recv().await.is_ok() {}
    let last = states.next().await;
    ensure!(
        matches!(last, Some(State::Ended(Error::Dropped))),
        "{last:?}"
    );
    Ok(())
}

async fn next_loss(states: &mut mpsc::UnboundedReceiver<State>) -> Result<Error> {
    loop {
        if let State::Reconnecting { cause, .. } = states.next().await.context("no state")? {
            return Ok(cause);
        }
    }
}

async fn next_connection(states: &mut mpsc::UnboundedReceiver<State>) -> Result<()> {
    while !matches!(states.next().await.context("no state")?, State::Connected) {}
    Ok(())
}
