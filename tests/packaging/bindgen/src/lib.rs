//! A wasm-bindgen application that dials through `backend-wasm`.
//!
//! JavaScript enters it through wasm-bindgen's glue, and wasm-bindgen's executor polls its streams.

use std::time::Duration;

use backend_wasm::WasmPlatform;
use platform_core::{DialOptions, prelude::*};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{
    JsFuture,
    js_sys::{Function, Promise},
};

/// Sends `request`, and resolves with as many bytes of the reply, which must fit the read buffer.
#[wasm_bindgen]
pub async fn ask(address: String, request: Vec<u8>) -> Result<Vec<u8>, JsError> {
    let platform = WasmPlatform::new();
    let connect = platform.connect_stream(&address.parse()?, DialOptions::default());
    let mut stream = connect.await?;
    stream.send_from(&mut &request[..]).await?;
    let reply = stream.fill(request.len()).await?.unwrap_or(&[]).to_vec();
    stream.close().await?;
    Ok(reply)
}

/// Passes on a promise's outcome through a task of the platform's own executor.
#[wasm_bindgen]
pub fn relay(promise: Promise) -> Promise {
    Promise::new(&mut |resolve, reject| {
        let outcome = JsFuture::from(promise.clone());
        backend_wasm::spawn_local(async move {
            let platform = WasmPlatform::new();
            platform.sleep(Duration::from_millis(1)).await;
            let settled = match outcome.await {
                Ok(value) => resolve.call1(&JsValue::NULL, &value),
                Err(error) => reject.call1(&JsValue::NULL, &error),
            };
            settled.expect("settling a promise does not throw");
        });
    })
}

/// Resolves after that many milliseconds, on the platform's clock.
#[wasm_bindgen]
pub async fn sleep(milliseconds: u32) {
    let delay = Duration::from_millis(milliseconds.into());
    WasmPlatform::new().sleep(delay).await;
}

/// Draws on the host from a plain call, with no executor between.
#[wasm_bindgen]
pub fn random(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    WasmPlatform::new().fill_random(&mut bytes);
    bytes
}

/// Panics with `message`.
#[wasm_bindgen]
pub fn crash(message: &str) {
    panic!("{message}");
}

/// Draws on wasm-bindgen's own glue, which keeps views of the module's memory.
#[cfg(target_family = "wasm")]
#[wasm_bindgen]
pub fn key() -> Result<Vec<u8>, JsError> {
    let mut key = vec![0; 32];
    getrandom::fill(&mut key).map_err(|error| JsError::new(&error.to_string()))?;
    Ok(key)
}

/// Seconds since 1970, from a common crate that needs wasm-bindgen.
#[wasm_bindgen]
pub fn unix_time() -> f64 {
    let elapsed = web_time::SystemTime::now().duration_since(web_time::UNIX_EPOCH);
    elapsed.unwrap_or_default().as_secs_f64()
}

/// Sends nothing and waits for a byte, on wasm-bindgen's executor. It calls `opened` in between.
#[wasm_bindgen]
pub async fn wait_for_input(address: String, opened: Function) -> Result<(), JsError> {
    let connect = WasmPlatform::new().connect_stream(&address.parse()?, DialOptions::default());
    let mut stream = connect.await?;
    opened.call0(&JsValue::NULL).expect("it does not throw");
    stream.fill(1).await?;
    Ok(())
}

/// Calls `tick` every millisecond, from a task of the platform's own executor.
#[wasm_bindgen]
pub fn keep_ticking(tick: Function) {
    backend_wasm::spawn_local(async move {
        while tick.call0(&JsValue::NULL).is_ok() {
            sleep(1).await;
        }
    });
}

/// An object that JavaScript holds.
#[derive(Debug)]
#[wasm_bindgen]
pub struct Counter {
    /// The sum so far.
    pub value: u32,
}

#[wasm_bindgen]
impl Counter {
    /// Starts at `value`.
    #[wasm_bindgen(constructor)]
    pub fn new(value: u32) -> Self {
        Self { value }
    }

    /// The same, as a static method.
    pub fn of(value: u32) -> Self {
        Self { value }
    }

    /// Takes `other` from JavaScript.
    pub fn add(&mut self, other: Self) {
        self.value += other.value;
    }
}

backend_wasm::export! {
    async fn double_after(milliseconds: u32, number: u64) -> u64 {
        sleep(milliseconds).await;
        2 * number
    }
}
