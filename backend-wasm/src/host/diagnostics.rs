//! Sends log records and panic messages to the host.

use std::fmt::Display;

use log::{LevelFilter, Log, Metadata, Record};

use crate::host::abi::{self, Setting};

struct HostLog;

impl Log for HostLog {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            abi::log(record.level(), record.target(), &render(record.args()));
        }
    }

    fn flush(&self) {}
}

/// `to_string`, through the one copy of the formatting code that every module has.
pub(crate) fn render(value: &dyn Display) -> String {
    format!("{value}")
}

pub(crate) fn install() {
    std::panic::set_hook(Box::new(|panic| abi::panic(&render(panic))));
    let level = match Setting::LogLevel.get() {
        // This leaves the place free for a logger of the module's own.
        Some(0) => return,
        Some(1) => LevelFilter::Error,
        Some(2) => LevelFilter::Warn,
        Some(3) | None => LevelFilter::Info,
        Some(4) => LevelFilter::Debug,
        Some(_) => LevelFilter::Trace,
    };
    // A logger that a start function has set already stays.
    if log::set_logger(&HostLog).is_ok() {
        log::set_max_level(level);
    }
}
