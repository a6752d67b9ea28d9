//! Sends log records and panic messages to the host.

use log::{LevelFilter, Log, Metadata, Record};

use crate::abi::{self, Setting};

struct HostLog;

impl Log for HostLog {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            abi::log(
                record.level(),
                record.target(),
                &std::fmt::format(*record.args()),
            );
        }
    }

    fn flush(&self) {}
}

pub(crate) fn install() {
    std::panic::set_hook(Box::new(|panic| abi::panic(&format!("{panic}"))));
    // A logger that the module has set for itself stays.
    if log::set_logger(&HostLog).is_ok() {
        let level = Setting::LogLevel
            .get()
            .and_then(|code| LevelFilter::iter().nth(code as usize));
        log::set_max_level(level.unwrap_or(LevelFilter::Info));
    }
}
