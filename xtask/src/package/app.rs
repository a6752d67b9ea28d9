//! A JavaScript project outside the checkout, which installs the host's tarball.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{
    artifacts::check_licences,
    bindgen, expect_echo,
    scratch::{Scratch, copy},
};
use crate::{
    shell,
    tools::{self, Host, Loopback, Peer},
};

/// Vite, publint and TypeScript are installed here, and not in the app, to keep them between runs.
const TOOLS: &str = "tests/packaging/client/tools";

pub(super) struct App {
    folder: PathBuf,
}

impl App {
    /// Copies tests/packaging/client/app, installs the tarball in it, and lints the package.
    pub(super) fn install(scratch: &Scratch, tarball: &Path) -> Result<Self> {
        tools::npm_install(TOOLS)?;
        let app = Self {
            folder: scratch.join("app"),
        };
        copy("tests/packaging/client/app", &app.folder)?;
        shell::run(tools::npm(&app.folder, "install --silent --prefer-offline")?.arg(tarball))?;
        check_licences(&app.folder.join("node_modules/backend-wasm-host"))?;
        shell::run(app.tool("publint run --strict")?.arg(tarball))?;
        Ok(app)
    }

    fn tool(&self, line: &str) -> Result<Command> {
        let mut words = line.split(' ');
        let programs = shell::root().join(TOOLS).join("node_modules/.bin");
        let mut node = tools::node()?;
        node.current_dir(&self.folder)
            .args(words.next().map(|name| programs.join(name)))
            .args(words);
        Ok(node)
    }

    fn node(&self, network: &Loopback, script: &str) -> Result<Command> {
        let mut node = network.command(tools::node_path()?);
        node.current_dir(&self.folder).arg(script);
        Ok(node)
    }

    /// Takes the client's module in, and runs it.
    pub(super) fn run_in_node(&self, module: &Path, network: &Loopback, peer: &Peer) -> Result<()> {
        copy(module, &self.folder.join("client.wasm"))?;
        for transport in ["tcp", "ws"] {
            expect_echo(
                &mut self.node(network, "node.ts")?,
                peer.address(transport)?,
                1,
            )?;
        }
        Ok(())
    }

    /// Takes the module of tests/packaging/bindgen in, for each target, and runs it in Node.
    pub(super) fn run_with_bindgen(&self, network: &Loopback, peer: &Peer) -> Result<()> {
        let folder = self.folder.join("bindgen");
        bindgen::pack(&folder, network)?;
        for (script, case) in [
            ("app.test.js", "nodejs"),
            ("app.test.js", "bundler"),
            ("web/twice.test.js", ""),
            ("bundler/glue.test.js", ""),
        ] {
            let mut node = self.node(network, &format!("bindgen/{script}"))?;
            shell::run(node.args([peer.address("tcp")?, case]))?;
        }
        Ok(())
    }

    /// Builds the `entropy` module of tests/samples with that folder's flags, and runs it.
    pub(super) fn run_with_getrandom(&self, network: &Loopback) -> Result<()> {
        let folder = shell::root().join("tests/samples");
        let module = tools::built_module(
            tools::wasm_cargo("build --quiet --example entropy")?.current_dir(folder),
        )?;
        shell::run(self.node(network, "getrandom.test.js")?.arg(module))
    }

    /// Checks the app and the package's declarations, with Node's types alone and the DOM's alone.
    pub(super) fn check_types(&self) -> Result<()> {
        let types = shell::root().join(TOOLS).join("node_modules/@types");
        shell::run(
            self.tool("tsc -p tsconfig.node.json --typeRoots")?
                .arg(types),
        )?;
        shell::run(&mut self.tool("tsc -p tsconfig.browser.json")?)
    }

    /// Runs a production build of the page, which needs the client's module and wasm-pack's.
    pub(super) fn run_in_chromium(&self, network: &Loopback, peer: &Peer) -> Result<()> {
        // The browser is served from the checkout.
        let mut vite = self.tool("vite build --logLevel warn --base ./ --emptyOutDir --outDir")?;
        shell::run(vite.arg(shell::root().join("tests/packaging/client/dist")))?;
        shell::run(
            Host::Chromium
                .runner(network)?
                .args(["--timeout", "300", "tests/packaging/client/page.test.js"])
                .arg(peer.address("ws")?),
        )
    }
}
