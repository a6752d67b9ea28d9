//! The module that `run.js` and `bench.js` call.

use anyhow::{Context, Result};
use backend_wasm::WasmPlatform;
use platform_core::{BoxedPlatform, Policy, Transport};
use platform_http::{Client, Error, http::Request};

use crate::{CASES, Host, Route};

async fn run_case(name: &str, sites: &str, is_fetch: bool) -> Result<()> {
    let without_tls = WasmPlatform::new().with_policy(Policy::default().forbid(Transport::Tls));
    let host = Host {
        platform: BoxedPlatform::new(WasmPlatform::new()),
        without_tls: Some(BoxedPlatform::new(without_tls)),
        route: if is_fetch { Route::Fetch } else { Route::Http1 },
        sites: sites.parse()?,
    };
    let case = CASES.iter().find(|case| case.name == name);
    case.context("no such case")?.run(&host).await
}

backend_wasm::export! {
    fn names() -> String {
        CASES.iter().map(|case| case.name).collect::<Vec<_>>().join(" ")
    }

    async fn run(name: String, sites: String, is_fetch: bool) -> Result<(), String> {
        run_case(&name, &sites, is_fetch).await.map_err(|error| format!("{error:#}"))
    }

    async fn get(url: String) -> Result<Vec<u8>, Error> {
        Ok(Client::new(WasmPlatform::new()).get(&url).await?.into())
    }

    /// Reads the body at `url` so many times in turn, and gives the number of bytes.
    async fn download(url: String, times: u32) -> Result<f64, Error> {
        let (client, mut length) = (Client::new(WasmPlatform::new()), 0.0);
        for _ in 0..times {
            let mut body = client.send(Request::get(&url).body(String::new())?).await?.into_body();
            while let Some(chunk) = body.chunk().await? {
                length += chunk.len() as f64;
            }
        }
        Ok(length)
    }
}
