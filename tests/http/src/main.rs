//! The HTTP peer as a process. It writes the certificate of its authority to the file that is named,
//! prints its sites, and runs until its standard input closes.

use std::{env, fs, io};

use anyhow::{Context, Result};
use http_conformance::peer::Server;

fn main() -> Result<()> {
    let file = env::args_os().nth(1).context("usage: http-peer CA_FILE")?;
    let server = Server::start()?;
    fs::write(file, &server.authority)?;
    println!("sites {}", server.sites);
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
