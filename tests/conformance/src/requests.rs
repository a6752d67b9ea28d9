//! Dials with a [`DialOptions`], for a backend that has declared them.

use futures::{FutureExt, TryFutureExt};
use platform_core::{
    Address, ConnectError, ConnectErrorKind, DialOptions, Limits, Messages, Need, Network,
};
use platform_peer::{Listen, Listener, Remote, Until};

use crate::{
    Backend, Transport,
    check::{Check, Stop, Succeed},
    erased::{AnyStream, Dial},
    lab::Lab,
    pair::Pair,
};

/// Apart from `AnyPlatform`, so that a wasm module which does not declare them imports nothing new.
pub(crate) trait AnyRequests {
    fn connect_with(&self, address: &Address, request: DialOptions) -> Dial<AnyStream>;
    fn connect_frames(&self, address: &Address, request: DialOptions) -> Dial<AnyStream>;

    fn must_honour(&self, _: Need, _: Transport) -> bool {
        false
    }
}

impl<N: Network> AnyRequests for N {
    fn connect_with(&self, address: &Address, request: DialOptions) -> Dial<AnyStream> {
        let dial = N::connect_stream(self, address, request);
        dial.map_ok(|stream| Box::new(stream) as _).boxed_local()
    }

    fn connect_frames(&self, address: &Address, request: DialOptions) -> Dial<AnyStream> {
        let dial =
            platform_core::Dial::for_stream(self, address, request, platform_core::Mode::Messages);
        let dial = dial.map(|dial| self.dial_stream(dial));
        async { Ok(Box::new(dial?.await?) as _) }.boxed_local()
    }
}

/// One call of [`Backend::honours`], round what was declared before it.
struct Honouring {
    requests: Box<dyn AnyRequests>,
    needs: Vec<Need>,
    transports: Vec<Transport>,
}

impl AnyRequests for Honouring {
    fn connect_with(&self, address: &Address, request: DialOptions) -> Dial<AnyStream> {
        self.requests.connect_with(address, request)
    }

    fn connect_frames(&self, address: &Address, request: DialOptions) -> Dial<AnyStream> {
        self.requests.connect_frames(address, request)
    }

    fn must_honour(&self, need: Need, transport: Transport) -> bool {
        (self.needs.contains(&need) && self.transports.contains(&transport))
            || self.requests.must_honour(need, transport)
    }
}

impl Backend {
    /// Declares that it does not refuse ALPN, pins, proxies or keep-alive on these transports.
    ///
    /// Their cases run without this too, but do not apply once a dial has failed as `Unsupported`,
    /// which rule 23 allows. A proxy means both SOCKS5 and HTTP.
    ///
    /// # Panics
    ///
    /// If [`with_requests`](Self::with_requests) has not been called.
    #[must_use]
    pub fn honours(mut self, needs: &[Need], transports: &[Transport]) -> Self {
        self.requests = Some(Box::new(Honouring {
            requests: self.requests.expect("`with_requests` must come first"),
            needs: needs.to_vec(),
            transports: transports.to_vec(),
        }));
        self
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
        request: DialOptions,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let request =
            request.with_limits(self.options(Limits::default())?.limits.unwrap_or_default());
        let dial = self.requests()?.connect_with(address, request);
        Ok(self.expect("the dial to end", dial).await)
    }

    /// Dials with a request that has `need`, and with the request's own limits if it has some.
    pub(crate) async fn dial_needing(
        &self,
        need: Need,
        address: &Address,
        mut request: DialOptions,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let requests = self.requests()?;
        if request.limits.is_none() {
            request =
                request.with_limits(self.options(Limits::default())?.limits.unwrap_or_default());
        }
        let dial = requests.connect_with(address, request);
        match self.expect("the dial to end", dial).await {
            Err(error) if error.kind() == ConnectErrorKind::Unsupported => {
                Err(match requests.must_honour(need, self.transport()) {
                    true => Stop::broken(format_args!("{need:?} to be honoured"), error),
                    false => Stop::NotApplicable(format!("the backend refuses {need:?}")),
                })
            }
            outcome => Ok(outcome),
        }
    }

    /// Joins a dial that must have succeeded to the listener's first stream.
    pub(crate) async fn pair(
        &self,
        dialled: Result<AnyStream, ConnectError>,
        listener: &Listener,
    ) -> Check<Pair<'_>> {
        let (stream, peer) = (dialled.succeeds("the dial")?, listener.stream(0));
        self.observe(&peer, Until::Accepted).await?;
        Ok(Pair::new(self, stream, peer))
    }

    /// A new socket in message mode on this trial's transport, and the peer's end of it.
    pub(crate) async fn open_messages(
        &self,
        limits: Limits,
    ) -> Check<(Messages<AnyStream>, Remote)> {
        let requests = self.requests()?;
        let (listener, address) = self.listen(Listen::new(self.transport())).await?;
        let dial = requests.connect_frames(&address, self.options(limits)?);
        let frames = self.expect("the dial to end", dial).await;
        let socket = Messages::new(frames.succeeds("the dial")?, &limits);
        let peer = listener.stream(0);
        self.observe(&peer, Until::Accepted).await?;
        Ok((socket, peer))
    }
}
