//! A temporary folder outside the checkout.

use std::{
    env,
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::shell;

/// The folder, which is removed when this is dropped.
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        fs::create_dir_all(shell::target_dir())?;
        let lock = File::create(shell::target_dir().join("package.lock"))?;
        lock.lock()?;
        // Cargo files its builds and clones by path, so a new name each time would pile them up.
        let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(shell::target_dir());
        let path = env::temp_dir().join(format!("xtask-package-{id:016x}"));
        ensure!(
            !path.starts_with(shell::root()),
            "the folder for temporary files is inside the checkout"
        );
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Copies a file or a whole folder of the checkout.
pub(super) fn copy(from: impl AsRef<Path>, to: &Path) -> Result<()> {
    let from = shell::root().join(from);
    if from.is_dir() {
        for entry in fs::read_dir(&from)? {
            let entry = entry?;
            copy(entry.path(), &to.join(entry.file_name()))?;
        }
        return Ok(());
    }
    // Not `fs::copy`, which on some systems keeps the time that cargo judges freshness by.
    let bytes = fs::read(&from).with_context(|| format!("cannot read {}", from.display()))?;
    write(to, bytes)
}

/// Writes a file, and makes the folders above it.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file has a folder")?)?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
