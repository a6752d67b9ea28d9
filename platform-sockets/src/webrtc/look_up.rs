//! A name's look-up, as the first stage of its connection (rule 18).
//!
//! A client needs our certificate's hash at once, and smoldot stops all of its networking until it
//! has it. So the dial does not wait for the resolver: the connection's polls drive the look-up.

use std::{
    net::SocketAddr,
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures::{FutureExt, future::BoxFuture};
use platform_core::{Clock, ConnectError, ConnectErrorKind, Dial, Reset, ResetKind};
use platform_proto::webrtc::{ChannelEvent, ChannelId, DataChannels};

use super::{association::Association, channels::HANDSHAKE, dtls::Dtls, ice::Ice};
use crate::{
    Runtime, SocketPlatform,
    any_clock::{AnyClock, to_std},
};

/// The peer's addresses that the policy allows.
pub(crate) enum Addresses {
    Known(Vec<SocketAddr>),
    LookUp(BoxFuture<'static, Result<Vec<SocketAddr>, ConnectError>>),
}

/// An association, once its peer's addresses are known.
pub(crate) enum Resolving {
    LookingUp {
        association: BoxFuture<'static, Result<Association, ConnectError>>,
        /// How many channels have been asked for meanwhile.
        opens: u64,
    },
    Resolved(Box<Association>),
    Failed,
}

impl Resolving {
    pub(super) fn new<R: Runtime>(
        platform: SocketPlatform<R>,
        addresses: Addresses,
        dial: Arc<Dial>,
        dtls: Dtls,
    ) -> Result<Self, ConnectError> {
        let associate = move |addresses: Vec<SocketAddr>| {
            let ice = Ice::new(platform.clone(), &addresses, &dial, to_std(platform.now()))?;
            Ok(Association::new(ice, dtls, AnyClock::new(platform)))
        };
        Ok(match addresses {
            Addresses::Known(addresses) => Self::Resolved(Box::new(associate(addresses)?)),
            Addresses::LookUp(look_up) => Self::LookingUp {
                association: look_up.map(|found| associate(found?)).boxed(),
                opens: 0,
            },
        })
    }
}

/// The dial has already succeeded, so its error becomes the source of a reset.
fn reset(error: ConnectError) -> Reset {
    let kind = match error.kind() {
        ConnectErrorKind::TimedOut => ResetKind::TimedOut,
        _ => ResetKind::Io,
    };
    Reset::new(kind, error.to_string()).with_source(error)
}

impl DataChannels for Resolving {
    type Clock = AnyClock;

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        if let Self::LookingUp { association, opens } = self {
            let (outcome, opens) = (ready!(association.poll_unpin(cx)), *opens);
            *self = Self::Failed;
            let mut association = match outcome {
                Ok(association) => Box::new(association),
                Err(error) => return Poll::Ready(ChannelEvent::Failed(reset(error))),
            };
            // An association numbers its channels in the same way as `open` below.
            for _ in 0..opens {
                association.open();
            }
            *self = Self::Resolved(association);
        }
        match self {
            Self::Resolved(association) => association.poll_event(cx),
            _ => Poll::Pending,
        }
    }

    fn open(&mut self) -> ChannelId {
        match self {
            Self::Resolved(association) => association.open(),
            Self::LookingUp { opens, .. } => {
                *opens += 1;
                ChannelId(HANDSHAKE.0 + *opens)
            }
            // Nothing is opened on a connection that has failed.
            Self::Failed => HANDSHAKE,
        }
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        match self {
            Self::Resolved(association) => association.try_send(id, message),
            _ => false,
        }
    }

    fn unacknowledged(&self, id: ChannelId) -> Option<usize> {
        match self {
            Self::Resolved(association) => association.unacknowledged(id),
            _ => None,
        }
    }

    fn close(&mut self, id: ChannelId) {
        if let Self::Resolved(association) = self {
            association.close(id);
        }
    }
}
