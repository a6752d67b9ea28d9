//! The reference peer as a process. It prints its [`Greeting`](platform_peer::Greeting) as one line
//! of JSON, and runs until its standard input closes.

use std::{
    env,
    error::Error,
    fs,
    io::{self, Write},
    process::ExitCode,
};

use platform_peer::Peer;

const USAGE: &str = "usage: platform-peer [--ca FILE]

Listens on loopback, prints its addresses and certificate as one line of JSON, and runs until
standard input closes. --ca also writes the certificate of its authority to FILE, in PEM.";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let ca_file = match arguments.as_slice() {
        [] => None,
        [flag, file] if flag == "--ca" => Some(file.as_ref()),
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match serve(ca_file) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(ca_file: Option<&std::path::Path>) -> Result<(), Box<dyn Error>> {
    let peer = Peer::start()?;
    if let Some(file) = ca_file {
        fs::write(file, peer.ca_pem())
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    }
    writeln!(io::stdout(), "{}", serde_json::to_string(peer.greeting())?)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
