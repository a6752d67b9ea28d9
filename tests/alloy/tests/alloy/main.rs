//! The alloy adapter in the simulator.

mod faulty;
mod http;
mod outages;
mod setup;

use std::{
    error::Error,
    sync::{Arc, Mutex},
    time::Duration,
};

use adapter_alloy::{Connector, State};
use alloy_transport::TransportResult;
use backend_sim::SimPlatform;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// What a test's tasks have seen.
struct Seen<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Seen<T> {
    /// Gives it, and a function that adds to it.
    fn new() -> (Self, impl Fn(&T) + Clone) {
        let items = Arc::new(Mutex::new(Vec::new()));
        let add = {
            let items = items.clone();
            move |item: &T| items.lock().unwrap().push(item.clone())
        };
        (Self(items), add)
    }

    fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

fn watched(host: &SimPlatform, url: &str) -> Outcome<(Connector<SimPlatform>, Seen<State>)> {
    let (states, add) = Seen::new();
    Ok((Connector::new(host.clone(), url)?.on_state(add), states))
}

/// The adapter's error in a call that must have failed with one.
#[track_caller]
fn cause<T: std::fmt::Debug>(outcome: TransportResult<T>) -> adapter_alloy::Error {
    let error = outcome.unwrap_err();
    let cause = adapter_alloy::Error::of(&error);
    cause.unwrap_or_else(|| panic!("{error:?}")).clone()
}
