//! Tasks, timers and settings.

use std::{rc::Rc, time::Duration};

use backend_wasm::{WasmPlatform, spawn_local};
use platform_core::{Address, AddressError, DialOptions, Policy, Transport, prelude::*};

use crate::report;

fn milliseconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count / 1000.0).unwrap_or(Duration::MAX)
}

backend_wasm::export! {
    fn now() -> f64 {
        WasmPlatform::new().now().since_origin().as_secs_f64() * 1000.0
    }

    fn unix_time() -> f64 {
        WasmPlatform::new().unix_time().as_secs_f64() * 1000.0
    }

    /// Reports `name` after `delay`, or "`name` cancelled" if `patience` is over first.
    fn sleep(name: String, delay: f64, patience: f64) {
        let platform = WasmPlatform::new();
        let wait = platform.timeout(milliseconds(patience), platform.sleep(milliseconds(delay)));
        platform.spawn("sleep", async move {
            report(&if wait.await.is_ok() { name } else { name + " cancelled" });
        });
    }

    /// Reports `name` at each of its turns. It is not `Send`.
    fn take_turns(name: String, turns: u32) {
        let name: Rc<str> = name.into();
        spawn_local(async move {
            for _ in 0..turns {
                report(&name);
                WasmPlatform::new().yield_now().await;
            }
        });
    }

    fn panic_later(message: String) {
        spawn_local(async move { panic!("{message}") });
    }

    /// Sends without end, and reads what comes.
    fn flood(address: String) -> Result<(), AddressError> {
        let connect = WasmPlatform::new().connect_stream(&address.parse()?, DialOptions::default());
        spawn_local(async move {
            let Ok(mut stream) = connect.await else { return };
            report("flooding");
            loop {
                let _ = stream.consume(stream.read_buffer().bytes().len());
                let _ = stream.send(&vec![7; stream.writable_bytes()]);
                if stream.update().await.is_err() {
                    return;
                }
            }
        });
        Ok(())
    }

    fn is_private(ip: String) -> Result<bool, std::net::AddrParseError> {
        let policy = Policy::default().refuse_private();
        Ok(policy.check_resolved(Transport::Tcp, ip.parse()?).is_err())
    }

    fn limits() -> String {
        format!("{:?}", WasmPlatform::new().limits())
    }

    /// The module asks for a policy that allows everything, which must not widen the host's.
    fn supports(address: String) -> Result<bool, AddressError> {
        let platform = WasmPlatform::new().with_policy(Policy::default());
        Ok(platform.supports(address.parse::<Address>()?.kind()))
    }
}
