//! What a dial can ask of a backend beyond an address (rule 23).

use core::fmt;

use crate::Transport;

/// Something that a dial asks for, and that a backend may be unable to honour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Need {
    /// [`DialOptions::headers`](crate::DialOptions::headers).
    Headers,
    /// [`DialOptions::subprotocols`](crate::DialOptions::subprotocols).
    Subprotocols,
    /// [`DialOptions::alpn`](crate::DialOptions::alpn).
    Alpn,
    /// [`DialOptions::pin`](crate::DialOptions::pin).
    Pin,
    /// [`Dial::keep_alive`](crate::Dial::keep_alive).
    KeepAlive,
    /// [`DialOptions::proxy`](crate::DialOptions::proxy).
    Proxy,
    /// [`Mode::Messages`](crate::Mode::Messages).
    Messages,
}

impl Need {
    /// Whether it means anything on `transport`. If not, a dial that has it fails on every backend.
    pub fn applies_to(self, transport: Transport) -> bool {
        match self {
            Self::Headers | Self::Subprotocols | Self::Messages => transport.is_websocket(),
            Self::Alpn | Self::Pin => {
                matches!(transport, Transport::Tls | Transport::SecureWebSocket)
            }
            Self::KeepAlive | Self::Proxy => !transport.is_multistream(),
        }
    }
}

/// What a backend has to do, such as "use a proxy".
impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Headers => "send headers",
            Self::Subprotocols => "offer subprotocols",
            Self::Alpn => "offer ALPN protocols",
            Self::Pin => "pin a certificate",
            Self::KeepAlive => "probe a silent peer",
            Self::Proxy => "use a proxy",
            Self::Messages => "keep messages apart",
        })
    }
}

/// A set of [`Need`]s. It has no `ALL`, since a backend cannot promise what a later version adds.
///
/// ```
/// use platform_core::{Need, Needs};
///
/// let honoured = Needs::from([Need::Pin, Need::Alpn]);
/// assert!(honoured.contains(Need::Pin) && !honoured.contains(Need::Proxy));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs(u32);

impl Needs {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// Whether `need` is in the set.
    pub fn contains(self, need: Need) -> bool {
        self.0 & bit(need) != 0
    }
}

fn bit(need: Need) -> u32 {
    1 << need as u32
}

impl FromIterator<Need> for Needs {
    fn from_iter<I: IntoIterator<Item = Need>>(needs: I) -> Self {
        Self(needs.into_iter().fold(0, |set, need| set | bit(need)))
    }
}

impl<const N: usize> From<[Need; N]> for Needs {
    fn from(needs: [Need; N]) -> Self {
        needs.into_iter().collect()
    }
}
