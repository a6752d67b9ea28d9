//! Adding hosts to a simulation, with their names and the links between them.

use platform_core::{Host as Named, Name};

use super::{
    fault::named,
    platform::{Abilities, SimPlatform},
    sim::Sim,
};
use crate::state::{
    error::SetupError,
    host::{Host, is_localhost},
    link::Link,
};

impl Sim {
    /// Adds a host with a native backend's abilities. Other hosts can look up `name`.
    pub fn host(&self, name: &str) -> Result<SimPlatform, SetupError> {
        self.add_host(name, Abilities::Native)
    }

    /// Adds a host with a browser's abilities.
    ///
    /// It dials only WebSocket, WebRTC and WebTransport, and cannot send headers or slow a peer. It is not told why
    /// a dial failed, nor what address it reached. Its listeners stand for other programs on its machine.
    pub fn browser(&self, name: &str) -> Result<SimPlatform, SetupError> {
        self.add_host(name, Abilities::Browser)
    }

    fn add_host(&self, name: &str, abilities: Abilities) -> Result<SimPlatform, SetupError> {
        let name = parse_name(name)?;
        let id = self.0.with(|world| {
            if world.names.contains_key(&name) {
                return Err(SetupError(format!("the name {name} is taken")));
            }
            let id = world.hosts.len();
            world.names.insert(name.clone(), vec![id]);
            world.hosts.push(Host::new(id, name.clone(), world.seed));
            Ok(id)
        })?;
        Ok(SimPlatform::new(self.clone(), id, name, abilities))
    }

    /// Makes `name` resolve to these hosts from now on, in this order. With none it fails to resolve.
    pub fn set_name<'a>(
        &self,
        name: &str,
        hosts: impl IntoIterator<Item = &'a SimPlatform>,
    ) -> Result<(), SetupError> {
        let (name, hosts) = (parse_name(name)?, named(hosts));
        let ids = hosts.iter().map(|&(id, _)| id).collect();
        self.0.with(|world| {
            world.check_hosts(hosts)?;
            world.names.insert(name, ids);
            Ok(())
        })
    }

    /// Sets the link between two hosts, for all that is sent from now on.
    pub fn set_link(&self, a: &SimPlatform, b: &SimPlatform, link: Link) {
        self.with_hosts(named([a, b]), |world| {
            world.paths.set(a.id, b.id, link);
            world.paths.set(b.id, a.id, link);
        });
    }
}

fn parse_name(text: &str) -> Result<Name, SetupError> {
    match text.parse() {
        Ok(Named::Name(name, _)) if !is_localhost(&name) => Ok(name),
        Ok(_) => Err(SetupError(format!("{text:?} cannot be a host's name"))),
        Err(error) => Err(SetupError(format!("a host's name: {error}"))),
    }
}
