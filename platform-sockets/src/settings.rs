//! What a builder gathers, and a platform's clones share.

use std::fmt;

use platform_core::{Limits, Policy, ProxyRules, Registry};

use crate::{Task, tls::Tls};

type Spawner = Box<dyn Fn(&str, Task) + Send + Sync>;

pub(crate) struct Settings<R> {
    pub(crate) runtime: R,
    pub(crate) limits: Limits,
    pub(crate) policy: Policy,
    pub(crate) proxies: ProxyRules,
    pub(crate) tls: Tls,
    pub(crate) registry: Registry,
    pub(crate) spawner: Option<Spawner>,
}

impl<R> Settings<R> {
    /// `Debug`, for the type called `name` that holds these.
    pub(crate) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("limits", &self.limits)
            .field("policy", &self.policy)
            .field("proxies", &self.proxies)
            .finish_non_exhaustive()
    }
}
