//! Keeps a replay from printing its panic again, and notices the panics that tokio catches.

use std::{
    cell::{Cell, RefCell},
    panic,
    sync::Once,
    thread,
};

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    /// While panics are noticed, the messages of those so far.
    static NOTICED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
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
            // A thread that is ending has lost it already.
            let _ = NOTICED.try_with(|noticed| {
                if let Some(messages) = &mut *noticed.borrow_mut() {
                    messages.push(info.payload_as_str().unwrap_or("(no message)").into());
                }
            });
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

/// Runs `act`, and gives the message of the first panic that was caught within it, if there was one.
#[cfg(feature = "tokio")]
pub(crate) fn notice<T>(act: impl FnOnce() -> T) -> Result<T, String> {
    install_hook();
    NOTICED.set(Some(Vec::new()));
    let result = panic::catch_unwind(panic::AssertUnwindSafe(act));
    let first = NOTICED.take().into_iter().flatten().next();
    let result = result.unwrap_or_else(|uncaught| panic::resume_unwind(uncaught));
    first.map_or(Ok(result), Err)
}
