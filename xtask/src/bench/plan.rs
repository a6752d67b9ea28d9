//! Every row of the table: what is measured, beside what, and its target.

use self::{
    Target::{AtLeast, AtMost, Ratio},
    Work::{Download, IdleCpu, IdleHeap, IdleResident, RoundTrips, Upload},
};
use crate::tools::Host;

const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;
/// The usual size of a write, and of a WebSocket message.
const CHUNK: usize = 64 * KIB;
/// A small request or reply.
const SMALL: usize = 64;

/// Clients, by the names that the programs of tests/bench know.
type Clients = &'static [&'static str];

const OURS: Clients = &["ours"];
const ON_ASYNC_STD: Clients = &["ours on async-std"];
const MODES: Clients = &["ours", "ours, messages"];
const FASTEST: Clients = &["fastwebsockets", "tokio-websockets", "tokio-tungstenite"];
const SMOLDOT: Clients = &["smoldot"];
const TUNGSTENITE: Clients = &["async-tungstenite"];

const IN_BOTH_MODES: &str = "stream / messages";
const UP_AND_DOWN: &str = "upload / download";

/// A target. It has a figure for each client of ours in each trial, and all must meet it.
pub(super) struct Row {
    pub(super) name: String,
    /// What tells the figures apart, where there are two.
    pub(super) variants: &'static str,
    pub(super) target: Target,
    pub(super) trials: Vec<Trial>,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// At least so many times the speed of the fastest rival.
    Ratio(f64),
    /// In the work's own unit.
    AtLeast(f64),
    AtMost(f64),
}

/// One work, which some clients take turns to do against one server.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    /// Where the clients run, unless that is natively.
    pub(super) host: Option<Host>,
    link: &'static str,
    pub(super) work: Work,
    /// The bytes of each write, message or reply.
    pub(super) size: usize,
    /// How many of those there are, or how many idle connections.
    pub(super) count: usize,
    pub(super) ours: Clients,
    rivals: Clients,
    pub(super) most_rounds: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Work {
    Upload,
    Download,
    RoundTrips,
    IdleResident,
    /// After a message of the trial's size each way.
    IdleHeap,
    IdleCpu,
}

/// A native program of tests/bench.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Program {
    pub(super) name: &'static str,
    pub(super) feature: &'static str,
}

impl Program {
    pub(super) const SOCKETS: Self = Self {
        name: "bench-native",
        feature: "sockets",
    };
    pub(super) const LIBRARIES: Self = Self {
        name: "bench-libraries",
        feature: "libraries",
    };
}

impl Work {
    pub(super) fn is_idle(self) -> bool {
        matches!(self, IdleResident | IdleHeap | IdleCpu)
    }

    fn name(self) -> &'static str {
        match self {
            Upload => "upload",
            Download => "download",
            RoundTrips => "round-trips",
            IdleResident => "idle-resident",
            IdleHeap => "idle-heap",
            IdleCpu => "idle-cpu",
        }
    }
}

impl Row {
    pub(super) fn matches(&self, text: &str) -> bool {
        let name = format!("^{}$", self.name).to_lowercase();
        name.contains(&text.to_lowercase())
    }
}

impl Trial {
    /// The program that serves, and that holds the native clients.
    pub(super) fn program(&self) -> Program {
        if self.link.starts_with("http") || self.link.starts_with("rpc") {
            Program::LIBRARIES
        } else {
            Program::SOCKETS
        }
    }

    pub(super) fn arguments(&self) -> [String; 4] {
        let [size, count] = [self.size, self.count].map(|number| number.to_string());
        [self.link.into(), self.work.name().into(), size, count]
    }

    /// Ours come first.
    pub(super) fn clients(&self) -> Vec<&'static str> {
        [self.ours, self.rivals].concat()
    }

    /// Whether a round is played first and not counted, so that no client pays for a cold process.
    pub(super) fn warms_up(&self) -> bool {
        !self.work.is_idle() && !self.rivals.is_empty()
    }

    fn by(self, ours: Clients, rivals: Clients) -> Self {
        Self {
            ours,
            rivals,
            ..self
        }
    }

    fn on(self, host: Host) -> Self {
        let host = Some(host);
        Self { host, ..self }.by(OURS, &["plain JavaScript"])
    }

    fn at_most(self, most_rounds: usize) -> Self {
        Self {
            most_rounds,
            ..self
        }
    }
}

/// Whose turn it is, round after round. The first place goes round, and the direction changes after
/// each lap, so that no client always follows the same one.
pub(super) fn order(clients: &[&'static str], rounds: usize) -> Vec<&'static str> {
    let round = |round: usize| {
        let mut order = clients.to_vec();
        order.rotate_left(round % clients.len());
        if round / clients.len() % 2 == 1 {
            order.reverse();
        }
        order
    };
    (0..rounds).flat_map(round).collect()
}

fn row(name: &str, variants: &'static str, target: Target, trials: &[Trial]) -> Row {
    Row {
        name: name.into(),
        variants,
        target,
        trials: trials.into(),
    }
}

fn trial(link: &'static str, work: Work, size: usize, count: usize) -> Trial {
    Trial {
        host: None,
        link,
        work,
        size,
        count,
        ours: OURS,
        rivals: &[],
        most_rounds: if work.is_idle() { 1 } else { usize::MAX },
    }
}

fn transfer(link: &'static str, work: Work, mib: usize) -> Trial {
    trial(link, work, CHUNK, mib * MIB / CHUNK)
}

fn up_and_down(link: &'static str, mib: usize) -> [Trial; 2] {
    [Upload, Download].map(|work| transfer(link, work, mib))
}

fn round_trips(link: &'static str, count: usize) -> Trial {
    trial(link, RoundTrips, SMALL, count)
}

/// A turn is sized to take about a twentieth of a second natively, and a tenth or two in JavaScript.
/// The turns of a round then meet much the same machine.
pub(super) fn rows() -> Vec<Row> {
    let parts = [websocket(), transports(), idle(), libraries(), javascript()];
    parts.into_iter().flatten().collect()
}

fn websocket() -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, work, counts) in [
        ("upload", Upload, [1 << 18, 2048, 128]),
        ("download", Download, [1 << 18, 2048, 128]),
        ("round trips", RoundTrips, [1000, 500, 60]),
    ] {
        let sizes = [("128 B", 128), ("64 KiB", CHUNK), ("1 MiB", MIB)];
        for ((label, size), count) in sizes.into_iter().zip(counts) {
            let shares_system_calls = size < KIB && work != RoundTrips;
            let target = Ratio(if shares_system_calls { 1.5 } else { 1.0 });
            let trial = trial("ws", work, size, count).by(MODES, FASTEST);
            let name = format!("ws {name}, {label}");
            rows.push(row(&name, IN_BOTH_MODES, target, &[trial]));
        }
    }
    rows
}

fn transports() -> Vec<Row> {
    let tcp = |name, trial: Trial| {
        let trials = [
            trial.by(OURS, &["tokio"]),
            trial.by(ON_ASYNC_STD, &["async-std"]),
        ];
        row(name, "tokio / async-std", Ratio(0.97), &trials)
    };
    let wss = up_and_down("wss", 64).map(|trial| trial.by(ON_ASYNC_STD, TUNGSTENITE));
    let quic = up_and_down("webtransport", 32).map(|trial| trial.by(OURS, &["wtransport"]));
    let webrtc = up_and_down("webrtc-far", 16).map(|trial| trial.at_most(3));
    vec![
        row("wss", UP_AND_DOWN, Ratio(0.95), &wss),
        tcp("TCP upload", transfer("tcp", Upload, 128)),
        tcp("TCP download", transfer("tcp", Download, 128)),
        tcp("TCP round trips", round_trips("tcp", 1000)),
        row("WebTransport", UP_AND_DOWN, Ratio(0.9), &quic),
        row("WebRTC at 100 ms", UP_AND_DOWN, AtLeast(4.0), &webrtc),
    ]
}

fn idle() -> Vec<Row> {
    let fresh = |link| trial(link, IdleResident, 0, 1000);
    let tcp = fresh("tcp").by(OURS, SMOLDOT);
    let mut rows = vec![row("Idle TCP connection", "", AtMost(2.0), &[tcp])];
    for (link, rival, kib) in [("ws", SMOLDOT, 2.0), ("wss", TUNGSTENITE, 12.0)] {
        for (when, trial) in [
            ("", fresh(link)),
            (
                " after 16 MiB each way",
                trial(link, IdleHeap, 16 * MIB, 20),
            ),
        ] {
            let (name, trial) = (
                format!("Idle {link} connection{when}"),
                trial.by(MODES, rival),
            );
            rows.push(row(&name, IN_BOTH_MODES, AtMost(kib), &[trial]));
        }
    }
    let webrtc = trial("webrtc", IdleCpu, 0, 100).by(ON_ASYNC_STD, &[]);
    rows.push(row(
        "100 idle WebRTC connections",
        "",
        AtMost(0.4),
        &[webrtc],
    ));
    rows
}

fn libraries() -> Vec<Row> {
    let adapted = |trial: Trial| trial.by(&["adapter-smoldot"], SMOLDOT);
    let transfers = [transfer("ws", Upload, 48), transfer("ws", Download, 128)].map(adapted);
    let trips = ["tcp", "ws"].map(|link| adapted(round_trips(link, 1000)));
    let http = |name, work, size, count| {
        let links = ["http1", "http2"];
        let trials = links.map(|link| trial(link, work, size, count).by(OURS, &["reqwest"]));
        row(name, "version 1.1 / 2", Ratio(0.95), &trials)
    };
    let calls = |link, ours, rival| round_trips(link, 750).by(ours, rival);
    let alloy = [
        calls("rpc-ws", &["adapter-alloy"], &["alloy-transport-ws"]),
        calls("rpc-http", &["adapter-alloy"], &["alloy-transport-http"]),
    ];
    let jsonrpsee = calls("rpc-ws", &["adapter-jsonrpsee"], &["jsonrpsee-ws-client"]);
    vec![
        row(
            "smoldot's platform, ws",
            UP_AND_DOWN,
            Ratio(1.0),
            &transfers,
        ),
        row(
            "smoldot's platform, round trips",
            "TCP / ws",
            Ratio(1.0),
            &trips,
        ),
        http("HTTP requests in turn", RoundTrips, SMALL, 750),
        http("HTTP download", Download, 32 * MIB, 4),
        row("alloy calls in turn", "ws / HTTP", Ratio(0.95), &alloy),
        row("jsonrpsee calls in turn", "", Ratio(0.95), &[jsonrpsee]),
    ]
}

fn javascript() -> Vec<Row> {
    let node = [transfer("tcp", Download, 192), transfer("ws", Download, 96)];
    let node = node.map(|trial| trial.on(Host::Node));
    let page = |trial: Trial| trial.on(Host::Chromium);
    let ws = up_and_down("ws", 24).map(page);
    let udp = [
        transfer("webrtc", Download, 4).at_most(11),
        transfer("webtransport", Download, 8),
    ];
    let requests = page(round_trips("http1", 100));
    let download = page(trial("http1", Download, 64 * MIB, 1));
    vec![
        row("Node download", "TCP / ws", Ratio(0.8), &node),
        row("Chromium ws", UP_AND_DOWN, Ratio(0.8), &ws),
        row(
            "Chromium download",
            "WebRTC / WebTransport",
            Ratio(0.9),
            &udp.map(page),
        ),
        row(
            "Chromium HTTP requests in turn",
            "",
            Ratio(0.8),
            &[requests],
        ),
        row("Chromium HTTP download", "", Ratio(0.8), &[download]),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_round_has_every_client_once_and_the_order_varies() {
        let order = order(&["a", "b", "c"], 6);
        let rounds: Vec<_> = order.chunks(3).map(<[_]>::concat).collect();
        assert_eq!(rounds, ["abc", "bca", "cab", "cba", "acb", "bac"]);
    }

    #[test]
    fn every_row_can_be_read_and_judged() {
        for row in rows() {
            let figures: usize = row.trials.iter().map(|trial| trial.ours.len()).sum();
            assert_eq!(figures, row.variants.split(" / ").count(), "{}", row.name);
            if let Ratio(_) = row.target {
                assert!(row.trials.iter().all(Trial::warms_up), "{}", row.name);
            }
        }
    }
}
