//! Everything that is measured.

use bench::{
    CHUNK, LARGEST, Load,
    Work::{self, Download, RoundTrips, Upload},
};
use serde::{Deserialize, Serialize};

const MIB: usize = 1 << 20;
/// Each half of the smallest round trip.
pub(crate) const SMALL: usize = 64;

pub(crate) const RIVALS: &[&str] = &["fastwebsockets", "tokio-websockets", "tokio-tungstenite"];
/// Ours on the rivals' runtime, as a byte stream and as messages.
pub(crate) const MODES: &[&str] = &["ours on tokio", "ours, messages"];
const SMOLDOT: &[&str] = &["adapter", "DefaultPlatform"];
const TWO: &[&str] = &["ours", "bare"];

/// What one process measures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) name: String,
    /// `native`, `node` or `chromium`.
    pub(crate) host: String,
    pub(crate) transport: String,
    /// The milliseconds that a relay adds to a round trip.
    pub(crate) delay: u64,
    pub(crate) kind: Kind,
    pub(crate) clients: Vec<String>,
    /// The most rounds, for work that is slow and steady. It has no warm-up.
    pub(crate) rounds: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Speed(Load),
    Allocations,
    /// So many connections, each of which first moves one message of `burst` bytes each way.
    Crowd {
        count: usize,
        burst: usize,
    },
    Substreams,
}

impl Row {
    fn new(transport: &str, name: &str, kind: Kind, clients: &[&[&str]]) -> Self {
        Self {
            name: format!("{transport} {name}"),
            host: "native".into(),
            transport: transport.into(),
            delay: 0,
            kind,
            clients: clients.concat().into_iter().map(Into::into).collect(),
            rounds: None,
        }
    }

    fn speed(transport: &str, load: Load, clients: &[&[&str]]) -> Self {
        let work = match load.work {
            Upload => "upload",
            Download => "download",
            RoundTrips => "round trips",
        };
        let name = match load.piece {
            CHUNK => work.into(),
            MIB => format!("{work}, 1 MiB"),
            bytes => format!("{work}, {bytes} B"),
        };
        Self::new(transport, &name, Kind::Speed(load), clients)
    }

    fn transfer(transport: &str, work: Work, mib: usize, clients: &[&[&str]]) -> Self {
        let load = Load::new(work, CHUNK, mib * MIB / CHUNK);
        Self::speed(transport, load, clients)
    }

    fn delayed(mut self, delay: u64) -> Self {
        self.name += &format!(", {delay} ms");
        Self { delay, ..self }.at_most(3)
    }

    fn on(mut self, host: &str) -> Self {
        (self.name, self.host) = (format!("{host} {}", self.name), host.into());
        self
    }

    fn at_most(self, rounds: usize) -> Self {
        let rounds = Some(rounds);
        Self { rounds, ..self }
    }
}

/// With no delay, each client's turn is sized to take one or two tenths of a second.
pub(crate) fn rows() -> Vec<Row> {
    [tcp(), websocket(), udp(), hosts(), crowds()].concat()
}

fn tcp() -> Vec<Row> {
    let all = [TWO, &["ours on tokio", "bare tokio"], SMOLDOT];
    vec![
        Row::transfer("tcp", Upload, 256, &all),
        Row::transfer("tcp", Download, 256, &all),
        Row::speed("tcp", Load::new(RoundTrips, SMALL, 2000), &all),
        Row::speed("tcp", Load::new(Upload, SMALL, 16_384), &all[..2]),
        Row::new("tcp", "allocations", Kind::Allocations, &all),
    ]
}

fn websocket() -> Vec<Row> {
    let all = [MODES, RIVALS, &["ours"], SMOLDOT];
    let mut rows = Vec::new();
    for work in [Upload, Download] {
        rows.extend([
            Row::speed("ws", Load::new(work, 128, 1 << 19), &all[..2]),
            Row::transfer("ws", work, 192, &all),
            Row::speed("ws", Load::new(work, MIB, 192), &all[..2]),
            Row::transfer("wss", work, 128, &[TWO]),
        ]);
    }
    rows.extend([
        Row::speed("ws", Load::new(RoundTrips, 128, 2000), &all),
        Row::speed("ws", Load::new(RoundTrips, CHUNK, 800), &all[..2]),
        Row::speed("ws", Load::new(RoundTrips, MIB, 80), &all[..2]),
        Row::speed("wss", Load::new(RoundTrips, SMALL, 2000), &[TWO]),
    ]);
    rows.sort_by_key(|row| row.transport.len());
    rows
}

fn udp() -> Vec<Row> {
    let (ours, quic): (&[_], &[_]) = (&["ours"], &["ours on tokio", "wtransport"]);
    let mut rows = Vec::new();
    for work in [Upload, Download] {
        rows.extend([
            Row::transfer("webrtc", work, 8, &[TWO]),
            Row::transfer("webrtc", work, 16, &[ours]).delayed(20),
            Row::transfer("webrtc", work, 16, &[ours]).delayed(100),
            Row::transfer("webtransport", work, 32, &[quic]),
            Row::transfer("webtransport", work, 32, &[quic]).delayed(100),
        ]);
    }
    rows.push(Row::new("webrtc", "frame", Kind::Substreams, &[]));
    rows.sort_by_key(|row| row.transport.len());
    rows
}

fn hosts() -> Vec<Row> {
    let page = [TWO, &["ours, relayed"]];
    let both = |transport, mib, clients| {
        [Upload, Download].map(|work| Row::transfer(transport, work, mib, clients))
    };
    let node = [both("tcp", 256, &page[..1]), both("ws", 96, &page[..1])];
    let chromium = [
        both("ws", 32, &page[..]),
        both("webrtc", 4, &page[..]),
        both("webtransport", 8, &page[..]),
        both("webtransport", 24, &page[..1]).map(|row| row.delayed(100)),
    ];
    let node = node.into_iter().flatten().map(|row| row.on("node"));
    let chromium = chromium.into_iter().flatten().map(|row| row.on("chromium"));
    node.chain(chromium).collect()
}

fn crowds() -> Vec<Row> {
    let crowd = |transport, name, count, burst, clients: &[&[&str]]| {
        let rounds = if burst == 0 { 3 } else { 1 };
        Row::new(transport, name, Kind::Crowd { count, burst }, clients).at_most(rounds)
    };
    let ours: &[_] = &["ours"];
    let modes: &[_] = &["ours", "ours, messages"];
    let mut rows = Vec::new();
    for (transport, clients) in [
        ("tcp", &[TWO, SMOLDOT][..]),
        ("ws", &[modes, RIVALS, SMOLDOT]),
        ("wss", &[modes, &["bare"]]),
    ] {
        rows.push(crowd(transport, "1,000 connections", 1000, 0, clients));
        if transport != "wss" {
            rows.push(crowd(transport, "10,000 connections", 10_000, 0, &[ours]));
        }
        let name = "connections after 16 MiB each way";
        rows.push(crowd(transport, name, 20, LARGEST, clients));
    }
    rows.extend([
        crowd("webrtc", "100 connections", 100, 0, &[ours]),
        crowd(
            "webtransport",
            "100 connections",
            100,
            0,
            &[ours, &["wtransport"]],
        ),
    ]);
    rows
}
