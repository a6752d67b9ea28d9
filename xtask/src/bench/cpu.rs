//! The CPU time of a JavaScript host, from Linux's `/proc`. A browser is many processes, and tells a
//! page nothing of them.

use std::{collections::HashMap, fs, path::PathBuf, time::Duration};

pub(super) struct Meter {
    runner: u32,
    /// The nanoseconds that each thread had run for at the last lap.
    threads: HashMap<PathBuf, u64>,
}

impl Meter {
    /// It counts the descendants of the process `runner`, and not that process itself.
    pub(super) fn below(runner: u32) -> Self {
        let threads = HashMap::new();
        Self { runner, threads }
    }

    /// The seconds of CPU since the last call.
    pub(super) fn lap(&mut self) -> f64 {
        let mut nanos = 0;
        for process in descendants(self.runner) {
            for thread in entries(&format!("/proc/{process}/task")) {
                // A thread may have ended since it was listed.
                let Ok(counts) = fs::read_to_string(thread.join("schedstat")) else {
                    continue;
                };
                let ran = counts.split(' ').next().and_then(|ran| ran.parse().ok());
                let ran: u64 = ran.unwrap_or(0);
                nanos += ran.saturating_sub(self.threads.insert(thread, ran).unwrap_or(0));
            }
        }
        Duration::from_nanos(nanos).as_secs_f64()
    }
}

fn entries(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}

fn descendants(root: u32) -> Vec<u32> {
    // A line of `stat` begins "id (name) state parent", and a name may hold spaces and brackets.
    let parent_of = |process: PathBuf| -> Option<(u32, u32)> {
        let id = process.file_name()?.to_str()?.parse().ok()?;
        let stat = fs::read_to_string(process.join("stat")).ok()?;
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
        Some((id, parent.parse().ok()?))
    };
    let parents: HashMap<_, _> = entries("/proc").filter_map(parent_of).collect();
    let is_below = |id: &u32| {
        let mut ancestors = std::iter::successors(parents.get(id), |id| parents.get(id));
        ancestors.any(|&ancestor| ancestor == root)
    };
    parents.keys().copied().filter(is_below).collect()
}
