//! The lock that lets handles of one connection live on different threads.

#[cfg(not(feature = "std"))]
pub(super) use spin::mutex::SpinMutex as Lock;

#[cfg(feature = "std")]
#[derive(Debug)]
pub(super) struct Lock<T>(std::sync::Mutex<T>);

#[cfg(feature = "std")]
impl<T> Lock<T> {
    pub(super) fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    /// Ignores poison: handles lock when they are dropped, and must not panic during a panic.
    pub(super) fn lock(&self) -> std::sync::MutexGuard<'_, T> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
