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
    fn get(this: &Members, name: &str) -> Members;
}

thread_local! {
    static HOST: OnceCell<Members> = const { OnceCell::new() };
}

/// Joins this module to its host. Pass it to `startWith`, of `backend-wasm-host/loader`.
#[allow(unreachable_pub, reason = "JavaScript reaches it")]
#[wasm_bindgen]
pub fn link_platform(
    #[wasm_bindgen(unchecked_param_type = "object")] imports: &Members,
) -> Result<JsValue, JsError> {
    let platform = imports.is_object().then(|| imports.get("platform"));
    let Some(platform) = platform.filter(|platform| platform.is_object()) else {
        return Err(JsError::new("pass link_platform itself to startWith"));
    };
    let mut names = crate::abi::IMPORTS.iter();
    if let Some(name) = names.find(|name| !platform.get(name).is_function()) {
        let message = format!("the module needs a newer host: this one lacks the import {name}");
        return Err(JsError::new(&message));
    }
    // The first host stays, since it holds the module's handles. It serves each later start too.
    HOST.with(|host| _ = host.set(platform));
    Ok(wasm_bindgen::exports())
}

pub(crate) fn with_host<T>(act: impl FnOnce(&Members) -> T) -> T {
    HOST.with(|host| match host.get() {
        Some(host) => act(host),
        None => wasm_bindgen::throw_str("the platform has no host: await startWith(link_platform)"),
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
            crate::bindgen::with_host(|host| host.unchecked_ref::<Host>().$name($($argument),*))
        })*
    };
}
pub(crate) use imports;
