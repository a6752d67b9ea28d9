//! Gives each substream of the chain's protocols a task of its own.
//!
//! libp2p-stream does nearly this, but drops a substream that arrives right behind another.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use futures::channel::oneshot;
use libp2p::{
    Multiaddr, PeerId, Stream,
    core::{
        Endpoint, UpgradeInfo,
        transport::PortUse,
        upgrade::{InboundUpgrade, OutboundUpgrade},
    },
    swarm::{
        ConnectionDenied, ConnectionHandler, ConnectionHandlerEvent, ConnectionId, FromSwarm,
        NetworkBehaviour, SubstreamProtocol, ToSwarm, handler::ConnectionEvent,
    },
};

use crate::{
    call_back,
    chain::Chain,
    gossip::{self, Topic},
    requests::{self, Request},
};

#[derive(Clone, Copy)]
enum Protocol {
    Gossip(Topic),
    Request(Request),
    CallBack,
}

/// Why we open a substream.
pub(crate) enum Purpose {
    /// Gossip flows one way, so a peer that opens a topic gets a substream from us in return.
    Publish(Topic),
    CallBack(oneshot::Sender<Stream>),
}

#[derive(Clone)]
pub(crate) struct Named {
    name: String,
    protocol: Protocol,
}

impl AsRef<str> for Named {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// The protocols that a substream may negotiate.
#[derive(Clone)]
pub(crate) struct Offer(Vec<Named>);

impl UpgradeInfo for Offer {
    type Info = Named;
    type InfoIter = Vec<Named>;

    fn protocol_info(&self) -> Vec<Named> {
        self.0.clone()
    }
}

impl InboundUpgrade<Stream> for Offer {
    type Output = (Stream, Named);
    type Error = Infallible;
    type Future = Ready<Result<Self::Output, Infallible>>;

    fn upgrade_inbound(self, stream: Stream, named: Named) -> Self::Future {
        ready(Ok((stream, named)))
    }
}

impl OutboundUpgrade<Stream> for Offer {
    type Output = Stream;
    type Error = Infallible;
    type Future = Ready<Result<Stream, Infallible>>;

    fn upgrade_outbound(self, stream: Stream, _: Named) -> Self::Future {
        ready(Ok(stream))
    }
}

/// Serves one connection.
pub(crate) struct Handler {
    chain: Arc<Chain>,
    offer: Offer,
    to_open: Vec<(Named, Purpose)>,
}

impl ConnectionHandler for Handler {
    type FromBehaviour = Infallible;
    type ToBehaviour = Infallible;
    type InboundProtocol = Offer;
    type OutboundProtocol = Offer;
    type InboundOpenInfo = ();
    type OutboundOpenInfo = Purpose;

    fn listen_protocol(&self) -> SubstreamProtocol<Offer> {
        SubstreamProtocol::new(self.offer.clone(), ())
    }

    fn connection_keep_alive(&self) -> bool {
        true
    }

    fn poll(
        &mut self,
        _: &mut Context<'_>,
    ) -> Poll<ConnectionHandlerEvent<Offer, Purpose, Infallible>> {
        self.to_open
            .pop()
            .map_or(Poll::Pending, |(named, purpose)| {
                let protocol = SubstreamProtocol::new(Offer(vec![named]), purpose);
                Poll::Ready(ConnectionHandlerEvent::OutboundSubstreamRequest { protocol })
            })
    }

    fn on_behaviour_event(&mut self, never: Infallible) {
        match never {}
    }

    // A task fails when its client goes away, which is routine here.
    fn on_connection_event(&mut self, event: ConnectionEvent<'_, Offer, Offer, (), Purpose>) {
        let chain = self.chain.clone();
        match event {
            ConnectionEvent::FullyNegotiatedInbound(inbound) => {
                let (stream, named) = inbound.protocol;
                match named.protocol {
                    Protocol::Gossip(topic) => {
                        self.to_open.push((named, Purpose::Publish(topic)));
                        tokio::spawn(gossip::accept(chain, topic, stream));
                    }
                    Protocol::Request(request) => {
                        tokio::spawn(requests::answer(chain, request, stream));
                    }
                    Protocol::CallBack => {
                        let (opened, substream) = oneshot::channel();
                        self.to_open.push((reverse(), Purpose::CallBack(opened)));
                        tokio::spawn(call_back::answer(stream, substream));
                    }
                }
            }
            ConnectionEvent::FullyNegotiatedOutbound(outbound) => match outbound.info {
                Purpose::Publish(topic) => {
                    tokio::spawn(gossip::publish(chain, topic, outbound.protocol));
                }
                Purpose::CallBack(opened) => drop(opened.send(outbound.protocol)),
            },
            _ => {}
        }
    }
}

fn reverse() -> Named {
    Named {
        name: "/reverse/1".into(),
        protocol: Protocol::Request(Request::Reverse),
    }
}

pub(crate) struct Behaviour {
    chain: Arc<Chain>,
    offer: Offer,
}

impl Behaviour {
    pub(crate) fn new(chain: Arc<Chain>) -> Self {
        let genesis = hex::encode(chain.genesis);
        let mut offer: Vec<_> = [
            ("block-announces/1", Protocol::Gossip(Topic::Blocks)),
            ("grandpa/1", Protocol::Gossip(Topic::Finality)),
            ("transactions/1", Protocol::Gossip(Topic::Transactions)),
            ("sync/2", Protocol::Request(Request::Blocks)),
            ("sync/warp", Protocol::Request(Request::Warp)),
            ("light/2", Protocol::Request(Request::Proof)),
        ]
        .map(|(name, protocol)| Named {
            name: format!("/{genesis}/{name}"),
            protocol,
        })
        .into();
        offer.push(reverse());
        offer.push(Named {
            name: "/call-back/1".into(),
            protocol: Protocol::CallBack,
        });
        let offer = Offer(offer);
        Self { chain, offer }
    }

    fn handler(&self) -> Handler {
        Handler {
            chain: self.chain.clone(),
            offer: self.offer.clone(),
            to_open: Vec::new(),
        }
    }
}

impl NetworkBehaviour for Behaviour {
    type ConnectionHandler = Handler;
    type ToSwarm = Infallible;

    fn handle_established_inbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: &Multiaddr,
    ) -> Result<Handler, ConnectionDenied> {
        Ok(self.handler())
    }

    fn handle_established_outbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: Endpoint,
        _: PortUse,
    ) -> Result<Handler, ConnectionDenied> {
        Ok(self.handler())
    }

    fn on_swarm_event(&mut self, _: FromSwarm<'_>) {}

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, never: Infallible) {
        match never {}
    }

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<ToSwarm<Infallible, Infallible>> {
        Poll::Pending
    }
}
