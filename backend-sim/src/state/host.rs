//! A host, and the addresses that lead to it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use platform_core::{Address, Name};

use super::random::Random;

const FIRST_IPV4: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
const FIRST_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 1);

pub(crate) type HostId = usize;

pub(crate) struct Host {
    pub(crate) name: Name,
    /// Its own sequence, so that drawing from it does not change the order of tasks.
    pub(crate) entropy: Random,
    pub(crate) certificate_hash: [u8; 32],
}

pub(crate) fn ipv4_of(host: HostId) -> Ipv4Addr {
    Ipv4Addr::from_bits(FIRST_IPV4.to_bits() + host as u32)
}

pub(crate) fn ipv6_of(host: HostId) -> Ipv6Addr {
    Ipv6Addr::from_bits(FIRST_IPV6.to_bits() + host as u128)
}

/// Which of `hosts` has `ip`, as `asker` sees it.
pub(crate) fn host_at(hosts: &[Host], ip: IpAddr, asker: HostId) -> Option<HostId> {
    let offset = match ip.to_canonical() {
        ip if ip.is_loopback() => return Some(asker),
        IpAddr::V4(ip) => ip.to_bits().checked_sub(FIRST_IPV4.to_bits())?.into(),
        IpAddr::V6(ip) => ip.to_bits().checked_sub(FIRST_IPV6.to_bits())?,
    };
    (offset < hosts.len() as u128).then_some(offset as HostId)
}

pub(crate) fn is_localhost(name: &Name) -> bool {
    name.as_str().trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    pub(crate) host: HostId,
    pub(crate) number: u16,
    pub(crate) is_udp: bool,
}

impl Port {
    pub(crate) fn new(host: HostId, address: &Address) -> Self {
        Self {
            host,
            number: address.port(),
            is_udp: address.transport().is_multistream(),
        }
    }
}
