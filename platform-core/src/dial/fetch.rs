//! HTTP on a host that has no TCP.

use crate::Policy;

/// How a browser carries HTTP, for `platform-http`. Each holds the platform's policy.
///
/// It says what the streams of [`Network::dial_fetch`](crate::Network::dial_fetch) carry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Fetch {
    /// One exchange with the host's `fetch`.
    ///
    /// Each direction has a head's length in four bytes, the lowest first, then the head, then the body
    /// up to the stream's end. A head is lines joined by `\n`, and ends with a line for the name and one
    /// for the value of each header. Before those, a request has its method, its URL, and `follow` or
    /// `manual` for redirects. A host that can show a redirect follows none. A reply has its status, or 0
    /// for a redirect that is hidden and was not followed, and the scheme of its last URL.
    Host(Policy),
    /// TCP or TLS, on which the client must itself keep to a browser's limits.
    Simulated(Policy),
}
