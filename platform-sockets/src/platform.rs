//! The platform handle.

use std::{fmt, sync::Arc};

use platform_core::{Entropy, Spawn, Ticket, wire::Closer};

use crate::{Runtime, Task, settings::Settings};

/// A [`Platform`](platform_core::Platform) on the sockets of `R`. Clones share its settings.
pub struct SocketPlatform<R> {
    pub(crate) settings: Arc<Settings<R>>,
}

impl<R: Runtime> SocketPlatform<R> {
    /// The runtime.
    pub fn runtime(&self) -> &R {
        &self.settings.runtime
    }

    pub(crate) fn closer(&self, ticket: &Ticket) -> Closer {
        Closer::new(self.clone(), Self::run, ticket)
    }

    fn run(&self, name: &str, task: Task) {
        match &self.settings.spawner {
            Some(spawner) => spawner(name, task),
            None => self.runtime().spawn(name, task),
        }
    }
}

impl<R> Clone for SocketPlatform<R> {
    fn clone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
        }
    }
}

impl<R> fmt::Debug for SocketPlatform<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.describe("SocketPlatform", f)
    }
}

impl<R: Runtime> Spawn for SocketPlatform<R> {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.run(name, Box::pin(self.settings.registry.task(task)));
    }
}

impl<R> Entropy for SocketPlatform<R> {
    fn fill_random(&self, buffer: &mut [u8]) {
        getrandom::fill(buffer).expect("the system has no secure source of random bytes");
    }
}
