//! The server and the clients of the HTTP and JSON-RPC trials. See [`bench::native`].
//!
//! Every client is on tokio, with one thread.

mod http;
mod rpc;

use anyhow::{Context, Result, ensure};
use backend_tokio::{Tokio, TokioPlatform};
use bench::native::{self, Trial};
use tokio::runtime::Builder;

fn main() -> Result<()> {
    native::main(serve, measure)
}

fn serve(trial: &Trial) -> Result<()> {
    let mut runtime = Builder::new_multi_thread();
    let runtime = runtime.worker_threads(1).enable_all().build()?;
    let url = match trial.link.strip_prefix("rpc-") {
        Some(scheme) => format!("{scheme}://{}", runtime.block_on(rpc::serve(trial.size))?),
        None => format!("http://{}", runtime.block_on(http::serve(trial.size))?),
    };
    native::advertise(&url)
}

fn measure(trial: &Trial, url: &str, clients: &[String]) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let platform = TokioPlatform::new(Tokio::from(runtime.handle().clone()));
    for client in clients {
        let turn = if trial.link.starts_with("rpc-") {
            runtime.block_on(rpc::measure(client, platform.clone(), url, trial))
        } else {
            runtime.block_on(http::measure(client, platform.clone(), url, trial))
        };
        turn.with_context(|| client.clone())?;
    }
    Ok(())
}

/// Times the trial's requests, one after another. `ask` makes one, and gives the reply's length.
async fn in_turn(trial: &Trial, ask: impl AsyncFn() -> Result<usize>) -> Result<()> {
    // The first request connects.
    ask().await?;
    native::time(async {
        for _ in 0..trial.count {
            ensure!(ask().await? == trial.size, "a reply of the wrong length");
        }
        Ok(())
    })
    .await
}
