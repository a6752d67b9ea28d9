//! Connections and their substreams (rules 16 to 18).

/// The list of these cases, in the form of `__stream_cases!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __connection_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
        }
    };
}
pub(crate) use __connection_cases as connection_cases;
