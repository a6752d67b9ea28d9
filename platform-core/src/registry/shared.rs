//! The registry's state, shared between threads.

use super::State;

cfg_select! {
    target_has_atomic = "ptr" => {
        use alloc::sync::Arc;
        use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

        #[derive(Clone, Default)]
        pub(super) struct Shared(Arc<Parts>);

        /// Every poll reads the atomics, and most need no more.
        #[derive(Default)]
        struct Parts {
            epoch: AtomicUsize,
            is_shutting_down: AtomicBool,
            #[cfg(feature = "std")]
            state: std::sync::Mutex<State>,
            #[cfg(not(feature = "std"))]
            state: spin::mutex::SpinMutex<State>,
        }

        impl Shared {
            /// `act` must neither wake nor drop a waker, which can run a task's destructors.
            pub(super) fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
                // Members lock when they are dropped, and must not panic during a panic.
                #[cfg(feature = "std")]
                let mut state = self.0.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
                #[cfg(not(feature = "std"))]
                let mut state = self.0.state.lock();
                act(&mut state)
            }

            pub(super) fn epoch(&self) -> usize {
                self.0.epoch.load(SeqCst)
            }

            #[cfg(feature = "lifecycle")]
            pub(super) fn next_epoch(&self) {
                self.0.epoch.fetch_add(1, SeqCst);
            }

            pub(super) fn is_shutting_down(&self) -> bool {
                self.0.is_shutting_down.load(SeqCst)
            }

            #[cfg(feature = "lifecycle")]
            pub(super) fn begin_shutdown(&self) {
                self.0.is_shutting_down.store(true, SeqCst);
            }
        }
    }
    _ => {
        /// With no compare-and-swap nothing can be shared. The registry then remembers nothing, and
        /// the `lifecycle` feature does not build.
        #[derive(Clone, Default)]
        pub(super) struct Shared;

        impl Shared {
            pub(super) fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
                act(&mut State::default())
            }

            pub(super) fn epoch(&self) -> usize {
                0
            }

            pub(super) fn is_shutting_down(&self) -> bool {
                false
            }
        }
    }
}
