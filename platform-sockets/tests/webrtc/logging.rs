//! What a dial tells the log.

use std::sync::Mutex;

use backend_async_std::AsyncStdPlatform;
use log::{LevelFilter, Log, Metadata, Record};
use platform_core::{Address, DialOptions, prelude::*};
use platform_peer::{Listen, Transport};

use crate::{
    rig::{Rig, bounded},
    runtimes::TRANSPORTS,
};

/// It keeps no other line, since the tests of memory share the process.
struct Attempts(Mutex<Vec<String>>);

impl Log for Attempts {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("platform")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = record.args().to_string();
            self.0
                .lock()
                .unwrap()
                .extend(line.contains(" trying ").then_some(line));
        }
    }

    fn flush(&self) {}
}

#[test]
fn the_address_that_is_tried_is_logged() {
    static ATTEMPTS: Attempts = Attempts(Mutex::new(Vec::new()));
    log::set_logger(&ATTEMPTS).unwrap();
    log::set_max_level(LevelFilter::Debug);
    for &transport in TRANSPORTS.iter().chain([&Transport::Tcp]) {
        let rig = Rig::new(Listen::new(transport));
        let address: Address = rig.listener.address().parse().unwrap();
        let (platform, options) = (AsyncStdPlatform::default(), DialOptions::default());
        if address.transport().is_multistream() {
            bounded(platform.connect_multistream(&address, options)).unwrap();
        } else {
            bounded(platform.connect_stream(&address, options)).unwrap();
        }
        let expected = format!("trying 127.0.0.1:{}", address.port());
        let lines = ATTEMPTS.0.lock().unwrap();
        assert!(
            lines.iter().any(|line| line.ends_with(&expected)),
            "{lines:?}"
        );
    }
    log::set_max_level(LevelFilter::Off);
}
