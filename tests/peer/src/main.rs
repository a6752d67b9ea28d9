//! The reference peer as a process. It prints its [`Greeting`](platform_peer::Greeting) as one line
//! of JSON, and runs until its standard input closes.

use std::{
    env,
    error::Error,
    fs,
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use platform_peer::{
    Peer,
    relay::{Conditions, Relay},
};

const USAGE: &str = "usage: platform-peer [--ca FILE | --relay ADDRESS]

Listens on loopback, prints its addresses and certificate as one line of JSON, and runs until
standard input closes. --ca also writes the certificate of its authority to FILE, in PEM.

--relay only puts a bad network, with a round trip of 20 ms and 2% loss, before another listener on
loopback. It prints the multiaddress to dial in place of ADDRESS.";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [] => serve(None),
        [flag, file] if flag == "--ca" => serve(Some(file.as_ref())),
        [flag, address] if flag == "--relay" => relay(&address.to_string_lossy()),
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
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

fn relay(address: &str) -> Result<(), Box<dyn Error>> {
    let slow = Conditions::default().round_trip(Duration::from_millis(20));
    let (_relay, address) = Relay::before(address, slow.loss(0.02))?;
    writeln!(io::stdout(), "{address}")?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
