//! The entry point for `run.js`.

use backend_wasm::WasmPlatform;
use wasm_bindgen::prelude::*;

use crate::Job;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn say(line: &str);
}

#[wasm_bindgen]
#[allow(unreachable_pub, reason = "wasm-bindgen exports only public functions")]
pub async fn run(words: Vec<String>) -> Result<(), String> {
    let job = Job::parse(words).map_err(|error| error.to_string())?;
    let platform = WasmPlatform::new().with_policy(job.policy.clone());
    (job.run(platform, say).await).map_err(|error| format!("{error:#}"))
}
