//! Notices another thread, whose timing no seed decides.

use std::{sync::OnceLock, thread};

thread_local! {
    /// Its address tells threads apart, at less cost than `thread::current`.
    static MARK: u8 = const { 0 };
}

fn this_thread() -> usize {
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// The thread that runs a simulation.
pub(crate) struct HomeThread {
    mark: usize,
    /// What another thread did first.
    intrusion: OnceLock<String>,
}

impl HomeThread {
    pub(crate) fn new() -> Self {
        Self {
            mark: this_thread(),
            intrusion: OnceLock::new(),
        }
    }

    /// Keeps what `deed` says, if the caller is another thread.
    #[inline(always)]
    pub(crate) fn check(&self, deed: impl FnOnce() -> String) {
        if this_thread() != self.mark {
            self.intrude(deed);
        }
    }

    #[cold]
    fn intrude(&self, deed: impl FnOnce() -> String) {
        self.intrusion
            .get_or_init(|| match thread::current().name() {
                Some(name) => format!("another thread, {name:?}, {}", deed()),
                None => format!("another thread {}", deed()),
            });
    }

    #[inline(always)]
    pub(crate) fn intrusion(&self) -> Option<&str> {
        self.intrusion.get().map(String::as_str)
    }
}
