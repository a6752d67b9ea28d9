//! How the cost grows with the hosts. It is counted in instructions, which no cache or load can change.

use std::{env, fs, process::Command, time::Duration};

use backend_sim::{Fault, SimPlatform};
use platform_core::{Address, DialOptions, Transport, prelude::*};

use crate::{MINUTE, Outcome, PORT, message, ours, report};

/// The first argument of a run that is being counted. The kind of fault and the hosts follow.
pub(crate) const COUNTED: &str = "--counted";
const HOSTS: [u32; 3] = [100, 1000, 10_000];
const TARGET: f64 = 13.0;
const LENGTH: Duration = Duration::from_secs(600);

type Kind = (&'static str, fn(&SimPlatform) -> Fault);

pub(crate) const KINDS: [Kind; 3] = [
    ("crashes", Fault::crash),
    ("black holes", Fault::black_hole),
    ("clock faults", |host| Fault::clock_ahead(host, MINUTE)),
];

/// Makes an exchange a minute, and reads the wall clock. It dials again when it has to.
async fn client(host: SimPlatform, server: Address) {
    let talk = async || -> Outcome {
        let mut stream = host.connect_stream(&server, DialOptions::default()).await?;
        loop {
            let (sent, mut echo) = (message(host.unix_time().as_secs() as u32), message(0));
            stream.send(&sent)?;
            assert!(ours::receive(&mut stream, &mut echo).await? && echo == sent);
            host.sleep(MINUTE).await;
        }
    };
    while talk().await.is_err() {
        host.sleep(MINUTE).await;
    }
}

/// Each host has one fault of this kind, of up to five minutes.
pub(crate) fn simulate(kind: &str, hosts: u32) -> Outcome {
    let (_, fault) = (KINDS.iter().find(|(name, _)| *name == kind)).ok_or("no such fault")?;
    backend_sim::run(0, async |sim| {
        let server = sim.host("server")?;
        let mut listener = server.listen(Transport::Tcp, PORT)?;
        let address = listener.address().clone();
        server.clone().spawn("accept", async move {
            while let Ok(stream) = listener.accept().await {
                server.spawn("echo", async { drop(ours::echo(stream).await) });
            }
        });
        for index in 0..hosts {
            let (host, address) = (sim.host(&format!("client{index}"))?, address.clone());
            host.boot("client", move |host| client(host, address.clone()));
            sim.scatter(&[fault(&host)], 1, LENGTH, LENGTH / 2);
        }
        sim.sleep(LENGTH).await;
        Ok(())
    })?;
    Ok(())
}

fn instructions(kind: &str, hosts: u32) -> Outcome<f64> {
    let counts = env::temp_dir().join(format!("sim-bench-{}", std::process::id()));
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=cachegrind", "--cache-sim=no"])
        .arg(format!("--cachegrind-out-file={}", counts.display()))
        .arg(env::current_exe()?)
        .args([COUNTED, kind, &hosts.to_string()])
        .output()
        .map_err(|error| format!("valgrind counts the instructions, and cannot start: {error}"))?;
    if !status.status.success() {
        return Err(String::from_utf8_lossy(&status.stderr).into());
    }
    let text = fs::read_to_string(&counts)?;
    fs::remove_file(counts)?;
    let summary = text.lines().find_map(|line| line.strip_prefix("summary:"));
    Ok(summary
        .ok_or("cachegrind gave no summary")?
        .trim()
        .parse()?)
}

pub(crate) fn measure(kind: &str) -> Outcome<bool> {
    let [few, some, many] = HOSTS.map(|hosts| instructions(kind, hosts));
    let (few, some, many) = (few?, some?, many?);
    let (first, second) = (some / few, many / some);
    let line = format!(
        "{kind} on each of {HOSTS:?} hosts: {first:.1} and {second:.1} times the instructions \
         (target: at most {TARGET} times)"
    );
    Ok(report(first.max(second) <= TARGET, line))
}
