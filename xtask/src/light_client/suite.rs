//! Which cases run on which hosts and transports.

use std::{
    collections::{HashMap, hash_map::Entry},
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};

use super::{Host, Transport, cases::Case, client::Client};
use crate::tools;

#[derive(Clone, Copy)]
struct Test(Host, Transport, Case);

impl Test {
    fn name(self) -> String {
        let Self(host, transport, case) = self;
        format!("{host:?} {transport} {case:?}").to_lowercase()
    }

    fn passes(self, client: &Client) -> bool {
        let start = Instant::now();
        let outcome = self.2.run(client, self.1);
        match &outcome {
            Ok(()) => println!("ok      {} ({} s)", self.name(), start.elapsed().as_secs()),
            Err(error) => println!("FAILED  {}: {error:#}", self.name()),
        }
        outcome.is_ok()
    }
}

/// The lanes run side by side, because a fault case mostly waits for smoldot's time-outs.
fn lanes() -> Vec<Vec<Test>> {
    use {Host::*, Transport::*};
    let mut lanes = vec![
        vec![
            Test(Native, Tcp, Case::Follow),
            Test(Native, Ws, Case::Follow),
            Test(Native, Wss, Case::Follow),
            Test(Native, Webrtc, Case::Follow),
            Test(Native, Webrtc, Case::ByName),
            Test(Native, Tcp, Case::JoinLate),
            Test(Native, Tcp, Case::WrongKey),
            Test(Native, Tcp, Case::WrongKeyLate),
            Test(Native, Tcp, Case::BadSpec),
            Test(Native, Tcp, Case::RefusesPrivate),
        ],
        vec![
            Test(Node, Tcp, Case::Follow),
            Test(Node, Ws, Case::Follow),
            Test(Node, Tcp, Case::BadSpec),
            Test(Node, Tcp, Case::RefusesPrivate),
            Test(Chromium, Ws, Case::Follow),
            Test(Chromium, Webrtc, Case::Follow),
            Test(ChromiumRelay, Webrtc, Case::Follow),
        ],
        vec![Test(Chromium, Webrtc, Case::OutOfNumbers)],
    ];
    for transport in [Tcp, Ws, Webrtc] {
        for fault in [Case::Reset, Case::Stall, Case::UnreachableAtFirst] {
            lanes.push(vec![Test(Native, transport, fault)]);
        }
    }
    lanes
}

/// Runs the cases whose name contains `filter`.
pub(super) fn run(filter: &str) -> Result<()> {
    let mut lanes = lanes();
    for lane in &mut lanes {
        lane.retain(|test| test.name().contains(filter));
    }
    let tests = lanes.concat();
    ensure!(!tests.is_empty(), "no case has `{filter}` in its name");

    // Built here, so that no case's time includes that.
    tools::program("dev-chain")?;
    let mut clients = HashMap::new();
    for &Test(host, ..) in &tests {
        if let Entry::Vacant(entry) = clients.entry(host) {
            entry.insert(Client::build(host)?);
        }
    }

    let passes = |test: &&Test| test.passes(&clients[&test.0]);
    let passed: usize = thread::scope(|scope| {
        let threads: Vec<_> = lanes
            .iter()
            .map(|lane| scope.spawn(move || lane.iter().filter(passes).count()))
            .collect();
        threads.into_iter().flat_map(|thread| thread.join()).sum()
    });
    let failed = tests.len() - passed;
    println!("light-client: {passed} passed, {failed} failed");
    ensure!(failed == 0, "{failed} end-to-end cases failed");
    Ok(())
}
