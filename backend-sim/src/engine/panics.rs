//! Keeps a replay from printing its panic again.

use std::{cell::Cell, panic, sync::Once, thread};

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// The hook is the whole process's, so it hands on every panic that it has no reason to keep.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    // A hook cannot be changed during a panic.
    if thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                earlier(info);
            }
        }));
    });
}

/// While it lives, this thread's panics print nothing.
pub(crate) struct Quiet {
    was_quiet: bool,
}

impl Quiet {
    pub(crate) fn new() -> Self {
        install_hook();
        let was_quiet = IS_QUIET.replace(true);
        Self { was_quiet }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        IS_QUIET.set(self.was_quiet);
    }
}
