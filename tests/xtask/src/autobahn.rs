//! The `autobahn` stage.

pub(crate) fn test() -> anyhow::Result<()> {
    anyhow::bail!("this stage is not written")
}

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> anyhow::Result<std::process::ExitCode> {
    test().map(|()| std::process::ExitCode::SUCCESS)
}
