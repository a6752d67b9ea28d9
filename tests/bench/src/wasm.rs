//! The module that `bench.js` times.

use backend_wasm::WasmPlatform;

use crate::{CHUNK, Load, Ours, Work};

backend_wasm::import! {
    from "bench";
    fn started();
    fn finished(error: &str);
}

backend_wasm::export! {
    fn measure(address: String, upload: bool, bytes: u32) {
        let work = if upload { Work::Upload } else { Work::Download };
        backend_wasm::spawn_local(async move {
            match run(&address, Load::new(work, CHUNK, bytes as usize / CHUNK)).await {
                Ok(()) => finished(""),
                Err(error) => finished(&error.to_string()),
            }
        });
    }
}

async fn run(address: &str, load: Load) -> anyhow::Result<()> {
    let mut client = Ours::dial(&WasmPlatform::new(), &address.parse()?).await?;
    load.announce(&mut client).await?;
    started();
    load.run(&mut client).await
}
