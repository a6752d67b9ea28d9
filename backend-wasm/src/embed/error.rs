//! What JavaScript is told of an export's `Err`: its message, and the fields of the library's own errors.

use std::{
    any::Any,
    error::Error,
    fmt::{Debug, Display},
    io,
};

use platform_core::{
    AddressError, AddressErrorKind, ConnectError, Ended, ReadError, Reset, SendError, TrySendError,
};

use crate::host::{abi::ValueKind, diagnostics::render};

/// The class and the fields of an error in JavaScript.
struct Fields {
    class: ValueKind,
    kind: String,
    /// The HTTP status, or the close code.
    code: Option<u16>,
}

impl Fields {
    fn new(class: ValueKind, kind: impl Debug, code: Option<u16>) -> Option<Self> {
        let kind = format!("{kind:?}");
        Some(Self { class, kind, code })
    }

    fn of_stream(kind: &str) -> Option<Self> {
        Self::new(ValueKind::StreamError, format_args!("{kind}"), None)
    }
}

/// An error of the library. One that only reports a slip of the Rust code has no fields.
trait Known {
    fn fields(&self) -> Option<Fields>;
}

impl Known for ConnectError {
    fn fields(&self) -> Option<Fields> {
        Fields::new(ValueKind::ConnectError, self.kind(), self.http_status())
    }
}

impl Known for AddressError {
    fn fields(&self) -> Option<Fields> {
        let kind = match self.kind() {
            AddressErrorKind::Unsupported => "Unsupported",
            _ => "Malformed",
        };
        Some(Fields {
            class: ValueKind::ConnectError,
            kind: kind.into(),
            code: None,
        })
    }
}

impl Known for Reset {
    fn fields(&self) -> Option<Fields> {
        Fields::new(ValueKind::StreamError, self.kind(), self.close_code())
    }
}

impl Known for Ended {
    fn fields(&self) -> Option<Fields> {
        match self {
            Self::Reset(reset) => reset.fields(),
            Self::Finished => Fields::of_stream("Closed"),
        }
    }
}

impl Known for ReadError {
    fn fields(&self) -> Option<Fields> {
        match self {
            Self::Reset(reset) => reset.fields(),
            Self::CutOff { .. } => Fields::of_stream("CutOff"),
            Self::Discarding => Fields::of_stream("Closed"),
            _ => None,
        }
    }
}

impl Known for SendError {
    fn fields(&self) -> Option<Fields> {
        match self {
            Self::Reset(reset) => reset.fields(),
            Self::Stopped => Fields::of_stream("Stopped"),
            Self::Closed => Fields::of_stream("Closed"),
            _ => None,
        }
    }
}

impl Known for TrySendError {
    fn fields(&self) -> Option<Fields> {
        self.error.fields()
    }
}

/// Returns the fields of `$error`, a `dyn Any` or a `dyn Error`, if its type is `Known`.
macro_rules! return_if_known {
    ($error:ident) => {
        return_if_known!($error: ConnectError, AddressError, Reset, Ended, ReadError, SendError, TrySendError)
    };
    ($error:ident: $($type:ty),*) => {$(
        if let Some(known) = $error.downcast_ref::<$type>() {
            return known.fields();
        }
    )*};
}

/// The fields of the first of the library's errors among `error` and its sources.
fn search(error: &(dyn Error + 'static)) -> Option<Fields> {
    return_if_known!(error);
    // The `source` of an `io::Error` skips the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => search(wrapped),
        None => search(error.source()?),
    }
}

/// Inlined, so that the type is known and a module links only the case that it uses.
#[inline(always)]
fn fields_of(error: &dyn Any) -> Option<Fields> {
    return_if_known!(error);
    if let Some(boxed) = error.downcast_ref::<Box<dyn Error>>() {
        return search(&**boxed);
    }
    if let Some(boxed) = error.downcast_ref::<Box<dyn Error + Send + Sync>>() {
        return search(&**boxed);
    }
    search(error.downcast_ref::<io::Error>()?)
}

/// The kind and the text to hand over for `error`.
pub(super) fn describe<E: Display + 'static>(error: &E) -> (ValueKind, String) {
    let Some(Fields { class, kind, code }) = fields_of(error) else {
        return (ValueKind::Error, render(error));
    };
    let text = match code {
        Some(code) => format!("{kind} {code}\n{error}"),
        None => format!("{kind}\n{error}"),
    };
    (class, text)
}
