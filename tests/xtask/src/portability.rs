//! The `portability` stage.

pub(crate) fn test() -> anyhow::Result<()> {
    anyhow::bail!("this stage is not written")
}
