//! Each adapter on backend-tokio, beside its library's own tokio transport, as a Markdown table.
//!
//! `cargo run --release -p bench --features adapters --bin adapter-bench`. The client has one thread, and the server another.

mod http;
mod p2p;
mod rpc;

use std::time::Instant;

use anyhow::Result;
use backend_tokio::{Tokio, TokioPlatform};
use tokio::runtime::Builder;

const ROUNDS: usize = 21;

fn main() -> Result<()> {
    let mut server = Builder::new_multi_thread();
    let server = server.worker_threads(1).enable_all().build()?;
    let client = Builder::new_current_thread().enable_all().build()?;
    let platform = TokioPlatform::new(Tokio::from(client.handle().clone()));
    println!("| Work | Ours | Its own | Ratio |\n| --- | --- | --- | --- |");
    client.block_on(async {
        rpc::run(&platform, server.handle()).await?;
        http::run(&platform, server.handle()).await?;
        p2p::run(&platform, server.handle()).await
    })
}

/// Prints a row. `work` does `amount` of `unit` on one of the `clients`, of which ours is the first.
async fn compare<C>(
    name: &str,
    (amount, unit): (usize, &str),
    clients: &mut [C; 2],
    work: impl AsyncFn(&mut C) -> Result<()>,
) -> Result<()> {
    let mut speeds = [Vec::new(), Vec::new()];
    // The first round is a warm-up, and the two take turns to go first.
    for round in 0..=ROUNDS {
        for which in [round % 2, 1 - round % 2] {
            let began = Instant::now();
            work(&mut clients[which]).await?;
            let speed = amount as f64 / began.elapsed().as_secs_f64();
            speeds[which].extend((round > 0).then_some(speed));
        }
    }
    let ratios = speeds[0].iter().zip(&speeds[1]).map(|(a, b)| a / b);
    let [low, ratio, high] = quartiles(ratios.collect());
    let [ours, own] = speeds.map(|speeds| quartiles(speeds)[1]);
    println!("| {name} | {ours:.0}{unit}/s | {own:.0}{unit}/s | {ratio:.2} ({low:.2}–{high:.2}) |");
    Ok(())
}

fn quartiles(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| figures[(figures.len() - 1) * quarter / 4])
}
