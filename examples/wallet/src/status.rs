//! What the wallet knows, for a terminal, a page or a test to show.

use std::{fmt, time::Duration};

use alloy_primitives::{B256, U256, utils::format_ether};

/// The most characters of a node's text that are kept.
const LONGEST_TEXT: usize = 200;

/// All that there is to show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The state of the WebSocket.
    pub connection: Connection,
    /// The last head that was seen. It stays while the connection is down.
    pub head: Option<Head>,
    /// The node's name for its software, or why the HTTP request for it has failed so far.
    pub software: Option<Result<String, String>>,
}

/// The state of the WebSocket.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Connection {
    /// A dial, or the first look at the chain, is under way.
    #[default]
    Connecting,
    /// New blocks are shown as they come.
    Live,
    /// The last try has failed.
    Waiting {
        /// Why it failed.
        cause: String,
        /// How long until the next.
        pause: Duration,
    },
    /// The wallet and its platform have shut down.
    Stopped,
}

/// The newest block, and the account's balance as of that block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// Its height.
    pub number: u64,
    /// Its hash.
    pub hash: B256,
    /// In wei.
    pub balance: U256,
}

impl Head {
    /// The balance in ether: exact, with no trailing zeros.
    pub fn ether(&self) -> String {
        let ether = format_ether(self.balance);
        ether.trim_end_matches('0').trim_end_matches('.').into()
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connecting => f.write_str("connecting"),
            Self::Live => f.write_str("live"),
            Self::Waiting { cause, pause } => {
                write!(f, "retrying in {:.1} s: {cause}", pause.as_secs_f32())
            }
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

/// Makes one short line of text that a node chose, with none of the control characters that a terminal obeys.
pub(crate) fn one_line(text: impl fmt::Display) -> String {
    let text = text.to_string();
    let kept = text.chars().take(LONGEST_TEXT);
    kept.map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_balance_is_exact() {
        let ether = |wei: u128| {
            Head {
                number: 0,
                hash: B256::ZERO,
                balance: U256::from(wei),
            }
            .ether()
        };
        assert_eq!(ether(0), "0");
        assert_eq!(ether(1), "0.000000000000000001");
        assert_eq!(ether(10_u128.pow(22)), "10000");
        assert_eq!(ether(15 * 10_u128.pow(17)), "1.5");
    }

    #[test]
    fn a_nodes_text_cannot_drive_a_terminal() {
        assert_eq!(one_line("a\x1b[2J\r\nb\u{9b}"), "a [2J  b ");
        assert_eq!(one_line("é".repeat(1000)).chars().count(), LONGEST_TEXT);
    }
}
