//! A small netcat on the native backend: `cargo run --example dial -- --help`.

use std::{fs, io, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Context;
use backend_async_std::AsyncStdPlatform;
use blocking::Unblock;
use clap::Parser;
use platform_examples::netcat::{self, Settings};

/// Bytes in flight between a blocking standard stream's thread and the relay.
const PIPE: usize = 256 * 1024;

/// Copies standard input to a peer, and the peer's bytes to standard output.
///
/// Exits with 0 when the stream has ended cleanly, 1 on a reset or a failed connect, and 2 on a
/// malformed or unsupported address, or a bad option.
#[derive(Parser)]
#[command(name = "dial")]
struct Args {
    /// Also trust the root certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Vec<PathBuf>,
    /// Give up the connect after this long [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// Once the input has ended, close after this much silence, and do not wait for the peer's end
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    linger: Option<Duration>,
    /// Send this header in the WebSocket upgrade. It can be repeated
    #[arg(long, value_name = "'Name: value'")]
    header: Vec<String>,
    /// Offer this WebSocket subprotocol. It can be repeated
    #[arg(long, value_name = "NAME")]
    subprotocol: Vec<String>,
    /// Send each line as one WebSocket text message, and print each message as a line
    #[arg(long)]
    messages: bool,
    /// Dial through this proxy: `socks5://HOST:PORT` or `http://HOST:PORT`, with `USER:PASSWORD@` if need be
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Trust only the certificate with this SHA-256 fingerprint, in place of any roots
    #[arg(long, value_name = "SHA256_HEX")]
    pin: Option<String>,
    /// Probe the peer after this much silence, and give it as long again to answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    keep_alive: Option<Duration>,
    /// Print each step of the dial, and the stream's end, to standard error
    #[arg(short, long)]
    verbose: bool,
    /// A multiaddress such as /ip4/127.0.0.1/tcp/30333, or a URL of tcp, tls, ws or wss
    address: String,
}

/// Prints the platform's own events, and not those of the libraries beneath it.
struct StandardError;

impl log::Log for StandardError {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "platform"
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            eprintln!("dial: {}", record.args());
        }
    }

    fn flush(&self) {}
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok();
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds, such as 5 or 0.5")
}

fn platform(roots: &[PathBuf]) -> anyhow::Result<AsyncStdPlatform> {
    let mut builder = AsyncStdPlatform::builder();
    for path in roots {
        let option = || format!("--ca {}", path.display());
        let pem = fs::read(path).with_context(option)?;
        builder = builder.add_roots_pem(pem).with_context(option)?;
    }
    Ok(builder.build())
}

fn main() -> ExitCode {
    let args = Args::parse();
    if args.verbose && log::set_logger(&StandardError).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    let platform = match platform(&args.ca) {
        Ok(platform) => platform,
        Err(error) => {
            eprintln!("dial: {error:#}");
            return 2.into();
        }
    };
    let settings = Settings {
        timeout: args.timeout,
        linger: args.linger,
        headers: args.header,
        subprotocols: args.subprotocol,
        messages: args.messages,
        proxy: args.proxy,
        pin: args.pin,
        keep_alive: args.keep_alive,
    };
    let input = Unblock::with_capacity(PIPE, io::stdin());
    let output = Unblock::with_capacity(PIPE, io::stdout());
    let relay = netcat::run(&platform, &args.address, &settings, input, output);
    match futures::executor::block_on(relay) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("dial: {failure}");
            failure.exit_code().into()
        }
    }
}
