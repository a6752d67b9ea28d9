//! The entry point for `run.js`.

use backend_wasm::WasmPlatform;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(line: &str);
}

#[wasm_bindgen]
#[allow(unreachable_pub, reason = "wasm-bindgen exports only public functions")]
pub async fn run(words: Vec<String>) -> Result<(), JsError> {
    let outcome = crate::run(WasmPlatform::new(), &words, error).await;
    outcome.map_err(|cause| JsError::new(&format!("{cause:#}")))
}
