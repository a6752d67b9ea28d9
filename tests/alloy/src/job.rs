//! What xtask asks for: `CHECK [pin=HASH] [proxy=URL] [refuse-private] URL...`.

use std::time::Duration;

use adapter_alloy::{Connector, Error};
use alloy_provider::Provider;
use anyhow::{Context, Result, bail, ensure};
use platform_core::{DialOptions, Platform, Policy, parse_pin, prelude::*};

use crate::{calls, outages};

/// Far above what a check takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(150);

/// One check, to run on each of some URLs.
#[derive(Debug, Default)]
pub struct Job {
    /// What the platform must be given.
    pub policy: Policy,
    check: String,
    options: DialOptions,
    urls: Vec<String>,
}

impl Job {
    /// Reads a command line.
    pub fn parse(words: impl IntoIterator<Item = String>) -> Result<Self> {
        let mut words = words.into_iter();
        let mut job = Self {
            check: words.next().context("no check is named")?,
            ..Self::default()
        };
        for word in words {
            if let Some(pin) = word.strip_prefix("pin=") {
                job.options = job.options.with_pin(parse_pin(pin)?);
            } else if let Some(proxy) = word.strip_prefix("proxy=") {
                job.options = job.options.with_proxy(proxy.parse()?);
            } else if word == "refuse-private" {
                job.policy = job.policy.refuse_private();
            } else {
                job.urls.push(word);
            }
        }
        ensure!(!job.urls.is_empty(), "no URL is given");
        Ok(job)
    }

    /// Runs it, and ends by saying `passed`.
    pub async fn run(&self, platform: impl Platform, say: fn(&str)) -> Result<()> {
        for (index, url) in self.urls.iter().enumerate() {
            let check = platform.timeout(PATIENCE, self.check(platform.clone(), url, say));
            let outcome = check.await.context("the check hangs").flatten();
            outcome.with_context(|| format!("on URL {index}"))?;
        }
        say("passed");
        Ok(())
    }

    async fn check(&self, platform: impl Platform, url: &str, say: fn(&str)) -> Result<()> {
        let options = self.options.clone();
        let connector = Connector::new(platform, url)?.with_options(options.clone());
        say(&format!("{connector:?}"));
        match self.check.split_once(':') {
            None if self.check == "calls" => calls::check(connector).await,
            None if self.check == "outages" => outages::check(connector, options, say).await,
            Some(("fails", expected)) => {
                let kind = failure(connector, say).await?;
                ensure!(kind == expected, "it failed as {kind}");
                Ok(())
            }
            _ => bail!("there is no check {}", self.check),
        }
    }
}

/// The kind of error that stops a first call.
async fn failure(connector: Connector<impl Platform>, say: fn(&str)) -> Result<String> {
    let provider = match connector.provider().await {
        Ok(provider) => provider,
        Err(error) => {
            say(&format!("{error} {error:?}"));
            return Ok(format!("{:?}", error.kind()));
        }
    };
    let error = (provider.get_chain_id().await.err()).context("the call succeeded")?;
    say(&format!("{error} {error:?} {provider:?}"));
    let Some(Error::Http(error)) = Error::of(&error) else {
        bail!("an unexpected error: {error}");
    };
    Ok(match error.connect_error() {
        Some(error) => format!("{:?}", error.kind()),
        None => format!("{:?}", error.kind()),
    })
}
