//! The macros for an embedder's own exports and imports. [`crate::embed`] converts their values.

/// Defines functions that the host can call, with `client.call(name, ...args)` in JavaScript.
///
/// | Rust | JavaScript | Argument | Result |
/// | --- | --- | --- | --- |
/// | `String` | `string`; as an argument, also UTF-8 bytes | yes | yes |
/// | `Vec<u8>` | `Uint8Array`; as an argument, also an `ArrayBuffer` | yes | yes |
/// | [`HostBuffer`](crate::HostBuffer) | either | yes | |
/// | `u32`, `i32`, `f64` | `number` | yes | yes |
/// | `u64`, `i64`, `u128`, `i128` | `bigint`; as an argument, also a safe integer | yes | yes |
/// | `bool` | `boolean`; as an argument, also 0 or 1 | yes | yes |
/// | `()` | `undefined` | | yes |
/// | `Result<T, impl Display>` | `T`, or a thrown `ModuleError` | | yes |
///
/// If an argument does not fit its type, the function is not run, and the call throws a `TypeError`
/// that names both. The module lives on. A function takes at most 16 arguments. Call the macro at the
/// level of a module. A raw name keeps its `r#` in JavaScript. On other targets these are
/// ordinary functions.
///
/// ```
/// #![forbid(unsafe_code)]
///
/// backend_wasm::export! {
///     fn repeat(text: String, times: u32) -> Result<String, &'static str> {
///         if times > 100 {
///             return Err("too many");
///         }
///         Ok(text.repeat(times as usize))
///     }
/// }
/// # fn main() { assert_eq!(repeat("ab".into(), 2).unwrap(), "abab"); }
/// ```
///
/// # Errors
///
/// An `Err` that is one of the library's errors is thrown as a `ConnectError` or a `StreamError`, with
/// its kind and its HTTP status or close code. So is a `Box<dyn Error>` or an `io::Error` that has one
/// among its sources. Box an error of your own for its sources to be searched.
///
/// # Promises and subscriptions
///
/// | The function | JavaScript, from `backend-wasm-host/async` |
/// | --- | --- |
/// | is `async`, or gives a future | `await callAsync(client, name, ...args)` |
/// | gives a `futures::Stream` | `for await (const item of subscribe(client, name, ...args))` |
///
/// The output or item is any result of the table above. The stream may be inside a `Result`, a
/// future, or both. Neither need be `Send`. A stream is polled only while JavaScript waits for an
/// item, and an `Err` item ends it. When JavaScript cancels, the future or stream is dropped.
/// Take `Vec<u8>` here: a `HostBuffer` is gone before the first poll.
///
/// ```
/// use std::time::Duration;
///
/// use backend_wasm::WasmPlatform;
/// use futures::{Stream, stream};
/// use platform_core::prelude::*;
///
/// backend_wasm::export! {
///     async fn wait(seconds: u64) {
///         WasmPlatform::new().sleep(Duration::from_secs(seconds)).await;
///     }
///
///     fn count(from: u64) -> impl Stream<Item = u64> {
///         stream::iter(from..)
///     }
/// }
/// # fn main() { assert_eq!(count(1).size_hint().1, None); }
/// ```
#[macro_export]
macro_rules! export {
    ($(
        $(#[$attribute:meta])*
        // Nothing follows `async`. The variable is there because a repetition must have one.
        $visibility:vis $(async $(@$never:tt)?)? fn $name:ident($($argument:ident: $type:ty),* $(,)?)
        $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$attribute])*
        $visibility $(async $($never)?)? fn $name($($argument: $type),*) $(-> $result)? {
            // Inside the function, so that a `cfg` on that covers it too.
            const _: () = {
                assert!(
                    <[&str]>::len(&[$(stringify!($argument)),*]) <= $crate::__private::MAX_ARGUMENTS,
                    "an export takes at most 16 arguments",
                );

                // The prefix keeps the symbol from replacing another, such as `memcpy`.
                #[cfg_attr(target_family = "wasm", unsafe(export_name = concat!("app_", stringify!($name))))]
                #[allow(dead_code, unused_mut, unused_variables)]
                // It gives `Outcome::Raw`, which cannot be named for a future or an `impl Stream`.
                extern "C" fn __export(kinds: f64, $($argument: f64),*) -> impl ::core::marker::Sized {
                    let mut kinds = kinds as u64;
                    $(
                        let place = concat!(
                            "the argument `", stringify!($argument), "` of `", stringify!($name), "`: ",
                        );
                        let Some($argument) = $crate::__private::take::<$type>($argument, &mut kinds, place)
                        else {
                            return ::core::default::Default::default();
                        };
                    )*
                    // By its path, since an argument may have the same name.
                    $crate::__private::Outcome::deliver(self::$name($($argument),*))
                }
            };
            $body
        }
    )*};
}

/// Declares functions of the host, which JavaScript supplies in the `imports` option.
///
/// Arguments may be `&str`, `&[u8]`, `bool`, or a number type of [`export!`]; JavaScript gets its
/// own copy of text and bytes. The result may be one of the number types, or `bool`. If none is
/// declared, whatever JavaScript returns is ignored.
///
/// An import that throws kills the instance. To pass results and events to an application's code,
/// export an `async fn` or a stream.
///
/// # Panics
///
/// The functions panic if the result does not fit its type, and on targets other than wasm.
///
/// ```
/// backend_wasm::import! {
///     from "app";
///     fn on_response(id: u32, json: &str);
///     fn is_visible() -> bool;
/// }
/// ```
#[macro_export]
macro_rules! import {
    (from $module:literal; $(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;
    )*) => {
        // The linker would bind a name in "env" to any symbol of the program.
        const _: () = assert!(
            !matches!($module.as_bytes(), b"env" | b"platform"),
            "this module name is reserved",
        );
        $(
            $(#[$attribute])*
            #[allow(unused_mut, unused_parens, unused_variables)]
            $visibility fn $name($($argument: $type),*) $(-> $result)? {
                // With no result, the engine does not convert what JavaScript returns, which could throw.
                type __Raw = <($($result)?) as $crate::__private::Answer>::Raw;

                // In a block of its own, since an argument may have the same name.
                let import = {
                    #[cfg(target_family = "wasm")]
                    #[link(wasm_import_module = $module)]
                    unsafe extern "C" {
                        safe fn $name($($argument: f64),*) -> __Raw;
                    }
                    #[cfg(not(target_family = "wasm"))]
                    fn $name($($argument: f64),*) -> __Raw {
                        $crate::__private::no_host()
                    }
                    $name
                };

                let mut slots = 0..;
                <($($result)?) as $crate::__private::Answer>::from_import(
                    import($($crate::__private::pass($argument, &mut slots)),*),
                    stringify!($name),
                )
            }
        )*
    };
}
