//! The entry point that `interop.js` calls.

use backend_wasm::WasmPlatform;

backend_wasm::import! {
    from "app";
    fn report(line: &str);
    fn finish(error: &str);
}

backend_wasm::export! {
    fn run(address: String, steps: String) {
        backend_wasm::spawn_local(async move {
            match clients::check(WasmPlatform::new(), &address, &steps, report).await {
                Ok(()) => finish(""),
                Err(error) => finish(&format!("{error:#}")),
            }
        });
    }
}
