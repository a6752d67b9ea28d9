//! Echoes what Autobahn's server sends. The server judges each case.

use std::{str, time::Duration};

use anyhow::{Context, Result};
use platform_core::{Clock, DialOptions, Messages, Network, Stream, prelude::*};

/// Only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) async fn run(platform: &(impl Network + Clock), url: &str) -> Result<()> {
    let dial = async |path: &str| -> Result<_> {
        let (address, request) = DialOptions::from_url(&format!("{url}/{path}"))?;
        Ok(platform.connect_messages(&address, request).await?)
    };
    let mut socket = dial("getCaseCount").await?;
    let count = socket.receive().await?.context("no count of cases")?;
    socket.close().await?;

    for case in 1..=str::from_utf8(count.as_bytes())?.parse::<u32>()? {
        let socket = dial(&format!("runCase?case={case}&agent=client")).await?;
        let ended = platform.timeout(PATIENCE, echo(socket)).await;
        // Many cases must end in a reset.
        let _ = ended.with_context(|| format!("case number {case} hangs"))?;
    }
    Ok(())
}

async fn echo(mut socket: Messages<impl Stream>) -> Result<()> {
    while let Some(message) = socket.receive().await? {
        socket.send(message).await?;
    }
    Ok(socket.close().await?)
}
