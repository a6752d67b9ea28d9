//! The wallet as a command.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use backend_tokio::{Tokio, TokioPlatform};
use clap::Parser;
use platform_core::prelude::*;
use tokio::{runtime::Handle, signal, sync::Notify};
use wallet::{Status, Wallet};

const BAD_INPUT: u8 = 2;

/// Shows an account's balance at each new block, until Ctrl-C.
#[derive(Parser)]
#[command(name = "wallet")]
struct Args {
    /// The node's WebSocket URL, such as ws://127.0.0.1:8545
    node: String,
    /// The account's address: 0x and 40 hex digits
    // It takes every word, since clap would quote a pasted seed phrase in its error.
    #[arg(required = true)]
    account: Vec<String>,
    /// Where the node serves HTTP [default: as its WebSocket]
    #[arg(long, value_name = "URL")]
    http: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let args = Args::parse();
    let platform = TokioPlatform::new(Tokio::from(Handle::current()));
    let account = args.account.join(" ");
    let wallet = match Wallet::new(platform.clone(), &args.node, args.http.as_deref(), &account) {
        Ok(wallet) => wallet,
        Err(error) => {
            eprintln!("wallet: {error}");
            return BAD_INPUT.into();
        }
    };

    // As in `wallet ... | head`.
    let output_closed = Notify::new();
    let stop = async {
        tokio::select! {
            Ok(()) = signal::ctrl_c() => {}
            () = output_closed.notified() => {}
        }
    };
    let mut shown = None;
    let show = |status: &Status| {
        if print_changes(shown.as_ref(), status).is_err() {
            output_closed.notify_one();
        }
        shown = Some(status.clone());
    };
    let outcome = wallet.run(stop, show).await;

    let counts = platform.counts();
    let (sent, received) = (counts.bytes_sent(), counts.bytes_received());
    let (streams, tasks) = (counts.streams(), counts.tasks());
    let _ = writeln!(
        io::stdout(),
        "{sent} bytes sent, {received} received; {streams} streams and {tasks} tasks left"
    );
    if let Err(error) = outcome {
        eprintln!("wallet: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn print_changes(old: Option<&Status>, new: &Status) -> io::Result<()> {
    let mut out = io::stdout();
    if old.is_none_or(|old| old.connection != new.connection) {
        writeln!(out, "{}", new.connection)?;
    }
    if old.is_none_or(|old| old.software != new.software) {
        match &new.software {
            Some(Ok(name)) => writeln!(out, "the node runs {name}")?,
            Some(Err(cause)) => writeln!(out, "no answer over HTTP: {cause}")?,
            None => {}
        }
    }
    if old.is_none_or(|old| old.head != new.head)
        && let Some(head) = &new.head
    {
        writeln!(
            out,
            "block {} {:#}: {} ETH",
            head.number,
            head.hash,
            head.ether()
        )?;
    }
    Ok(())
}
