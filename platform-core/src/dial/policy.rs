//! Which addresses a platform may dial.

use alloc::format;
use core::net::{IpAddr, Ipv4Addr};

use crate::{Address, ConnectError, ConnectErrorKind, Host, Name, Restriction, Transport};

/// The transports and address ranges that a platform may dial. The default allows everything.
///
/// Peers advertise addresses, and a hostile one can name the machine or the network that the
/// client runs on. [`refuse_private`](Self::refuse_private) keeps the client from dialling those.
///
/// ```
/// use platform_core::{Policy, Transport};
///
/// let policy = Policy::default().forbid(Transport::WebSocket).refuse_private();
/// assert!(policy.check(&"wss://node.example".parse()?).is_ok());
/// assert!(policy.check(&"ws://node.example".parse()?).is_err());
/// assert!(policy.check(&"wss://10.0.0.1".parse()?).is_err());
/// # Ok::<(), platform_core::AddressError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// One bit per transport.
    forbidden: u8,
    refuses_private: bool,
}

const fn bit(transport: Transport) -> u8 {
    1 << transport as u8
}

impl Policy {
    /// Forbids `transport`. A transport that a later version adds stays allowed, which
    /// [`allow_only`](Self::allow_only) avoids.
    #[must_use]
    pub fn forbid(mut self, transport: Transport) -> Self {
        self.forbidden |= bit(transport);
        self
    }

    /// Forbids every transport but these, including any that a later version adds.
    #[must_use]
    pub fn allow_only(mut self, transports: &[Transport]) -> Self {
        self.forbidden |= !transports.iter().fold(0, |all, &one| all | bit(one));
        self
    }

    /// Forbids loopback, private, link-local, multicast and reserved addresses, also inside an
    /// IPv6 address, and names under `localhost`, `local`, `internal`, `arpa`, `localdomain`,
    /// `intranet`, `private`, `corp`, `home` and `lan`. The documentation ranges, such as 192.0.2.0/24,
    /// count as public.
    ///
    /// It also applies to what a name resolves to, except in a browser or through a proxy, which do
    /// not tell that.
    #[must_use]
    pub fn refuse_private(mut self) -> Self {
        self.refuses_private = true;
        self
    }

    /// Whether `transport` is allowed at all.
    pub fn allows(&self, transport: Transport) -> bool {
        self.decide(transport, false).is_ok()
    }

    /// For a backend with no proxy: its [`restriction`](crate::Network::restriction).
    pub fn restriction(&self) -> Restriction {
        if *self == Self::default() {
            Restriction::None
        } else {
            Restriction::Policy
        }
    }

    /// Whether `address` may be dialled, as far as can be told without a look-up.
    pub fn check(&self, address: &Address) -> Result<(), ConnectError> {
        let private = match address.host() {
            Host::Ip(ip) => is_private(*ip),
            Host::Name(name, _) => is_private_name(name),
        };
        // A browser dials the server name in place of the host.
        let private = private || address.server_name().is_some_and(is_private_name);
        self.decide(address.transport(), private)
    }

    /// Whether `ip`, which a name resolved to, may be dialled.
    pub fn check_resolved(&self, transport: Transport, ip: IpAddr) -> Result<(), ConnectError> {
        self.decide(transport, is_private(ip))
    }

    fn decide(&self, transport: Transport, private: bool) -> Result<(), ConnectError> {
        let cause = if self.forbidden & bit(transport) != 0 {
            format!("the policy forbids {transport}")
        } else if private && self.refuses_private {
            "the policy forbids private and loopback addresses".into()
        } else {
            return Ok(());
        };
        Err(ConnectError::new(ConnectErrorKind::Forbidden, cause))
    }
}

fn is_private_name(name: &Name) -> bool {
    // Those that RFCs and ICANN reserve for local use, and those of RFC 6762, appendix G.
    name.is_under("localhost localdomain local internal arpa intranet private corp home lan")
}

fn is_private(ip: IpAddr) -> bool {
    let ip = match ip {
        IpAddr::V4(ip) => return is_private_v4(ip),
        IpAddr::V6(ip) => ip,
    };
    let inside = |high, low| is_private_v4((u32::from(high) << 16 | u32::from(low)).into());
    match ip.segments() {
        // These lead to the IPv4 address inside: compatible (which covers `::` and `::1`), mapped
        // and NAT64.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
            inside(high, low)
        }
        // ISATAP, under any prefix.
        [.., 0 | 0x200, 0x5efe, high, low] if inside(high, low) => true,
        // 6to4.
        [0x2002, high, low, ..] => inside(high, low),
        // Teredo has a server's address, and the client's with its bits inverted.
        [0x2001, 0, a, b, _, _, c, d] => inside(a, b) || inside(!c, !d),
        // The rest of 2001::/23 is for protocols and benchmarks.
        [0x2001, 1..0x200, ..] => true,
        // Only 2000::/3 is global unicast.
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

fn is_private_v4(ip: Ipv4Addr) -> bool {
    matches!(
        ip.octets(),
        [0 | 10 | 127 | 224..=255, ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [192, 168, ..]
            | [198, 18..=19, ..]
    )
}
