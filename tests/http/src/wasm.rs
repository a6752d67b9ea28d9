//! The module that `run.js` calls.

use anyhow::{Context, Result};
use backend_wasm::WasmPlatform;
use platform_core::{BoxedPlatform, Policy, Transport};
use platform_http::{Client, Error};

use crate::{CASES, Host, Route};

async fn run_case(name: &str, sites: &str, route: &str) -> Result<()> {
    let without_tls = WasmPlatform::new().with_policy(Policy::default().forbid(Transport::Tls));
    let host = Host {
        platform: BoxedPlatform::new(WasmPlatform::new()),
        without_tls: Some(BoxedPlatform::new(without_tls)),
        route: match route {
            "fetch" => Route::Fetch,
            "browser" => Route::Browser,
            _ => Route::Http1,
        },
        sites: sites.parse()?,
    };
    let case = CASES.iter().find(|case| case.name == name);
    case.context("no such case")?.run(&host).await
}

backend_wasm::export! {
    fn names() -> String {
        CASES.iter().map(|case| case.name).collect::<Vec<_>>().join(" ")
    }

    async fn run(name: String, sites: String, route: String) -> Result<(), String> {
        run_case(&name, &sites, &route).await.map_err(|error| format!("{error:#}"))
    }

    async fn get(url: String) -> Result<Vec<u8>, Error> {
        Ok(Client::new(WasmPlatform::new()).get(&url).await?.into())
    }
}
