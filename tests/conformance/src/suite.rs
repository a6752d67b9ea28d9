//! The macro that makes `#[test]`s of the cases.

/// Defines one `#[test]` for each case on each of a backend's transports, named like
/// `tcp::a_fin_follows_the_last_byte`. The peer starts by itself.
///
/// - `transports` lists exactly those of `tcp`, `tls`, `ws`, `wss`, `webrtc` and `webtransport` that
///   the backend supports, each with `#[cfg(…)]` if need be. To run fewer, filter the tests. The
///   others are reported as not applicable. The last two need this crate's features of their names.
/// - `block_on` runs a [`Task`](crate::native::Task) on the backend's executor.
/// - `backend` makes a [`Backend`](crate::Backend) that trusts the authority whose PEM certificate it is given. It
///   is called inside `block_on`, once for each test.
///
/// It defines the function `conformance_trial`, the module `platform`, and a module named for each
/// listed transport. If you use those names, call it inside a module of its own.
///
/// The [front page](crate) has an example.
#[macro_export]
macro_rules! suite {
    (
        transports: [$($(#[$condition:meta])* $transport:ident),* $(,)?],
        block_on: $block_on:expr,
        backend: $backend:expr $(,)?
    ) => {
        #[allow(dead_code, reason = "only the tests call it")]
        fn conformance_trial(name: &str) {
            let make: fn(&str) -> $crate::Backend = $backend;
            let columns = [None, $($(#[$condition])* $crate::__column!($transport)),*];
            let transports: Vec<$crate::Transport> = columns.into_iter().flatten().collect();
            let trial = $crate::Trial::find(name).expect("tests and trials come from one list");
            let declared = transports.clone();
            let backend = move |ca: &str| make(ca).transports(&declared);
            let report = $crate::native::run(trial, $block_on, backend);
            $crate::native::conclude(env!("CARGO_PKG_NAME"), &transports, &report);
        }

        $crate::__module!(platform);
        $($(#[$condition])* $crate::__module!($transport);)*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __module {
    ($column:ident) => {
        mod $column {
            $crate::__stream_cases! { [$crate::__tests] { $column } }
            $crate::__connection_cases! { [$crate::__tests] { $column } }
            $crate::__reach_cases! { [$crate::__tests] { $column } }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __tests {
    ({ $wanted:ident } $($rule:literal $module:ident { $($name:ident [$($column:ident)+])+ })*) => {
        $($($($crate::__if_same! { $wanted $column
            #[test]
            fn $name() {
                super::conformance_trial(concat!(stringify!($column), "::", stringify!($name)));
            }
        })+)+)*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __if_same {
    (tcp tcp $test:item) => {
        $test
    };
    (tls tls $test:item) => {
        $test
    };
    (ws ws $test:item) => {
        $test
    };
    (wss wss $test:item) => {
        $test
    };
    (webrtc webrtc $test:item) => {
        $test
    };
    (webtransport webtransport $test:item) => {
        $test
    };
    (platform platform $test:item) => {
        $test
    };
    ($wanted:ident $column:ident $test:item) => {};
}
