//! What `--check` requires.

/// A work and a client, which name a series of measurements.
pub(crate) type Series = (String, &'static str);

pub(crate) struct Target {
    pub(crate) subject: Series,
    /// If there is one, the figure is the median of the subject's ratios to it, round by round.
    pub(crate) baseline: Option<Series>,
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl Target {
    /// Whether a run of the work whose name holds `only` measures all that this needs.
    pub(crate) fn is_within(&self, only: &str) -> bool {
        let mut series = [&self.subject].into_iter().chain(&self.baseline);
        series.all(|(work, _)| work.contains(only))
    }
}

fn at_least(work: String, client: &'static str, least: f64, baseline: &'static str) -> Target {
    Target {
        subject: (work.clone(), client),
        baseline: Some((work, baseline)),
        least,
        most: f64::INFINITY,
    }
}

fn at_most(work: String, client: &'static str, most: f64) -> Target {
    Target {
        subject: (work, client),
        baseline: None,
        least: f64::NEG_INFINITY,
        most,
    }
}

pub(crate) fn all() -> Vec<Target> {
    let works = ["upload (MiB/s)", "download (MiB/s)", "round trips (1/s)"];
    let mut all = Vec::new();
    for (ours, bare) in [("ours", "bare"), ("ours on tokio", "bare tokio")] {
        all.extend(works.map(|work| at_least(format!("tcp {work}"), ours, 0.97, bare)));
        all.push(at_least(
            "tcp 64-byte sends (MiB/s)".into(),
            ours,
            10.0,
            bare,
        ));
    }
    // async-io's reactor allocates once for each wait, for the bare socket too.
    for (ours, theirs) in [("ours", 1.0), ("ours on tokio", 0.0)] {
        all.push(at_most(
            "tcp allocations per round trip".into(),
            ours,
            theirs + 0.01,
        ));
    }
    for (work, least) in works.into_iter().zip([4.0, 1.5, 1.25]) {
        all.push(at_least(
            format!("ws {work}"),
            "ours",
            least,
            "DefaultPlatform",
        ));
    }
    all.extend(works.map(|work| at_least(format!("wss {work}"), "ours", 0.95, "bare")));

    all.push(at_most(
        "tcp connections after a burst (KiB each)".into(),
        "ours",
        2.0,
    ));
    for (transport, kib) in [("tcp", 2.0), ("ws", 20.0)] {
        let crowd = |count, unit| format!("{transport} {count} connections ({unit})");
        all.push(at_most(crowd("1,000", "KiB each"), "ours", kib));
        all.extend(["KiB each", "µs each to dial and use"].map(|unit| Target {
            subject: (crowd("10,000", unit), "ours"),
            baseline: Some((crowd("1,000", unit), "ours")),
            least: 1.0 / 1.2,
            most: 1.2,
        }));
        all.push(at_most(crowd("10,000", "threads added"), "ours", 0.0));
        // The timer that ends the rest costs a little.
        all.push(at_most(
            crowd("10,000", "% of a core while idle"),
            "ours",
            0.1,
        ));
    }

    for (link, least) in [
        ("node tcp", 0.8),
        ("node ws", 0.8),
        ("chromium ws", 0.8),
        ("webrtc", 0.9),
        ("chromium webrtc", 0.9),
    ] {
        let transfers = works[..2].iter();
        all.extend(transfers.map(|work| at_least(format!("{link} {work}"), "ours", least, "bare")));
    }
    for transport in ["tcp", "ws"] {
        let adapter = |work| {
            at_least(
                format!("{transport} {work}"),
                "adapter",
                1.0,
                "DefaultPlatform",
            )
        };
        all.extend(works.map(adapter));
    }
    all
}
