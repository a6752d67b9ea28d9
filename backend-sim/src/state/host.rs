//! A host, and the addresses that lead to it.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use platform_core::{Address, Name};

use super::{random::Random, wakers::Waiter};

const FIRST_IPV4: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
const FIRST_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 1);
/// The offset of the address after the first change of network: 10.128.0.1.
const FIRST_MOVED: u32 = 1 << 23;

pub(crate) type HostId = usize;

pub(crate) struct Host {
    pub(crate) name: Name,
    /// Its own sequence, so that drawing from it does not change the order of tasks.
    pub(crate) entropy: Random,
    pub(crate) certificate_hash: [u8; 32],
    /// How far its addresses are from the first of each family.
    offset: u32,
    /// The keys of those that it has an end of, by number. Keys depend on the order of earlier drops,
    /// which in tokio is not the seed's.
    pub(crate) connections: BTreeMap<u64, usize>,
    /// Who waits for its suspension to end.
    pub(crate) suspended: Vec<Waiter>,
    pub(crate) crashes: usize,
    pub(crate) has_listened: bool,
    pub(crate) has_boot_task: bool,
}

impl Host {
    pub(crate) fn new(id: HostId, name: Name, seed: u64) -> Self {
        let (mut entropy, mut certificate_hash) = (Random::new(seed, 1 + id as u64), [0; 32]);
        entropy.fill(&mut certificate_hash);
        Self {
            name,
            entropy,
            certificate_hash,
            offset: id as u32,
            connections: BTreeMap::new(),
            suspended: Vec::new(),
            crashes: 0,
            has_listened: false,
            has_boot_task: false,
        }
    }

    pub(crate) fn ipv4(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(FIRST_IPV4.to_bits() + self.offset)
    }

    pub(crate) fn ipv6(&self) -> Ipv6Addr {
        Ipv6Addr::from_bits(FIRST_IPV6.to_bits() + u128::from(self.offset))
    }
}

/// Who was given each address after a change of network. No address is given twice.
#[derive(Default)]
pub(crate) struct Moves(Vec<HostId>);

impl Moves {
    pub(crate) fn readdress(&mut self, hosts: &mut [Host], host: HostId) {
        hosts[host].offset = FIRST_MOVED + self.0.len() as u32;
        self.0.push(host);
    }

    /// Which of `hosts` has `ip` now, as `asker` sees it.
    pub(crate) fn host_at(&self, hosts: &[Host], ip: IpAddr, asker: HostId) -> Option<HostId> {
        let offset = match ip.to_canonical() {
            ip if ip.is_loopback() => return Some(asker),
            IpAddr::V4(ip) => ip.to_bits().checked_sub(FIRST_IPV4.to_bits())?,
            IpAddr::V6(ip) => (ip.to_bits().checked_sub(FIRST_IPV6.to_bits())?.try_into()).ok()?,
        };
        let host = match offset.checked_sub(FIRST_MOVED) {
            Some(place) => *self.0.get(place as usize)?,
            None => offset as HostId,
        };
        (hosts.get(host)?.offset == offset).then_some(host)
    }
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
