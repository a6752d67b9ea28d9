//! The way to the host in a module that wasm-bindgen's glue loads.
//!
//! That glue takes no imports from its caller, and looks for a package named after each import
//! module. So here the imports are methods of an object, which the host passes to `link_platform`.

use std::cell::OnceCell;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A JavaScript object.
    pub type Members;

    #[wasm_bindgen(method, structural, indexing_getter)]
    pub(crate) fn get(this: &Members, name: &str) -> Members;
}

thread_local! {
    static HOST: OnceCell<Members> = const { OnceCell::new() };
}

/// The first host stays, since it holds the module's handles. It serves each later start too.
pub(crate) fn set_host(platform: Members) {
    HOST.with(|host| _ = host.set(platform));
}

pub(crate) fn with_host<T>(act: impl FnOnce(&Members) -> T) -> T {
    HOST.with(|host| match host.get() {
        Some(host) => act(host),
        None => wasm_bindgen::throw_str("the platform has no host: await startBindgen(glue)"),
    })
}

/// Defines the functions of `abi`, from the same list as the plain imports.
macro_rules! imports {
    ($($visibility:vis [$($safety:tt)?] fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub(crate) const IMPORTS: &[&str] = &[$(stringify!($name)),*];

        #[wasm_bindgen::prelude::wasm_bindgen]
        extern "C" {
            type Host;
            $(
                #[wasm_bindgen(method, structural)]
                fn $name(this: &Host, $($argument: $type),*) $(-> $result)?;
            )*
        }

        $($visibility $($safety)? fn $name($($argument: $type),*) $(-> $result)? {
            use wasm_bindgen::JsCast;
            crate::host::bindgen::with_host(|host| host.unchecked_ref::<Host>().$name($($argument),*))
        })*
    };
}
pub(crate) use imports;
