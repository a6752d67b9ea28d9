//! The smallest useful module, whose size has a budget: it parses an address, connects and echoes.

#![forbid(unsafe_code)]

use backend_wasm::{WasmPlatform, WasmStream};
use platform_core::{Address, AddressError, DialOptions, prelude::*};

// Rust's own allocator for wasm is 6 KiB larger.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

backend_wasm::export! {
    /// Sends back all that the peer at `address` sends, and then closes.
    fn echo(address: String) -> Result<(), AddressError> {
        let address: Address = address.parse()?;
        let platform = WasmPlatform::new();
        let connect = platform.connect_stream(&address, DialOptions::default());
        platform.spawn("echo", async move {
            if let Ok(mut stream) = connect.await {
                send_back(&mut stream).await;
            }
        });
        Ok(())
    }
}

async fn send_back(stream: &mut WasmStream) -> Option<()> {
    while let Some(bytes) = stream.fill(1).await.ok()? {
        let bytes = bytes.to_vec();
        stream.consume(bytes.len()).ok()?;
        stream.send_from(&mut &bytes[..]).await.ok()?;
    }
    stream.close().await.ok()
}
