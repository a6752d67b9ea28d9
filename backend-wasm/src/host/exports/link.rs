//! The function that wasm-bindgen's glue exports.

use wasm_bindgen::prelude::*;

use crate::host::{
    abi::IMPORTS,
    bindgen::{Members, set_host},
};

/// Joins this module to its host. `startBindgen`, of `backend-wasm-host/loader`, calls it.
#[allow(unreachable_pub, reason = "JavaScript reaches it")]
#[wasm_bindgen]
pub fn link_platform(
    #[wasm_bindgen(unchecked_param_type = "object")] imports: &Members,
) -> Result<JsValue, JsError> {
    let platform = imports.is_object().then(|| imports.get("platform"));
    let Some(platform) = platform.filter(|platform| platform.is_object()) else {
        return Err(JsError::new("link_platform is for startBindgen to call"));
    };
    let mut names = IMPORTS.iter();
    if let Some(name) = names.find(|name| !platform.get(name).is_function()) {
        let message = format!(
            "this host lacks the module's import {name}: \
             build the module and backend-wasm-host from one release"
        );
        return Err(JsError::new(&message));
    }
    set_host(platform);
    Ok(wasm_bindgen::exports())
}
