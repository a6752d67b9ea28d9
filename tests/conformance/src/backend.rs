//! A backend under test, and what it declares about itself.

use std::{fmt, time::Duration};

use futures::future::BoxFuture;
use platform_core::{Clock, Entropy, Need, Needs, Network, Spawn};

use crate::{Transport, Trial, erased::AnyPlatform, trials};

/// Something that the contract lets a backend lack. Each is assumed until the backend says
/// otherwise with [`Backend::lacks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// A full read buffer slows the peer. Without it, passing the inbound queue's limit must reset
    /// the stream (rule 7). It is never assumed of WebRTC.
    SlowsPeer,
    /// Bytes that the system received before the peer's reset stay readable (rule 13). It is never
    /// assumed of WebTransport, whose reset takes back what has not been read.
    KeepsDataAtReset,
    /// A failed dial or WebSocket tells its cause. Without it, a dial may fail as `Unreachable`,
    /// and a protocol error may show as any reset (rules 12 and 19).
    TellsCauses,
    /// It can dial `::1`.
    Ipv6,
    /// It can dial `localhost`.
    Names,
}

/// A case that a backend is known to fail, and why.
///
/// It becomes a failure once the case passes, so that the list stays true.
#[derive(Clone, Debug)]
pub struct Deviation {
    case: String,
    transports: Vec<Transport>,
    pub(crate) reason: String,
    /// Text that the failure must hold.
    pub(crate) symptom: String,
    pub(crate) intermittent: bool,
}

impl Deviation {
    /// The case of this name fails on every transport.
    pub fn new(case: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            case: case.into(),
            transports: Transport::ALL.to_vec(),
            reason: reason.into(),
            symptom: String::new(),
            intermittent: false,
        }
    }

    /// It fails on these transports alone.
    #[must_use]
    pub fn on(mut self, transports: &[Transport]) -> Self {
        self.transports = transports.to_vec();
        self
    }

    /// It excuses only a failure whose text holds `text`. Without this it excuses any, a hang too.
    #[must_use]
    pub fn failing_with(mut self, text: impl Into<String>) -> Self {
        self.symptom = text.into();
        self
    }

    /// It fails only at times, so a pass proves nothing.
    #[must_use]
    pub fn intermittent(mut self) -> Self {
        self.intermittent = true;
        self
    }

    fn covers(&self, trial: Trial) -> bool {
        let listed = |transport| self.transports.contains(&transport);
        self.case == trial.case() && trial.transport().is_none_or(listed)
    }
}

pub(crate) type Spawner = dyn Fn(BoxFuture<'static, ()>);

/// A platform to be judged. Nothing in it needs to be `Send`.
pub struct Backend {
    pub(crate) platform: Box<dyn AnyPlatform>,
    pub(crate) spawner: Option<Box<Spawner>>,
    pub(crate) transports: Vec<Transport>,
    pub(crate) patience: Duration,
    lacking: Vec<(Capability, Transport)>,
    required: Vec<(Needs, Transport)>,
    deviations: Vec<Deviation>,
}

impl Backend {
    /// A platform with all four traits.
    pub fn new(platform: impl Network + Clock + Entropy + Spawn + Clone + 'static) -> Self {
        let spawner = platform.clone();
        Self {
            spawner: Some(Box::new(move |task| spawner.spawn("conformance", task))),
            ..Self::without_spawn(platform)
        }
    }

    /// A platform that has no [`Spawn`], to which the cases for that do not apply.
    pub fn without_spawn(platform: impl Network + Clock + Entropy + 'static) -> Self {
        Self {
            platform: Box::new(platform),
            spawner: None,
            transports: Vec::new(),
            patience: Duration::from_secs(60),
            lacking: vec![
                (Capability::SlowsPeer, Transport::WebRtc),
                (Capability::KeepsDataAtReset, Transport::WebTransport),
            ],
            required: Vec::new(),
            deviations: Vec::new(),
        }
    }

    /// Declares the transports that it has. [`suite!`](crate::suite) does this for you.
    ///
    /// The cases of the others do not apply, and `supports` must be false for them.
    #[must_use]
    pub fn transports(mut self, transports: &[Transport]) -> Self {
        self.transports = transports.to_vec();
        self
    }

    /// Declares that it lacks a capability on these transports.
    #[must_use]
    pub fn lacks(mut self, capability: Capability, transports: &[Transport]) -> Self {
        let pairs = transports.iter().map(|&transport| (capability, transport));
        self.lacking.extend(pairs);
        self
    }

    /// Declares that [`Network::honours`] has at least these needs on these transports.
    ///
    /// The suite tests whatever `honours` claims, with or without this. With it, a claim that gets
    /// lost is a failure, and not a case that no longer applies.
    #[must_use]
    pub fn must_honour(mut self, needs: &[Need], transports: &[Transport]) -> Self {
        let needs: Needs = needs.iter().copied().collect();
        let pairs = transports.iter().map(|&transport| (needs, transport));
        self.required.extend(pairs);
        self
    }

    /// Declares a case that it is known to fail.
    #[must_use]
    pub fn deviates(mut self, deviation: Deviation) -> Self {
        self.deviations.push(deviation);
        self
    }

    /// Sets how long a case may go without progress before it counts as hung. The default is a
    /// minute, which is also what rule 26 gives a connection to notice an outage.
    #[must_use]
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    pub(crate) fn has(&self, capability: Capability, transport: Transport) -> bool {
        !self.lacking.contains(&(capability, transport))
    }

    pub(crate) fn is_bound_to(&self, need: Need, transport: Transport) -> bool {
        let mut required = self.required.iter();
        required.any(|(needs, on)| *on == transport && needs.contains(need))
    }

    pub(crate) fn deviation(&self, trial: Trial) -> Option<&Deviation> {
        self.deviations.iter().find(|known| known.covers(trial))
    }

    /// The case of a deviation that covers nothing, as after a slip of the pen or a renaming.
    pub(crate) fn stray_deviation(&self) -> Option<&str> {
        let stray = |known: &&Deviation| !trials().any(|trial| known.covers(trial));
        Some(&self.deviations.iter().find(stray)?.case)
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend")
            .field("transports", &self.transports)
            .field("lacking", &self.lacking)
            .field("required", &self.required)
            .field("deviations", &self.deviations)
            .finish_non_exhaustive()
    }
}
