//! What the world asks of the executor.

use futures::future::BoxFuture;

use super::host::HostId;

pub(crate) type Boot = Box<dyn Fn() -> BoxFuture<'static, ()> + Send>;

/// The executor owns the tasks, so that none is dropped under the lock.
pub(crate) enum Command {
    Spawn(HostId, String, BoxFuture<'static, ()>),
    /// Keeps a boot task for a restart.
    Install(HostId, String, Boot),
    Kill(HostId),
    Restart(HostId),
}
