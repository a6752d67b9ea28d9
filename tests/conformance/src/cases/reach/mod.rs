//! TLS, proxies and keep-alive (rules 27 to 29).

/// The list of these cases, in the form of `__stream_cases!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __request_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
        }
    };
}
pub(crate) use __request_cases as request_cases;
