//! IP addresses and host names.

use alloc::string::String;
use core::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use super::{
    AddressError, HostKind,
    error::{Fault, Parsed},
    ip,
    scan::{BASE32, Scanner, digit, is_one_of, is_word},
};

/// The machine that an address names. It parses from an IP address or a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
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

    /// Becomes the IP address of `family` that `text` is.
    pub(super) fn read_ip(&mut self, text: &[u8], family: Family) -> Parsed {
        let what = match family {
            Family::V6 => "an IPv6 address",
            Family::Any | Family::V4 => "an IPv4 address",
        };
        if !self.take_ip(text, family) {
            return Err(Fault::invalid(text, what));
        }
        Ok(())
    }

    /// Becomes the name that `text` is, or the IP address in the place of one.
    pub(super) fn read(&mut self, text: &[u8], family: Family) -> Parsed {
        if !self.take_ip(text, family) {
            *self = Self::Name(Name::parse(text)?, family);
        }
        Ok(())
    }

    fn take_ip(&mut self, text: &[u8], family: Family) -> bool {
        let ip = ip::parse(text).filter(|&ip| family.admits(ip));
        ip.map(|ip| *self = Self::Ip(ip)).is_some()
    }
}

impl FromStr for Host {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let mut host = Ipv4Addr::UNSPECIFIED.into();
        Self::read(&mut host, text.as_bytes(), Family::Any)?;
        Ok(host)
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

    /// Whether it is a name of Tor's or I2P's: under `.onion` (RFC 7686), `.i2p` or `.i2p.alt`. Only
    /// that network's proxy can reach it, and a resolver that was asked would learn whom we want.
    pub fn needs_proxy(&self) -> bool {
        self.is_under("onion i2p") || self.0.trim_end_matches('.').ends_with(".i2p.alt")
    }

    /// The name of the onion service whose key is `label`.
    pub(super) fn onion3(label: &[u8]) -> Parsed<Self> {
        let is_base32 = |byte: &u8| digit(BASE32, byte.to_ascii_lowercase()).is_some();
        if label.len() != 56 || !label.iter().all(is_base32) {
            return Err(Fault::invalid(label, "56 characters of base32"));
        }
        let mut name = Self::parse(label)?;
        name.0.push_str(".onion");
        Ok(name)
    }

    /// Whether its last label is one of `top_levels`, which spaces part.
    pub(crate) fn is_under(&self, top_levels: &str) -> bool {
        last_label(self.0.as_bytes()).is_some_and(|label| is_one_of(label, top_levels))
    }

    pub(super) fn parse(text: &[u8]) -> Parsed<Self> {
        let what = match last_label(text) {
            _ if text.is_empty() => return Err(Fault::missing("host")),
            None if text.iter().any(|&byte| byte >= 0x80) => {
                "a host name in ASCII: write it in its xn-- form"
            }
            None => "a host name",
            Some(label) if is_number(label) => "a host name, nor an IP address that fits here",
            Some(_) => {
                let mut name = String::new();
                text.iter()
                    .for_each(|byte| name.push(byte.to_ascii_lowercase().into()));
                return Ok(Self(name));
            }
        };
        Err(Fault::invalid(text, what))
    }
}

/// `None` unless `name` is well-formed.
fn last_label(name: &[u8]) -> Option<&[u8]> {
    let ([labels @ .., b'.'] | labels) = name;
    let mut rest = Scanner(labels);
    loop {
        let label = rest.until(b".");
        if labels.len() > 253 || !matches!(label.len(), 1..=63) || !is_word(label, b"-_") {
            return None;
        }
        if !rest.skip(b'.') {
            return Some(label);
        }
    }
}

/// Browsers and resolvers read a name that ends in a number, such as `127.1` or `0x7f000001`, as
/// an IPv4 address. As a name it would slip past the policy.
fn is_number(label: &[u8]) -> bool {
    match label {
        [b'0', b'x' | b'X', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        digits => digits.iter().all(u8::is_ascii_digit),
    }
}

impl FromStr for Name {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Ok(Self::parse(text.as_bytes())?)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
