//! The registry's state, shared between threads.

use super::State;

cfg_select! {
    target_has_atomic = "ptr" => {
        use alloc::sync::Arc;

        #[derive(Clone, Default)]
        pub(super) struct Shared(Arc<Parts>);

        #[derive(Default)]
        struct Parts {
            #[cfg(feature = "lifecycle")]
            signals: super::lifecycle::Signals,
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

            #[cfg(feature = "lifecycle")]
            #[inline]
            pub(super) fn signals(&self) -> &super::lifecycle::Signals {
                &self.0.signals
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
        }
    }
}
