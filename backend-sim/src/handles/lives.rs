//! A platform's registry for each life of its host, since a crash undoes a shutdown and clears the counts.

use std::sync::OnceLock;

use platform_core::Registry;

/// A list that only grows, so that it can lend a registry while a later one is added.
#[derive(Default)]
pub(super) struct Lives {
    registry: Registry,
    next: OnceLock<Box<Lives>>,
}

impl Lives {
    pub(super) fn after(&self, crashes: usize) -> &Registry {
        let last = (0..crashes).fold(self, |life, _| life.next.get_or_init(Box::default));
        &last.registry
    }
}

/// A long list would overflow the stack if each life dropped the next.
impl Drop for Lives {
    fn drop(&mut self) {
        let mut next = self.next.take();
        while let Some(mut life) = next {
            next = life.next.take();
        }
    }
}
