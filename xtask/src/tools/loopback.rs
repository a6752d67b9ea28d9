//! A network with nothing but loopback, so that a browser's own traffic, ICE and mDNS go nowhere.

use std::{
    ffi::OsStr,
    io::Read,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use super::install;
use crate::shell;

/// A network namespace where the system permits one, and the machine's own network elsewhere.
///
/// A server and its clients must all be started from the same value, or its clones. Build and install first:
/// nothing inside can download.
#[derive(Clone)]
pub(crate) struct Loopback {
    namespace: Option<Arc<Namespace>>,
}

struct Namespace {
    /// Keeps the namespace alive until its standard input closes.
    holder: Child,
    /// Only root can make a network namespace outside a user namespace.
    as_root: bool,
}

impl Loopback {
    pub(crate) fn new() -> Self {
        let namespace = Namespace::create().map(Arc::new);
        if namespace.is_none() {
            eprintln!("note: cannot create a network namespace; using the machine's loopback");
        }
        Self { namespace }
    }

    /// The machine's own network, for a task that must reach beyond it.
    pub(crate) fn host() -> Self {
        Self { namespace: None }
    }

    /// Whether this is a namespace of its own, whose interfaces a test may change.
    pub(crate) fn is_isolated(&self) -> bool {
        self.namespace.is_some()
    }

    /// A command that runs in this network, from the root of the checkout.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Some(namespace) = &self.namespace else {
            return shell::command(program);
        };
        let mut command = shell::command("nsenter");
        command.args(["--net", "--target", &namespace.holder.id().to_string()]);
        if !namespace.as_root {
            command.args(["--user", "--preserve-credentials"]);
        }
        command.arg("--").arg(program);
        command
    }
}

impl Namespace {
    fn create() -> Option<Self> {
        install::on_path(&["nsenter"])?;
        let ip = install::apt(&["ip"], "iproute2").ok()?;
        let as_root = install::is_root();
        let holder = shell::command("unshare")
            .arg("--net")
            .args((!as_root).then_some("--map-root-user"))
            .args(["sh", "-c", r#""$0" link set lo up && echo && read _"#])
            .arg(ip)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let mut namespace = Self { holder, as_root };
        namespace.holder.stdout.take()?.read_exact(&mut [0]).ok()?;
        Some(namespace)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // `wait` closes the holder's standard input first.
        let _ = self.holder.wait();
    }
}
