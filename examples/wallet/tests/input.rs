//! Input as people type it.

use std::{io, net::TcpListener, process::Command};

use wallet::Wallet;

const NODE: &str = "ws://127.0.0.1:1";
const ACCOUNT: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";

/// Gives the exit code and standard error. Nothing reads the output, so a wallet that starts stops at once.
fn run(args: &[&str]) -> (Option<i32>, String) {
    let (_, unread) = io::pipe().unwrap();
    let mut wallet = Command::new(env!("CARGO_BIN_EXE_wallet"));
    let output = wallet.args(args).stdout(unread).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn the_command_ends_quietly_when_its_output_closes() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let node = format!("ws://{}", silent.local_addr().unwrap());
    assert_eq!(run(&[&node, ACCOUNT]), (Some(0), String::new()));
}

#[test]
fn the_command_names_a_mistake_and_quotes_no_secret() {
    let key = "5ec2e7".repeat(11);
    let mistyped = ACCOUNT.replace("2266", "2267");
    let cases: [(&[&str], &str); 15] = [
        (&[NODE], "<ACCOUNT>"),
        (&[ACCOUNT, NODE], "must begin with ws:// or wss://"),
        (&["", ACCOUNT], "must begin with ws:// or wss://"),
        (&["localhost:8545", ACCOUNT], "as in ws://127.0.0.1:8545"),
        (&["http://127.0.0.1:1", ACCOUNT], "URL with ws://"),
        (
            &["HTTPS://127.0.0.1:1/v3/5ec2e7", ACCOUNT],
            "URL with wss://",
        ),
        (&["ws://127.0.0.1:85450/5ec2e7", ACCOUNT], "port"),
        (&["ws://", ACCOUNT], "the node's URL: "),
        (
            &[NODE, ACCOUNT, "--http", "http://127.0.0.1:85450/5ec2e7"],
            "the HTTP URL: ",
        ),
        (
            &[NODE, ACCOUNT, "--http", NODE],
            "must begin with http:// or https://",
        ),
        (&[NODE, "alice.eth"], "not a name"),
        (&[NODE, "twelve", "5ec2e7", "words"], "seed phrase"),
        (&[NODE, &key[..64]], "private key"),
        (&[NODE, &ACCOUNT[..41]], "has 39 hex digits"),
        (&[NODE, &mistyped], "checksum"),
    ];
    for (args, expected) in cases {
        let (code, error) = run(args);
        assert_eq!(code, Some(2), "{args:?}: {error}");
        assert!(
            error.contains(expected) && !error.contains("5ec2e7"),
            "{args:?}: {error}"
        );
    }
}

#[test]
fn harmless_variations_name_the_same_account() {
    backend_sim::run(0, async |sim| {
        let host = sim.host("wallet")?;
        let (lower, upper) = (ACCOUNT.to_lowercase(), ACCOUNT.to_uppercase());
        for account in [&lower, &upper, &ACCOUNT[2..], &format!(" {ACCOUNT}\n")] {
            let wallet = Wallet::new(
                host.clone(),
                " WSS://user:5ec2e7@node/5ec2e7\n",
                None,
                account,
            )?;
            let wallet = format!("{wallet:?}");
            assert!(
                wallet.contains(&lower) && !wallet.contains("5ec2e7"),
                "{wallet}"
            );
        }
        Ok(())
    })
    .unwrap();
}
