//! `ask ADDRESS TEXT`: prints an echo server's reply, once for each native backend.

use std::{env, error::Error};

use backend_async_std::AsyncStdPlatform;
use backend_tokio::{Tokio, TokioPlatform};
use package_client::ask;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [address, text] = arguments.as_slice() else {
        return Err("usage: ask ADDRESS TEXT".into());
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        let platform = AsyncStdPlatform::default();
        println!("{}", ask(&platform, address, text).await?);
        let platform = TokioPlatform::new(Tokio::current()?);
        println!("{}", ask(&platform, address, text).await?);
        Ok(())
    })
}
