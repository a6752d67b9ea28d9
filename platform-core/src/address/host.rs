//! IP addresses and host names.

use alloc::string::String;
use core::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use super::{AddressError, HostKind};

/// The machine that an address names. It parses from an IP address or a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Host {
    /// An IP address.
    Ip(IpAddr),
    /// A name, and which of its addresses may be used.
    Name(Name, Family),
}

/// Which of a name's addresses may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    /// All, as in `/dns`.
    Any,
    /// IPv4 only, as in `/dns4`.
    V4,
    /// IPv6 only, as in `/dns6`.
    V6,
}

impl Family {
    /// Whether `ip` is of this family.
    pub const fn admits(self, ip: IpAddr) -> bool {
        match self {
            Self::Any => true,
            Self::V4 => ip.is_ipv4(),
            Self::V6 => ip.is_ipv6(),
        }
    }
}

impl Host {
    pub(super) fn kind(&self) -> HostKind {
        match self {
            Self::Ip(IpAddr::V4(_)) => HostKind::Ipv4,
            Self::Ip(IpAddr::V6(_)) => HostKind::Ipv6,
            Self::Name(..) => HostKind::Name,
        }
    }

    pub(super) fn is_loopback(&self) -> bool {
        match self {
            Self::Ip(ip) => ip.to_canonical().is_loopback(),
            Self::Name(name, _) => name.is_under("localhost"),
        }
    }

    /// An IP address of `family`.
    pub(super) fn parse_ip(text: &str, family: Family) -> Result<Self, AddressError> {
        let what = match family {
            Family::V6 => "an IPv6 address",
            Family::Any | Family::V4 => "an IPv4 address",
        };
        match text.parse() {
            Ok(ip) if family.admits(ip) => Ok(Self::Ip(ip)),
            _ => Err(AddressError::invalid(text, what)),
        }
    }

    /// A name, or an IP address in the place of one.
    pub(super) fn parse(text: &str, family: Family) -> Result<Self, AddressError> {
        Self::parse_ip(text, family).or_else(|_| Ok(Self::Name(text.parse()?, family)))
    }
}

impl FromStr for Host {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Self::parse(text, Family::Any)
    }
}

impl From<IpAddr> for Host {
    fn from(ip: IpAddr) -> Self {
        Self::Ip(ip)
    }
}

impl From<Ipv4Addr> for Host {
    fn from(ip: Ipv4Addr) -> Self {
        Self::Ip(ip.into())
    }
}

impl From<Ipv6Addr> for Host {
    fn from(ip: Ipv6Addr) -> Self {
        Self::Ip(ip.into())
    }
}

impl From<Name> for Host {
    fn from(name: Name) -> Self {
        Self::Name(name, Family::Any)
    }
}

/// The name, or the IP address without brackets.
impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(f),
            Self::Name(name, _) => name.fmt(f),
        }
    }
}

/// A host name in lower case, made of ASCII letters, digits, `-`, `_` and `.` alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_under(&self, top_level: &str) -> bool {
        labels(&self.0).next_back() == Some(top_level.as_bytes())
    }
}

fn labels(name: &str) -> impl DoubleEndedIterator<Item = &[u8]> {
    let name = name.as_bytes();
    let name = name.strip_suffix(b".").unwrap_or(name);
    name.split(|&byte| byte == b'.')
}

fn is_label(label: &[u8]) -> bool {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    (1..=63).contains(&label.len()) && label.iter().all(allowed)
}

/// Browsers and resolvers read a name that ends in a number, such as `127.1` or `0x7f000001`, as
/// an IPv4 address. As a name it would slip past the policy.
fn is_number(label: &[u8]) -> bool {
    match label {
        [b'0', b'x', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        digits => digits.iter().all(u8::is_ascii_digit),
    }
}

impl FromStr for Name {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let name = text.to_ascii_lowercase();
        let what = if name.is_empty() {
            return Err(AddressError::missing("host"));
        } else if !name.is_ascii() {
            "a host name in ASCII: write it in its xn-- form"
        } else if name.len() > 253 + usize::from(name.ends_with('.'))
            || !labels(&name).all(is_label)
        {
            "a host name"
        } else if labels(&name).next_back().is_some_and(is_number) {
            "a host name, nor an IP address that fits here"
        } else {
            return Ok(Self(name));
        };
        Err(AddressError::invalid(text, what))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
