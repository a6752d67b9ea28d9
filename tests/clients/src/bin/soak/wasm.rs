//! The soak test as a wasm module. `soak.js` runs it in Node.

use std::sync::OnceLock;

use backend_wasm::WasmPlatform;
use platform_peer::{Control, Inbox};

use crate::Gauge;

/// Room for tables that keep their largest size.
const HEAP_SLACK_KIB: u64 = 1 << 10;
/// Room for the code that the engine compiles as the run goes on.
const JS_HEAP_SLACK_KIB: u64 = 8 << 10;

static INBOX: OnceLock<Inbox> = OnceLock::new();

backend_wasm::import! {
    from "soak";
    fn order(message: &str);
    fn held(name: &str) -> u32;
    fn print(line: &str);
    fn done(status: u32);
}

fn measure() -> Vec<Gauge> {
    let count = |name| Gauge::count(name, held(name).into());
    let heap = "JavaScript heap KiB";
    let mut gauges = Vec::from(["descriptors", "sockets", "timers", "buffers"].map(count));
    gauges.push(Gauge::heap(HEAP_SLACK_KIB));
    gauges.push(Gauge::size(heap, held(heap).into(), JS_HEAP_SLACK_KIB));
    gauges
}

backend_wasm::export! {
    fn run(settings: String) -> Result<(), String> {
        let (control, inbox) = Control::over_messages(order);
        INBOX.set(inbox).map_err(|_| "the soak has already run")?;
        backend_wasm::spawn_local(async move {
            let soak = crate::run(WasmPlatform::new(), control, &settings, measure, print);
            let outcome = soak.await.map_err(|failure| print(&failure.to_string()));
            done(outcome.is_err().into());
        });
        Ok(())
    }

    fn answer(message: String) -> Result<(), String> {
        let inbox = INBOX.get().ok_or("the soak is not running")?;
        inbox.deliver(message.as_bytes()).map_err(|error| error.to_string())
    }
}
