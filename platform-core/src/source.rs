//! The error beneath one of ours, such as the system's.

use core::error::Error;

/// Shared, so that our errors stay `Clone`. It takes no part in their comparison, and is always
/// empty without `std`.
#[derive(Clone, Default)]
pub(crate) struct Source(#[cfg(feature = "std")] Option<alloc::sync::Arc<dyn Error + Send + Sync>>);

impl Source {
    #[cfg(feature = "std")]
    pub(crate) fn new(error: impl Error + Send + Sync + 'static) -> Self {
        Self(Some(alloc::sync::Arc::new(error)))
    }

    pub(crate) fn get(&self) -> Option<&(dyn Error + 'static)> {
        #[cfg(feature = "std")]
        if let Some(error) = &self.0 {
            return Some(&**error);
        }
        None
    }
}

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

impl core::fmt::Debug for Source {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.get().fmt(f)
    }
}
