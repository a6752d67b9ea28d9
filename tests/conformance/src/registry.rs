//! The list of cases, as data. The same list gives [`suite!`](crate::suite) its tests.

use std::fmt;

use futures::future::LocalBoxFuture;

use crate::{RULES, Rule, Transport, check::Check, lab::Lab};

pub(crate) struct Case {
    name: &'static str,
    rule: usize,
    columns: &'static [Option<Transport>],
    pub(crate) body: for<'a> fn(&'a Lab<'a>) -> LocalBoxFuture<'a, Check>,
}

/// The transport that a word in a list of cases stands for.
#[doc(hidden)]
#[macro_export]
macro_rules! __column {
    (tcp) => {
        Some($crate::Transport::Tcp)
    };
    (tls) => {
        Some($crate::Transport::Tls)
    };
    (ws) => {
        Some($crate::Transport::Ws)
    };
    (wss) => {
        Some($crate::Transport::Wss)
    };
    (webrtc) => {
        Some($crate::Transport::WebRtc)
    };
    (webtransport) => {
        Some($crate::Transport::WebTransport)
    };
    (platform) => {
        None
    };
}

macro_rules! as_data {
    ({} $($rule:literal $module:ident { $($name:ident [$($column:ident)+])+ })*) => {
        &[$($(Case {
            name: stringify!($name),
            rule: $rule,
            columns: &[$(__column!($column)),+],
            body: |lab| Box::pin(crate::cases::$module::$name(lab)),
        },)+)*]
    };
}

const LISTS: [&[Case]; 3] = [
    crate::cases::stream_cases!([as_data] {}),
    crate::cases::connection::connection_cases!([as_data] {}),
    crate::cases::reach::reach_cases!([as_data] {}),
];

/// One case on one transport. It prints as `tcp::name`, or as `platform::name` if it needs none.
#[derive(Clone, Copy)]
pub struct Trial {
    pub(crate) case: &'static Case,
    transport: Option<Transport>,
}

/// Every case, on each transport that it is about.
pub fn trials() -> impl Iterator<Item = Trial> {
    LISTS.into_iter().flatten().flat_map(|case| {
        let columns = case.columns.iter();
        columns.map(move |&transport| Trial { case, transport })
    })
}

impl Trial {
    /// The trial that prints as `name`.
    pub fn find(name: &str) -> Option<Self> {
        let (column, case) = name.split_once("::")?;
        trials().find(|trial| trial.case() == case && trial.column() == column)
    }

    /// The name of the case.
    pub fn case(self) -> &'static str {
        self.case.name
    }

    /// The rule that the case checks.
    pub fn rule(self) -> &'static Rule {
        &RULES[self.case.rule - 1]
    }

    /// The transport, unless the case is about the platform as a whole.
    pub fn transport(self) -> Option<Transport> {
        self.transport
    }

    pub(crate) fn column(self) -> &'static str {
        self.transport.map_or("platform", Transport::name)
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.column(), self.case())
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
