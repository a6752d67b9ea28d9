//! The server and the clients of the trials on bare transports. See [`bench::native`].

mod clients;
mod idle;
mod memory;
mod server;

use anyhow::{Context, Result};
use bench::{
    Client, Load,
    native::{self, Trial},
};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::{
    clients::{Clients, Job},
    idle::Idle,
};

fn main() -> Result<()> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files).context("cannot raise the limit on open files")?;
    native::main(server::run, measure)
}

fn measure(trial: &Trial, server: &str, names: &[String]) -> Result<()> {
    let (address, certificate) = server.split_once('\n').context("no certificate")?;
    let (clients, address) = (Clients::new(certificate)?, address.parse()?);
    for name in names {
        let turn = match Idle::of(trial) {
            Some(idle) => clients.run(name, &address, idle),
            None => clients.run(name, &address, load(trial)?),
        };
        turn.with_context(|| name.clone())?;
    }
    Ok(())
}

fn load(trial: &Trial) -> Result<Load> {
    Ok(Load::new(trial.work.parse()?, trial.size, trial.count))
}

impl Job for Load {
    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<()> {
        let mut client = dial().await?;
        self.announce(&mut client).await?;
        native::time(Load::run(self, &mut client)).await
    }
}
