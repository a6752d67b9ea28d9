//! The proof that the connection cases can fail: backends with one fault each, and the case that
//! catches it.

use std::{
    cell::Cell,
    mem,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use backend_tokio::{SocketStream, Tokio, TokioPlatform};
use futures::{
    future::{self, LocalBoxFuture},
    task::AtomicWaker,
};
use platform_conformance::{Backend, Outcome, Transport, Trial, native};
use platform_core::{
    Address, AddressKind, Clock, ConnectError, Connection, ConnectionExt, ConsumeError, Details,
    Dial, Direction, Ended, Entropy, Fingerprints, Framing, Instant, Limits, Needs, Network,
    OpenError, ReadBuffer, Registry, Reset, SendError, Spawn, Status, Stream, WebRtcVersion,
};

/// Each line is a fault, the rule that it breaks, the case that catches it, and what that says.
macro_rules! faults {
    ($($fault:ident $rule:literal $case:ident $evidence:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Fault {
            $($fault,)+
        }

        #[allow(non_snake_case, reason = "each test has its fault's name")]
        mod catches {$(
            #[test]
            fn $fault() {
                super::assert_caught(super::Fault::$fault, $rule, stringify!($case), $evidence);
            }
        )+}
    };
}

faults! {
    AlwaysFrames 5 an_unframed_channel_sends_each_frame_in_one_message "`signals_half_close`"
    DropAbortsUnframed 14 a_dropped_unframed_channel_sends_what_it_accepted "to get 112000 bytes"
    HidesTheHandshake 16 the_first_outbound_substream_is_the_handshake_channel "100 bytes from"
    OpensAhead 16 each_open_yields_one_substream "one more Outbound substream"
    CallsAllOutbound 16 both_sides_open_at_once "the inbound substreams"
    OpenTakesEither 16 open_leaves_inbound_substreams_to_accept "`accept` to end"
    AcceptTakesEither 16 accept_leaves_outbound_substreams_to_open "to wait for the peer"
    ForgetsACancelledOpen 16 a_cancelled_open_leaves_its_substream_to_the_next "one more Outbound"
    AcceptMissesTheReset 16 open_and_accept_give_the_connections_reset "`accept` to fail"
    BacklogHasNoBound 16 a_full_backlog_refuses_the_rest "AwaitChannels(5)"
    SwallowsTheReset 16 a_peer_that_vanishes_resets_the_connection "or the connection's reset"
    LeaksDroppedSubstreams 17 clean_up_advances_through_any_handle "AwaitChannels(1)"
    ResetSpreads 17 a_bad_frame_resets_its_substream_alone "reset locally"
    QueueHasNoBound 17 overflow_resets_the_substream_that_holds_the_most "the fullest to be reset"
    WakesOnlyTheLastPoller 17 a_waiter_outlives_the_task_that_polled_last "task to be woken"
    ResetWaitsForTheDrop 17 a_local_reset_reaches_every_unfinished_substream "AwaitCloses(1)"
    DropResetsSubstreams 17 handles_may_be_dropped_in_any_order "reset locally"
    LeaksTheTransport 17 handles_may_be_dropped_in_any_order "AwaitCloses(1)"
    DropAbortsSubstreams 17 the_last_handle_delivers_what_it_accepted "the peer to get"
    DialWaitsForThePeer 18 an_unreachable_peer_shows_as_a_reset "the dial to resolve"
    IgnoresTheEndOfTheCerthash 18 a_wrong_certhash_resets_the_connection "saw a substream"
    SwapsTheFingerprints 18 the_fingerprints_are_those_of_the_certificates "remote fingerprint"
    IgnoresTheVersion 18 the_handshake_version_is_the_one_asked_for "version that the peer saw"
    GivesUpAfterASecond 26 a_short_outage_loses_nothing "reset locally"
}

/// That each case passes without the fault is shown by the tokio backend's own run of the suite.
fn assert_caught(fault: Fault, rule: u8, case: &str, evidence: &str) {
    let trial = Trial::find(&format!("webrtc::{case}")).unwrap();
    assert_eq!(trial.rule().number, rule);
    let attempt = |seconds| {
        let block_on = |case| tokio::runtime::Runtime::new().unwrap().block_on(case);
        let backend = move |_: &str| {
            let inner = TokioPlatform::new(Tokio::current().unwrap());
            Backend::new(Faulty { inner, fault })
                .transports(&[Transport::WebRtc])
                .patience(Duration::from_secs(seconds))
        };
        native::run(trial, block_on, backend).outcome
    };
    // Some faults show as a hang, so the first try is short. A slow machine can cut it off before
    // it has reached the fault.
    let says = |outcome: &Outcome, text| matches!(outcome, Outcome::Failed(f) if f.contains(text));
    let mut outcome = attempt(3);
    if !says(&outcome, evidence) && (says(&outcome, "a hang") || says(&outcome, "thread blocked")) {
        outcome = attempt(60);
    }
    assert!(says(&outcome, evidence), "{outcome:?}");
}

#[derive(Clone)]
struct Faulty {
    inner: TokioPlatform,
    fault: Fault,
}

impl Network for Faulty {
    type Stream = FaultyStream;
    type Connection = FaultyConnection;
    type ConnectStream = future::Pending<Result<FaultyStream, ConnectError>>;
    type ConnectMultistream = LocalBoxFuture<'static, Result<FaultyConnection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        self.inner.supports(kind)
    }

    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn honours(&self, _: platform_core::Transport) -> Needs {
        Needs::NONE
    }

    fn registry(&self) -> &Registry {
        self.inner.registry()
    }

    fn dial_stream(&self, _: Dial) -> Self::ConnectStream {
        future::pending()
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        let (fault, mut address) = (self.fault, dial.address().clone());
        let mut options = dial.options().clone();
        let limits = options.limits.unwrap_or_default();
        match fault {
            Fault::AlwaysFrames => options.framing = Framing::Libp2p,
            Fault::IgnoresTheVersion => options.webrtc_version = WebRtcVersion::Auto,
            Fault::BacklogHasNoBound => {
                options.limits = limits.with_inbound_substreams(65_535).ok()
            }
            Fault::QueueHasNoBound => options.limits = limits.with_inbound_queue(1 << 30).ok(),
            // The real check cannot be weakened from outside, so the case's change is undone.
            Fault::IgnoresTheEndOfTheCerthash => {
                let mut hash = address.certhashes()[0];
                hash[31] ^= 1;
                address = Address::webrtc_direct(address.host().clone(), address.port(), hash);
            }
            _ => {}
        }
        let dial = self.inner.connect_multistream(&address, options);
        Box::pin(async move {
            let mut inner = dial.await?;
            let mut fingerprints = *inner.fingerprints().unwrap();
            let mut kept = None;
            match fault {
                Fault::SwapsTheFingerprints => {
                    mem::swap(&mut fingerprints.local, &mut fingerprints.remote)
                }
                Fault::OpensAhead => inner.open_substream().unwrap(),
                Fault::HidesTheHandshake | Fault::DialWaitsForThePeer => {
                    inner.open_substream().unwrap();
                    match future::poll_fn(|cx| inner.poll_next_substream(cx)).await {
                        Ok((handshake, _)) => kept = Some(handshake),
                        Err(_) => future::pending().await,
                    }
                }
                _ => {}
            }
            Ok(FaultyConnection {
                inner: Some(inner),
                fault,
                fingerprints,
                common: Rc::default(),
                _kept: kept,
            })
        })
    }
}

impl Clock for Faulty {
    type Sleep = <TokioPlatform as Clock>::Sleep;
    type Yield = <TokioPlatform as Clock>::Yield;

    fn now(&self) -> Instant {
        self.inner.now()
    }

    fn unix_time(&self) -> Duration {
        self.inner.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Self::Sleep {
        self.inner.sleep_until(deadline)
    }

    fn yield_now(&self) -> Self::Yield {
        self.inner.yield_now()
    }
}

impl Spawn for Faulty {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.inner.spawn(name, task);
    }
}

impl Entropy for Faulty {
    fn fill_random(&self, buffer: &mut [u8]) {
        self.inner.fill_random(buffer);
    }
}

/// What a faulty connection's substreams share.
#[derive(Default)]
struct Common {
    any_is_reset: Cell<bool>,
    last_poller: Arc<AtomicWaker>,
}

struct LastPoller(Arc<AtomicWaker>);

impl Wake for LastPoller {
    fn wake(self: Arc<Self>) {
        self.0.wake();
    }
}

type Inner = <TokioPlatform as Network>::Connection;

struct FaultyConnection {
    /// It is taken only by a drop.
    inner: Option<Inner>,
    fault: Fault,
    fingerprints: Fingerprints,
    common: Rc<Common>,
    _kept: Option<SocketStream>,
}

impl FaultyConnection {
    fn inner(&mut self) -> &mut Inner {
        self.inner.as_mut().unwrap()
    }
}

impl Connection for FaultyConnection {
    type Stream = FaultyStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.inner().open_substream()
    }

    fn pending_opens(&self) -> usize {
        match self.fault {
            Fault::ForgetsACancelledOpen => 0,
            _ => self.inner.as_ref().unwrap().pending_opens(),
        }
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        match self.inner().drive(cx) {
            Err(_)
                if matches!(
                    self.fault,
                    Fault::SwallowsTheReset | Fault::AcceptMissesTheReset
                ) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn take_substream(&mut self, direction: Direction) -> Option<FaultyStream> {
        let first = match self.fault {
            // Or an open that the peer has answered within one poll would hide the fault.
            Fault::OpenTakesEither => Direction::Inbound,
            _ => direction,
        };
        let mut stream = self.inner().take_substream(first);
        let other = match self.fault {
            Fault::CallsAllOutbound => Direction::Inbound,
            Fault::AcceptTakesEither => Direction::Outbound,
            _ => direction,
        };
        if stream.is_none() {
            stream = self.inner().take_substream(other);
        }
        Some(FaultyStream {
            inner: Some(stream?),
            fault: self.fault,
            common: self.common.clone(),
            changed: std::time::Instant::now(),
        })
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        Some(&self.fingerprints)
    }

    fn reset(&mut self) {
        if self.fault != Fault::ResetWaitsForTheDrop {
            self.inner().reset();
        }
    }
}

impl Drop for FaultyConnection {
    fn drop(&mut self) {
        match self.fault {
            Fault::DropResetsSubstreams => self.reset(),
            Fault::LeaksTheTransport => mem::forget(self.inner.take()),
            _ => {}
        }
    }
}

struct FaultyStream {
    /// It is taken only by a drop.
    inner: Option<SocketStream>,
    fault: Fault,
    common: Rc<Common>,
    changed: std::time::Instant,
}

impl FaultyStream {
    fn get(&self) -> &SocketStream {
        self.inner.as_ref().unwrap()
    }

    fn get_mut(&mut self) -> &mut SocketStream {
        self.inner.as_mut().unwrap()
    }
}

impl Stream for FaultyStream {
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        if self.fault == Fault::WakesOnlyTheLastPoller {
            self.common.last_poller.register(cx.waker());
            let waker = Waker::from(Arc::new(LastPoller(self.common.last_poller.clone())));
            return self.get_mut().poll_update(&mut Context::from_waker(&waker));
        }
        if self.fault == Fault::ResetSpreads && self.common.any_is_reset.get() {
            self.reset();
        }
        if self.fault == Fault::GivesUpAfterASecond && self.changed.elapsed().as_secs() > 0 {
            self.reset();
        }
        let update = self.get_mut().poll_update(cx);
        if update.is_ready() {
            self.changed = std::time::Instant::now();
        }
        if self.status().reset.is_some() {
            self.common.any_is_reset.set(true);
        }
        update
    }

    fn status(&self) -> Status<'_> {
        self.get().status()
    }

    fn details(&self) -> &Details {
        self.get().details()
    }

    fn signals_half_close(&self) -> bool {
        self.get().signals_half_close()
    }

    fn read_buffer(&self) -> ReadBuffer<'_> {
        self.get().read_buffer()
    }

    fn consume(&mut self, bytes: usize) -> Result<(), ConsumeError> {
        self.get_mut().consume(bytes)
    }

    fn writable_bytes(&self) -> usize {
        self.get().writable_bytes()
    }

    fn send(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.get_mut().send(data)
    }

    fn send_last(&mut self, slices: &[&[u8]]) {
        self.get_mut().send_last(slices);
    }

    fn set_mid_send(&mut self, is_waiting: bool) {
        self.get_mut().set_mid_send(is_waiting);
    }

    fn close_send(&mut self) {
        self.get_mut().close_send();
    }

    fn begin_close(&mut self) {
        self.get_mut().begin_close();
    }

    fn reset(&mut self) {
        self.get_mut().reset();
    }
}

impl Drop for FaultyStream {
    fn drop(&mut self) {
        match self.fault {
            Fault::DropAbortsUnframed | Fault::DropAbortsSubstreams => self.reset(),
            Fault::LeaksDroppedSubstreams => mem::forget(self.inner.take()),
            _ => {}
        }
    }
}
