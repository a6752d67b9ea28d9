//! What `--check` requires.

use crate::plan::{MODES, RIVALS};

/// A work with its unit, and a client, which name a series of measurements.
pub(crate) type Series = (String, &'static str);

pub(crate) struct Target {
    pub(crate) subject: Series,
    /// If there are any, the figure is the subject's ratio to the highest of them, round by round.
    pub(crate) baselines: Vec<Series>,
    /// With neither bound, the figure is only reported.
    pub(crate) least: f64,
    pub(crate) most: f64,
}

fn figure(work: &str, client: &'static str) -> Target {
    Target {
        subject: (work.into(), client),
        baselines: Vec::new(),
        least: f64::NEG_INFINITY,
        most: f64::INFINITY,
    }
}

fn ratio(work: &str, client: &'static str, others: &[&'static str]) -> Target {
    Target {
        baselines: others.iter().map(|&other| (work.into(), other)).collect(),
        ..figure(work, client)
    }
}

impl Target {
    fn at_least(self, least: f64) -> Self {
        Self { least, ..self }
    }

    fn at_most(self, most: f64) -> Self {
        Self { most, ..self }
    }
}

fn transfers(link: &str, variant: &str) -> [String; 2] {
    ["upload", "download"].map(|work| format!("{link} {work}{variant} (MiB/s)"))
}

/// Both transfers, and round trips of the size that `trips` names.
fn works(link: &str, variant: &str, trips: &str) -> [String; 3] {
    let [up, down] = transfers(link, variant);
    [up, down, format!("{link} round trips{trips} (1/s)")]
}

pub(crate) fn all() -> Vec<Target> {
    let parts = [tcp(), websocket(), udp(), hosts(), crowds()];
    parts.into_iter().flatten().collect()
}

fn tcp() -> Vec<Target> {
    let (works, mut all) = (works("tcp", "", ", 64 B"), Vec::new());
    // async-io's reactor allocates once for each wait, for the bare socket too.
    for (ours, bare, allocations) in [("ours", "bare", 1.01), (MODES[0], "bare tokio", 0.01)] {
        all.extend(works.iter().map(|w| ratio(w, ours, &[bare]).at_least(0.97)));
        all.push(ratio("tcp upload, 64 B (MiB/s)", ours, &[bare]).at_least(10.0));
        all.push(figure("tcp allocations (per round trip)", ours).at_most(allocations));
    }
    all.extend(works.map(|work| ratio(&work, "adapter", &["DefaultPlatform"]).at_least(1.0)));
    all
}

fn websocket() -> Vec<Target> {
    let mut all = Vec::new();
    for &mode in MODES {
        for size in [", 128 B", "", ", 1 MiB"] {
            for work in works("ws", size, size) {
                let skips_messages = mode == MODES[0] && work.starts_with("ws download, 128 B");
                let least = if skips_messages { 2.0 } else { 1.0 };
                all.push(ratio(&work, mode, RIVALS).at_least(least));
            }
        }
    }
    for work in works("ws", "", ", 128 B") {
        all.push(ratio(&work, "ours", &["DefaultPlatform"]));
        all.push(ratio(&work, "adapter", &["DefaultPlatform"]).at_least(1.0));
    }
    let secure = works("wss", "", ", 64 B");
    all.extend(secure.map(|work| ratio(&work, "ours", &["bare"]).at_least(0.95)));
    all
}

fn udp() -> Vec<Target> {
    let many = "4,000 idle substreams";
    let mut all =
        vec![ratio("webrtc frame (µs of CPU)", many, &["4 idle substreams"]).at_most(1.5)];
    all.extend(transfers("webrtc", "").map(|work| ratio(&work, "ours", &["bare"]).at_least(0.9)));
    all.extend(transfers("webrtc", ", 100 ms").map(|work| figure(&work, "ours").at_least(4.0)));
    for (link, ours, other) in [
        ("webtransport", MODES[0], "wtransport"),
        ("chromium webtransport", "ours", "bare"),
    ] {
        for delay in ["", ", 100 ms"] {
            all.extend(transfers(link, delay).map(|w| ratio(&w, ours, &[other]).at_least(0.9)));
        }
        all.extend(transfers(link, ", 100 ms").map(|work| figure(&work, ours).at_least(8.0)));
    }
    all
}

fn hosts() -> Vec<Target> {
    let mut all = Vec::new();
    for (link, least) in [
        ("node tcp", [0.8, 0.8]),
        ("node ws", [2.0, 0.8]),
        ("chromium ws", [0.8, 0.8]),
        ("chromium webrtc", [0.9, 0.9]),
    ] {
        let works = transfers(link, "").into_iter().zip(least);
        all.extend(works.map(|(work, least)| ratio(&work, "ours", &["bare"]).at_least(least)));
    }
    for link in ["chromium ws", "chromium webrtc", "chromium webtransport"] {
        all.extend(
            transfers(link, "").map(|w| ratio(&w, "ours, relayed", &["ours"]).at_least(0.8)),
        );
    }
    all
}

fn crowds() -> Vec<Target> {
    let mut all = Vec::new();
    let modes = ["ours", "ours, messages"];
    for (transport, clients, kib) in [
        ("tcp", &modes[..1], 2.0),
        ("ws", &modes, 2.0),
        ("wss", &modes, 12.0),
    ] {
        for crowd in [
            "1,000 connections (KiB each)",
            "connections after 16 MiB each way (KiB of heap each)",
        ] {
            let work = format!("{transport} {crowd}");
            all.extend(clients.iter().map(|ours| figure(&work, ours).at_most(kib)));
        }
    }
    for transport in ["tcp", "ws"] {
        let crowd = |count, unit| format!("{transport} {count} connections ({unit})");
        all.extend(["KiB each", "µs each to dial and use"].map(|unit| Target {
            subject: (crowd("10,000", unit), "ours"),
            baselines: vec![(crowd("1,000", unit), "ours")],
            least: 1.0 / 1.2,
            most: 1.2,
        }));
        all.push(figure(&crowd("10,000", "threads added"), "ours").at_most(0.0));
        // The timer that ends the rest costs a little.
        all.push(figure(&crowd("10,000", "% of a core while idle"), "ours").at_most(0.1));
    }
    all
}
