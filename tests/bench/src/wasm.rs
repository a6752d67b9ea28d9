//! The module that `bench.js` times.

use backend_wasm::WasmPlatform;

use crate::{Ours, Work};

backend_wasm::import! {
    from "bench";
    fn started();
    fn finished(error: &str);
}

backend_wasm::export! {
    fn measure(address: String, upload: bool, bytes: u32) {
        let work = if upload { Work::Upload } else { Work::Download };
        backend_wasm::spawn_local(async move {
            match run(&address, work, bytes as usize).await {
                Ok(()) => finished(""),
                Err(error) => finished(&error.to_string()),
            }
        });
    }
}

async fn run(address: &str, work: Work, bytes: usize) -> anyhow::Result<()> {
    let mut client = Ours::dial(&WasmPlatform::new(), &address.parse()?).await?;
    work.announce(&mut client, bytes).await?;
    started();
    work.run(&mut client, bytes).await
}
