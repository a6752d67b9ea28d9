//! The entry point that `websocket.js` calls.

use backend_wasm::WasmPlatform;

backend_wasm::export! {
    async fn run(job: String, url: String) -> Result<(), String> {
        let outcome = crate::run(WasmPlatform::new(), &job, &url).await;
        outcome.map_err(|error| format!("{error:#}"))
    }
}
