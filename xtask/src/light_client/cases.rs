//! The end-to-end cases. Each has a chain, a network and a client of its own.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{
    Transport,
    chain::{Chain, STORAGE_KEY, blocks},
    client::{Client, Job},
};
use crate::tools::Process;

/// More blocks than a case will wait for: it ends such a client itself.
const ENDLESS: u32 = 10_000;

/// What smoldot logs when it gives a connection up.
const DISCONNECTED: &str = "connection-shutdown";

#[derive(Clone, Copy, Debug)]
pub(super) enum Case {
    /// Follows the chain, and reads a storage value.
    Follow,
    /// The same, from so far behind that smoldot takes a warp sync.
    JoinLate,
    /// Follows the chain at a name, where its spec has an IP address.
    ByName,
    Reset,
    Stall,
    UnreachableAtFirst,
    /// In a browser, the connection has so few stream numbers that it runs out.
    OutOfNumbers,
    WrongKey,
    /// The same, where the forgery is in the proof of a warp sync.
    WrongKeyLate,
    BadSpec,
    /// With no `--allow-private`, the chain on loopback is not dialled.
    RefusesPrivate,
}

impl Case {
    pub(super) fn run(self, client: &Client, transport: Transport) -> Result<()> {
        let mut chain = Chain::start(match self {
            Self::JoinLate => &["--head-start", "200"],
            Self::UnreachableAtFirst => &["--closed"],
            Self::WrongKey => &["--wrong-key"],
            Self::WrongKeyLate => &["--wrong-key", "--head-start", "200"],
            _ => &[],
        })?;
        let start = |chain: &Chain, blocks, log| {
            let job = Job {
                spec: &chain.spec(transport),
                ca: Some(&chain.ca()),
                allows_private: !matches!(self, Self::RefusesPrivate),
                has_few_streams: matches!(self, Self::OutOfNumbers),
                blocks,
                storage_key: Some(STORAGE_KEY),
                log,
            };
            Process::spawn(&mut client.follow(&chain.network, &job)?)
        };
        match self {
            Self::Follow => follows(start(&chain, 3, "info")?, &chain).map(drop),
            Self::ByName => {
                let spec = chain.spec(transport);
                let text = fs::read_to_string(&spec)?;
                let named = text.replace("/ip4/127.0.0.1/", "/dns/localhost/");
                ensure!(named != text, "the spec has no IP address");
                fs::write(&spec, named)?;
                follows(start(&chain, 3, "info")?, &chain).map(drop)
            }
            Self::JoinLate => {
                let first = follows(start(&chain, 3, "info")?, &chain)?;
                ensure!(first >= 200, "no warp sync: began at block {first}");
                Ok(())
            }
            Self::Reset | Self::Stall => {
                let mut client = start(&chain, ENDLESS, "debug")?;
                client.wait_for_line("finalized #")?;
                let is_reset = matches!(self, Self::Reset);
                chain
                    .process
                    .tell(if is_reset { "reset" } else { "stall" })?;
                client.wait_for_line(DISCONNECTED)?;
                recovers(client, &chain)
            }
            Self::UnreachableAtFirst => {
                let mut client = start(&chain, ENDLESS, "debug")?;
                client.wait_for_line(DISCONNECTED)?;
                chain.process.tell("open")?;
                recovers(client, &chain)
            }
            Self::OutOfNumbers => {
                let mut client = start(&chain, ENDLESS, "debug")?;
                client.wait_for_line("finalized #")?;
                client.wait_for_line("no stream numbers left")?;
                finalises_again(&mut client, &chain)?;
                agrees(&client, &chain)
            }
            Self::WrongKey | Self::WrongKeyLate => {
                let mut client = start(&chain, 1, "debug")?;
                client.wait_for_line("BadSignature")?;
                let height = chain.authored().len();
                chain.process.wait_for_line(&format!("#{} ", height + 3))?;
                ensure!(client.is_running(), "it ended\n{}", client.tail());
                for label in ["new", "finalized"] {
                    let accepted = blocks(&client, label);
                    ensure!(accepted.is_empty(), "accepted {accepted:?}");
                }
                Ok(())
            }
            Self::RefusesPrivate => start(&chain, 1, "debug")?
                .wait_for_line("the policy forbids private")
                .map(drop),
            Self::BadSpec => {
                let spec = chain.spec(transport);
                fs::write(&spec, r#"{ "name": "Incomplete" }"#)?;
                fails(
                    start(&chain, 1, "warn")?,
                    &["invalid chain spec", "missing field"],
                )?;
                fs::remove_file(&spec)?;
                fails(start(&chain, 1, "warn")?, &["cannot read", "tcp.json"])
            }
        }
    }
}

fn succeeds(client: &mut Process) -> Result<()> {
    let status = client.wait_for_exit()?;
    ensure!(status.success(), "{status}\n{}", client.tail());
    Ok(())
}

fn fails(mut client: Process, causes: &[&str]) -> Result<()> {
    ensure!(!client.wait_for_exit()?.success(), "it succeeded");
    let output = client.tail();
    for cause in causes {
        ensure!(output.contains(cause), "`{cause}` is not in: {output}");
    }
    Ok(())
}

/// Checks a whole run of three blocks, and returns the number of the first.
fn follows(mut client: Process, chain: &Chain) -> Result<usize> {
    succeeds(&mut client)?;
    let finalized = blocks(&client, "finalized");
    ensure!(finalized.len() == 3, "finalised {finalized:?}");
    ensure!(!blocks(&client, "new").is_empty(), "no new block");
    agrees(&client, chain)?;
    let read = client.wait_for_line("storage 0x")?;
    let is_authored = chain
        .authored()
        .into_iter()
        .any(|block| read == format!("storage {} {}", block.hash, block.value.unwrap_or_default()));
    ensure!(is_authored, "`{read}` is not what the chain stored");
    Ok(finalized[0].number)
}

/// The client must finalise a block that does not exist yet.
fn finalises_again(client: &mut Process, chain: &Chain) -> Result<()> {
    let height = chain.authored().len();
    client.wait_for("a later finalised block", |client| {
        let newest = blocks(client, "finalized").pop()?;
        (newest.number > height).then_some(())
    })
}

/// The client must go on finalising, and hold no socket from before.
fn recovers(mut client: Process, chain: &Chain) -> Result<()> {
    finalises_again(&mut client, chain)?;
    client.wait_for("only the live socket being left", |client| {
        (client.sockets()? == 1).then_some(())
    })?;
    agrees(&client, chain)
}

/// Every block that the client printed is the one that the chain authored at that height.
fn agrees(client: &Process, chain: &Chain) -> Result<()> {
    let seen = ["new", "finalized"].map(|label| blocks(client, label));
    let authored = chain.authored();
    for block in seen.iter().flatten() {
        authored
            .iter()
            .find(|own| (own.number, &own.hash) == (block.number, &block.hash))
            .with_context(|| format!("the chain did not author {block:?}"))?;
    }
    Ok(())
}
