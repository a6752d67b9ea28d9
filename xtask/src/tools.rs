//! Finding the programs that the tests need, and installing those that are missing.

pub(crate) mod anvil;
mod host;
pub(crate) mod install;
mod loopback;
mod peer;
mod process;
pub(crate) mod programs;
mod revision;
mod toolchain;
pub(crate) mod workspace;

pub(crate) use host::Host;
pub(crate) use loopback::Loopback;
pub(crate) use peer::Peer;
pub(crate) use process::Process;
pub(crate) use programs::{
    build_js_host, cargo_fuzz, node, node_path, node_test, npm, npm_install, twiggy, wasm_opt,
    wasm_pack,
};
pub(crate) use revision::extract_revision;
pub(crate) use toolchain::{CrossToolchain, build_wasm, built_module, client_module, wasm_cargo};
pub(crate) use workspace::{example, program};
