//! A limit or an option that was given a bad value.

use alloc::{borrow::Cow, boxed::Box};

/// [`Limits`](crate::Limits) or [`DialOptions`](crate::DialOptions) was given what makes no sense, or
/// cannot be sent. It quotes no value, which may be a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct OptionError(Box<Parts>);

/// Boxed, so that a `Result` is no larger for its error.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    option: &'static str,
    message: Cow<'static, str>,
}

impl OptionError {
    pub(super) fn new(option: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        let message = message.into();
        Self(Box::new(Parts { option, message }))
    }

    /// The name of the limit or option, as in its `with_` method.
    pub fn option(&self) -> &'static str {
        self.0.option
    }
}
