//! The `manual` stage: each quick start as a newcomer follows it, and the samples against anvil.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    package::{
        artifacts,
        scratch::{self, Scratch},
    },
    shell,
    tools::{self, Host, Loopback, Process, anvil::Anvil},
};

/// What both quick starts show for a node that has just started.
const HEIGHT: &str = r#"{"jsonrpc":"2.0","id":1,"result":"0x0"}"#;

/// The project that a quick start makes, and enters.
const PROJECT: &str = "hello";

/// Ends the shell's process group when its input closes. A signal to the shell alone would leave Vite running.
const TETHER: &str = "exec 3<&0; (read _ <&3 || kill 0) >/dev/null 2>&1 &";

pub(crate) fn test() -> Result<()> {
    let scratch = Scratch::new()?;
    let repository = artifacts::snapshot(&scratch)?;
    let network = Loopback::new();
    let anvil = Anvil::start_on(&network, 8545, &[])?;

    let native = QuickStart::follow("docs/start.md", &scratch.join("native"), &repository)?;
    let mut run = Process::spawn(&mut native.last_commands(&network)?)?;
    run.wait_for_line(HEIGHT)?;
    ensure!(run.wait_for_exit()?.success(), "{}", run.tail());

    let web = QuickStart::follow("docs/start-web.md", &scratch.join("web"), &repository)?;
    let mut vite = Process::spawn(&mut web.last_commands(&network)?)?;
    let line = vite.wait_for_line("http://")?;
    let mut browser = network.command(tools::node_path()?);
    browser
        .arg("tests/samples/shown.js")
        .args([&Host::Chromium.program()?, &web.project])
        .args(line.split(' ').find(|word| word.starts_with("http://")));
    let shown = Process::spawn(&mut browser)?.wait_for_line("")?;
    ensure!(shown == HEIGHT, "the page shows {shown}\n{}", vite.tail());
    drop(anvil);

    let samples = tools::example("samples_on_anvil")?;
    let anvil = Anvil::start(&network, &["--block-time", "1"])?;
    shell::run(network.command(samples).arg(anvil.url("ws")))
}

/// A quick start that has been followed up to its last block of commands, which needs the node.
struct QuickStart {
    project: PathBuf,
    last: String,
}

impl QuickStart {
    /// Runs each `sh` block in `folder`, and saves each other block under the name that the text gives.
    fn follow(page: &str, folder: &Path, repository: &str) -> Result<Self> {
        let text = fs::read_to_string(shell::root().join(page))?;
        let (_, text) = text
            .split_once("## Quick start")
            .context("no quick start")?;
        let section = text.split("\n## ").next().unwrap_or(text);
        ensure!(section.contains(HEIGHT), "{page} does not tell what shows");

        fs::create_dir(folder)?;
        let project = folder.join(PROJECT);
        let mut scripts = Vec::new();
        let parts: Vec<_> = section.split("```").collect();
        for [prose, block] in parts.as_chunks().0 {
            let (language, code) = block.split_once('\n').context("an empty block")?;
            if language == "sh" {
                scripts.push(code);
                continue;
            }
            for script in scripts.drain(..) {
                let mut sh = shell::command("sh");
                shell::run(as_newcomer(&mut sh, folder, script)?.env("REPOSITORY", repository))?;
            }
            let (_, name) = prose.split_once("Put this in `").context("no file name")?;
            let (name, _) = name.split_once('`').context("no file name")?;
            scratch::write(&project.join(name), code)?;
        }
        // Nothing can be downloaded in the node's network.
        shell::run(shell::cargo("fetch --quiet").current_dir(&project))?;
        let last = scripts.concat();
        Ok(Self { project, last })
    }

    fn last_commands(&self, network: &Loopback) -> Result<Command> {
        let mut sh = network.command("sh");
        as_newcomer(&mut sh, &self.project, &format!("{TETHER}\n{}", self.last))?.process_group(0);
        Ok(sh)
    }
}

/// Has `sh` run a script with the tools that the pages ask for, and none of this build's settings.
fn as_newcomer<'a>(sh: &'a mut Command, folder: &Path, script: &str) -> Result<&'a mut Command> {
    let programs = [
        tools::node_path()?,
        tools::wasm_cargo("")?.get_program().into(),
    ];
    let folders = programs.iter().filter_map(|program| program.parent());
    let usual = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(folders.map(Path::to_owned).chain(env::split_paths(&usual)))?;
    Ok(sh
        .args(["-e", "-c", script])
        .current_dir(folder)
        .env("PATH", path)
        .env("NO_COLOR", "1")
        .env_remove("CARGO_TARGET_DIR"))
}
