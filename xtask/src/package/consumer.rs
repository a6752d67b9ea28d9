//! A Rust project outside the checkout, which holds the client in tests/packaging/client.

use std::{path::PathBuf, process::Command};

use anyhow::{Result, ensure};

use super::{
    VERSION,
    artifacts::Unpacked,
    expect_echo, output, read,
    scratch::{Scratch, copy, write},
};
use crate::{
    shell,
    tools::{self, Loopback, Peer},
};

/// The client inherits these. With this profile and the checkout's lock file, the crates of other
/// projects that are already built serve here too.
const WORKSPACE: &str = r#"
[workspace]
resolver = "3"
members = ["client", "bare", "every"]
package = { version = "0.0.0", edition = "2024", rust-version = "1.95", license = "MIT" }
lints = {}

[profile.dev]
debug = false
package.crc32fast.opt-level = 3

[workspace.dependencies]
tokio = "1"
"#;

pub(super) struct Consumer {
    folder: PathBuf,
}

impl Consumer {
    /// A project that has the contents of the .crate files, and nothing else of ours.
    pub(super) fn of_crates(scratch: &Scratch, crates: &[Unpacked]) -> Result<Self> {
        let mut patches = String::from("\n[patch.crates-io]\n");
        for Unpacked { name, folder } in crates {
            patches += &format!("{name} = {{ path = {folder:?} }}\n");
        }
        let source = format!("version = \"={VERSION}\"");
        let libraries: Vec<_> = crates.iter().map(|library| library.name.clone()).collect();
        Self::create(scratch.join("from-crates"), &libraries, &source, &patches)
    }

    /// A project that depends on a git URL.
    pub(super) fn of_git(scratch: &Scratch, libraries: &[String], url: &str) -> Result<Self> {
        Self::create(
            scratch.join("from-git"),
            libraries,
            &format!("git = {url:?}"),
            "",
        )
    }

    fn create(folder: PathBuf, libraries: &[String], source: &str, patches: &str) -> Result<Self> {
        let each = |value: &str| -> String {
            libraries
                .iter()
                .map(|name| format!("{name} = {{ {value} }}\n"))
                .collect()
        };
        let manifest = format!("{WORKSPACE}{}{patches}", each(source));
        write(&folder.join("Cargo.toml"), manifest)?;
        copy("Cargo.lock", &folder.join("Cargo.lock"))?;
        for part in ["Cargo.toml", "src", "tests"] {
            copy(
                format!("tests/packaging/client/{part}"),
                &folder.join("client").join(part),
            )?;
        }
        let bare = format!("platform-core = {{ {source}, default-features = false }}");
        for (name, dependency, code) in [
            ("bare", &*bare, &*read("tests/packaging/client/bare.rs")?),
            ("every", &*each("workspace = true"), ""),
        ] {
            let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
            let manifest = format!("{package}[dependencies]\n{dependency}\n");
            write(&folder.join(name).join("Cargo.toml"), manifest)?;
            write(&folder.join(name).join("src/lib.rs"), code)?;
        }
        Ok(Self { folder })
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = shell::cargo(arguments);
        cargo
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", shell::target_dir());
        cargo
    }

    /// Runs the conformance macro's tests, and then the client on both backends.
    pub(super) fn run_natively(&self, network: &Loopback, peer: &Peer) -> Result<()> {
        eprintln!("building in {}", self.folder.display());
        // This builds the client's program too. The `native` stage runs the other transports.
        let mut test = self.cargo("test --quiet -p package-client --test suite");
        let report = output(test.args(["--", "platform::", "wss::"]))?;
        eprintln!("{}", report.trim());
        ensure!(
            !report.contains("ok. 0 passed"),
            "the macro defined no test"
        );
        for transport in ["tcp", "ws"] {
            let mut client = network.command(shell::target_dir().join("debug/ask"));
            expect_echo(&mut client, peer.address(transport)?, 2)?;
        }
        Ok(())
    }

    /// Builds the client as a module, and returns its path.
    pub(super) fn build_wasm(&self) -> Result<PathBuf> {
        let mut cargo =
            tools::wasm_cargo("rustc --quiet -p package-client --lib --crate-type cdylib")?;
        tools::built_module(cargo.current_dir(&self.folder))
    }

    /// Shows that `platform-core` and all below it can do without std.
    pub(super) fn check_without_std(&self) -> Result<()> {
        shell::run(&mut self.cargo("check --quiet -p bare"))?;
        shell::run(&mut self.cargo("check --quiet -p bare --features platform-core/bytes"))
    }

    /// For those that the client does not use. They are only checked: smoldot is slow to build.
    pub(super) fn check_every_library(&self) -> Result<()> {
        shell::run(&mut self.cargo("check --quiet -p every"))
    }
}
