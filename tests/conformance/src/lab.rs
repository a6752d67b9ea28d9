//! What a case works with: the backend, the peer, and a note of what it is waiting for.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::pin,
    time::Duration,
};

use futures::future::{Either, select};
use platform_core::{Address, ConnectError, ConnectionExt, DialOptions, Limits};
use platform_peer::{Control, ControlError, Listen, Listener, Remote, Seen, Time, Until};

use crate::{
    Backend, Capability, Transport,
    backend::Spawner,
    check::{Check, Stop, Succeed},
    erased::{AnyConnection, AnyPlatform, AnyStream},
    pair::{Pair, Sight},
    wakes::only_when_woken,
    watchdog::Progress,
};

/// How long a case watches for something that must not happen. A slow machine makes such a check
/// weaker, and never makes it fail.
pub(crate) const QUIET: Duration = Duration::from_millis(100);

/// A connect time-out that no case reaches.
const NEVER: Duration = Duration::from_secs(3600);

/// How often a case is tried, if the machine stands still during each try.
pub(crate) const TRIES: usize = 5;

pub(crate) struct Lab<'a> {
    pub(crate) backend: &'a Backend,
    pub(crate) platform: &'a dyn AnyPlatform,
    pub(crate) control: &'a Control,
    pub(crate) progress: Progress,
    transport: Option<Transport>,
    awaited: RefCell<String>,
    /// The last look at a stream during that wait.
    pub(crate) sight: Cell<Option<Sight>>,
    /// The connections beneath the substreams of [`Self::open`], with their handshake channels.
    carriers: RefCell<Vec<(AnyConnection, AnyStream)>>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(
        backend: &'a Backend,
        control: &'a Control,
        transport: Option<Transport>,
    ) -> Self {
        Self {
            backend,
            platform: &*backend.platform,
            control,
            progress: Progress::default(),
            transport,
            awaited: RefCell::new("the case to end".into()),
            sight: Cell::new(None),
            carriers: RefCell::default(),
        }
    }

    /// The transport of this trial. The cases in the `platform` column do not ask.
    pub(crate) fn transport(&self) -> Transport {
        self.transport.unwrap_or(Transport::Tcp)
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.backend.has(capability, self.transport())
    }

    pub(crate) fn require(&self, capability: Capability) -> Check {
        if self.has(capability) {
            return Ok(());
        }
        Err(Stop::NotApplicable(format!(
            "the backend lacks {capability:?}"
        )))
    }

    /// For a case that needs tasks, as one does in which a dropped stream must wait for its peer.
    pub(crate) fn spawner(&self) -> Check<&Spawner> {
        let lacking = || Stop::NotApplicable("the backend has no `Spawn`".into());
        self.backend.spawner.as_deref().ok_or_else(lacking)
    }

    /// More bytes than all the buffers on the way to the peer and back will hold.
    pub(crate) fn bulk(&self) -> u64 {
        match self.transport() {
            Transport::WebRtc => 1 << 20,
            _ => 8 << 20,
        }
    }

    /// Awaits `future`. If it hangs, the failure is "expected `what`".
    pub(crate) async fn expect<T>(&self, what: &str, future: impl Future<Output = T>) -> T {
        self.awaited.replace(what.into());
        self.sight.set(None);
        future.await
    }

    /// The failure of a case that the watchdog has stopped.
    pub(crate) fn hang(&self) -> Stop {
        let mut seen = format!("a hang, with no progress for {:?}", self.backend.patience);
        if let Some(sight) = self.sight.get() {
            seen += &format!(" at {sight:?}");
        }
        Stop::broken(self.awaited.borrow(), seen)
    }

    /// Awaits the peer's answer, and polls no stream. It does poll the connections of
    /// [`Self::open`], as rule 17 requires of a caller.
    pub(crate) async fn ask<T>(
        &self,
        what: &str,
        order: impl Future<Output = Result<T, ControlError>>,
    ) -> Check<T> {
        let mut order = pin!(order);
        let answer = poll_fn(|cx| {
            for (connection, _) in &mut *self.carriers.borrow_mut() {
                // The peer opens none, and a reset shows on the substream.
                drop(connection.poll_next_substream(cx));
            }
            order.as_mut().poll(cx)
        });
        Ok(self.expect(what, answer).await?)
    }

    /// Waits until the peer has seen something, and polls no stream.
    pub(crate) async fn observe(&self, peer: &Remote, until: Until) -> Check<Seen> {
        let what = format!("the peer to reach {until:?} with no poll of the stream");
        self.ask(&what, peer.wait(until)).await
    }

    /// Lets time pass on the peer's clock, and reads it.
    pub(crate) async fn pause(&self, duration: Duration) -> Check<Time> {
        let what = "the peer's timer to fire";
        self.ask(what, self.control.sleep(duration)).await
    }

    /// Awaits `future` for so many spells of [`QUIET`]. Each is asked of the peer in turn, so a
    /// machine that stands still, for however long, uses up only one.
    pub(crate) async fn within<T>(
        &self,
        spells: u32,
        future: impl Future<Output = T>,
    ) -> Check<Option<T>> {
        let mut future = pin!(future);
        for _ in 0..spells {
            match select(future.as_mut(), pin!(self.control.sleep(QUIET))).await {
                Either::Left((output, _)) => return Ok(Some(output)),
                Either::Right((time, _)) => drop(time?),
            }
        }
        Ok(None)
    }

    /// For a case in which the backend holds the peer to a deadline. A failure says nothing if either
    /// end stood still for `stall` meanwhile, so the case is then tried again.
    pub(crate) async fn retry_after_stall(
        &self,
        stall: Duration,
        case: impl AsyncFn() -> Check,
    ) -> Check {
        for _ in 1..TRIES {
            let mut attempt = pin!(only_when_woken(case()));
            let mut last = self.control.sleep(Duration::ZERO).await?.uptime;
            let mut has_stalled = false;
            let result = loop {
                let timer = pin!(self.control.sleep(QUIET));
                let (result, time) = match select(attempt.as_mut(), timer).await {
                    // This timer may be the one that shows the stall.
                    Either::Left((result, timer)) => (Some(result), timer.await?),
                    Either::Right((time, _)) => (None, time?),
                };
                has_stalled |= time.uptime - last >= stall;
                last = time.uptime;
                if let Some(result) = result {
                    break result;
                }
            };
            if result.is_ok() || !has_stalled {
                return result;
            }
        }
        case().await
    }

    pub(crate) async fn listen(&self, listen: Listen) -> Check<(Listener, Address)> {
        let listener = self.ask("a listener", self.control.listen(listen)).await?;
        self.progress.note();
        let address = parse(listener.address())?;
        Ok((listener, address))
    }

    /// A new stream on this trial's transport, with the default limits.
    pub(crate) async fn open(&self) -> Check<Pair<'_>> {
        self.open_with(Limits::default()).await
    }

    pub(crate) async fn open_with(&self, limits: Limits) -> Check<Pair<'_>> {
        let (listener, address) = self.listen(Listen::new(self.transport())).await?;
        self.dial(&listener, &address, limits).await
    }

    /// These limits, with no connect time-out: it is for the watchdog to say what is too slow.
    pub(crate) fn options(&self, limits: Limits) -> Check<DialOptions> {
        let limits = limits.with_connect_timeout(NEVER)?;
        Ok(DialOptions::default().with_limits(limits))
    }

    /// These options, with no connect time-out unless they have limits of their own.
    pub(crate) fn patient(&self, mut options: DialOptions) -> Check<DialOptions> {
        if options.limits.is_none() {
            options.limits = self.options(Limits::default())?.limits;
        }
        Ok(options)
    }

    /// Dials for a stream, and gives the outcome.
    pub(crate) async fn dial_with(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let dial = self
            .platform
            .connect_stream(address, self.patient(options)?);
        Ok(self.expect("the dial to end", dial).await)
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

    /// Dials a listener that has no stream yet. On a connection the stream is an ordinary substream.
    pub(crate) async fn dial(
        &self,
        listener: &Listener,
        address: &Address,
        limits: Limits,
    ) -> Check<Pair<'_>> {
        let options = self.options(limits)?;
        if !address.transport().is_multistream() {
            let dialled = self.dial_with(address, options).await?;
            return self.pair(dialled, listener).await;
        }
        let dial = self.platform.connect_multistream(address, options);
        let dialled = self.expect("the dial to end", dial).await;
        let mut connection = dialled.succeeds("the dial")?;
        let handshake = self.substream(&mut connection).await?;
        let stream = self.substream(&mut connection).await?;
        self.carriers.borrow_mut().push((connection, handshake));
        let peer = listener.stream(1);
        self.observe(&peer, Until::Accepted).await?;
        Ok(Pair::new(self, stream, peer))
    }

    async fn substream(&self, connection: &mut AnyConnection) -> Check<AnyStream> {
        let opened = self.expect("a substream", connection.open()).await;
        self.progress.note();
        opened.succeeds("opening a substream")
    }
}

pub(crate) fn parse(address: &str) -> Check<Address> {
    let parsed = address.parse();
    parsed.map_err(|error| Stop::Setup(format!("{address}: {error}")))
}
