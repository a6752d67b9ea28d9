//! Dials with a [`Request`], for a backend that has declared them.

use futures::{FutureExt, TryFutureExt};
use platform_core::{Address, ConnectError, Limits, MessageNetwork, Messages, Request};
use platform_peer::{Listen, Remote, Until};

use crate::{
    check::{Check, Stop, Succeed},
    erased::{AnyStream, Dial},
    lab::Lab,
};

/// Apart from `AnyPlatform`, so that a wasm module which does not declare them imports nothing new.
pub(crate) trait AnyRequests {
    fn connect_with(&self, address: &Address, request: Request) -> Dial<AnyStream>;
    fn connect_frames(&self, address: &Address, request: Request) -> Dial<AnyStream>;
}

impl<N: MessageNetwork> AnyRequests for N {
    fn connect_with(&self, address: &Address, request: Request) -> Dial<AnyStream> {
        let dial = N::connect_with(self, address, request);
        dial.map_ok(|stream| Box::new(stream) as _).boxed_local()
    }

    fn connect_frames(&self, address: &Address, request: Request) -> Dial<AnyStream> {
        let dial = N::connect_frames(self, address, request);
        dial.map_ok(|stream| Box::new(stream) as _).boxed_local()
    }
}

impl Lab<'_> {
    fn requests(&self) -> Check<&dyn AnyRequests> {
        let undeclared = "the backend has not declared requests, with `Backend::with_requests`";
        (self.backend.requests.as_deref()).ok_or(Stop::NotApplicable(undeclared.into()))
    }

    /// Dials with the default limits, and gives the outcome.
    pub(crate) async fn dial_with(
        &self,
        address: &Address,
        request: Request,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let request = request.with_options(self.options(Limits::default())?);
        let dial = self.requests()?.connect_with(address, request);
        Ok(self.expect("the dial to end", dial).await)
    }

    /// A new socket in message mode on this trial's transport, and the peer's end of it.
    pub(crate) async fn open_messages(
        &self,
        limits: Limits,
    ) -> Check<(Messages<AnyStream>, Remote)> {
        let requests = self.requests()?;
        let (listener, address) = self.listen(Listen::new(self.transport())).await?;
        let dial = requests.connect_frames(&address, self.options(limits)?.into());
        let frames = self.expect("the dial to end", dial).await;
        let socket = Messages::new(frames.succeeds("the dial")?, &limits);
        let peer = listener.stream(0);
        self.observe(&peer, Until::Accepted).await?;
        Ok((socket, peer))
    }
}
