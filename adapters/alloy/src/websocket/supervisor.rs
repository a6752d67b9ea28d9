//! The task that owns the socket, and dials again when it is lost.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use alloy_pubsub::ConnectionHandle;
use futures::channel::mpsc;
use platform_core::{Address, ConnectError, MessageIo, Messages, Need, Platform};

use super::{State, frontend::LastCause, relay::Relay};
use crate::{
    Error,
    connector::{Settings, malformed},
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The keep-alive's probe. alloy's ids are numbers, so it ignores the answer.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":"keep-alive","method":"eth_chainId","params":[]}"#;

pub(super) async fn dial<P: Platform>(
    settings: &Settings<P>,
    address: &Address,
) -> Result<Messages<P::Stream>, ConnectError> {
    let (platform, mut options) = (&settings.platform, settings.options.clone());
    let keep_alive = options.keep_alive();
    if !(platform.honours(address.transport())).contains(Need::KeepAlive) {
        options = options.without_keep_alive();
    }
    let mut socket = platform.connect_messages(address, options).await?;
    if let Some(times) = keep_alive {
        (socket.set_probe(platform.clone(), PROBE, times)).map_err(malformed)?;
    }
    Ok(socket)
}

pub(super) struct Supervisor<P: Platform> {
    settings: Settings<P>,
    address: Address,
    relay: Relay,
    handles: mpsc::UnboundedSender<ConnectionHandle>,
    last_cause: LastCause,
    /// The most that the next pause may be.
    back_off: Duration,
    /// Why the task has ended. A shutdown drops it with no word.
    end: Error,
}

impl<P: Platform> Supervisor<P> {
    pub(super) fn new(
        settings: Settings<P>,
        address: Address,
        relay: Relay,
        handles: mpsc::UnboundedSender<ConnectionHandle>,
        last_cause: LastCause,
    ) -> Self {
        (settings.on_state)(&State::Connected);
        Self {
            settings,
            address,
            relay,
            handles,
            last_cause,
            back_off: FIRST_PAUSE,
            end: Error::ShutDown,
        }
    }

    pub(super) async fn run(mut self, mut socket: Messages<P::Stream>) {
        self.end = loop {
            let cause = self.serve(socket).await;
            if !self.settings.reconnects || matches!(cause, Error::Dropped) {
                break cause;
            }
            // The cause can quote the node's Close, which no log may show.
            log::warn!(
                "lost {}: subscriptions miss what happens until it is back",
                self.address.redacted()
            );
            match self.reconnect(cause).await {
                Some(next) => socket = next,
                None => break Error::Dropped,
            }
        };
    }

    /// Gives the cause of the connection's end.
    async fn serve(&mut self, socket: Messages<P::Stream>) -> Error {
        let (mut socket, opened) = (MessageIo::new(socket), self.settings.platform.now());
        let cause = poll_fn(|cx| self.relay.poll(cx, &mut socket)).await;
        // A node that accepts and then hangs up must not be dialled any faster than one that refuses.
        if self.settings.platform.now() - opened >= LONGEST_PAUSE {
            self.back_off = FIRST_PAUSE;
        }
        cause
    }

    /// Dials until it succeeds. It gives `None` if the provider is dropped first.
    async fn reconnect(&mut self, mut cause: Error) -> Option<Messages<P::Stream>> {
        loop {
            let pause = self.next_pause();
            self.last_cause.set(cause.clone());
            (self.settings.on_state)(&State::Reconnecting { cause, pause });
            self.relay.fail_calls();

            let mut attempt = pin!(async {
                self.settings.platform.sleep(pause).await;
                dial(&self.settings, &self.address).await
            });
            let outcome = poll_fn(|cx| match self.relay.poll_requests(cx) {
                Poll::Ready(()) => Poll::Ready(None),
                Poll::Pending => attempt.as_mut().poll(cx).map(Some),
            });
            match outcome.await? {
                Ok(socket) => {
                    let (handle, interface) = ConnectionHandle::new();
                    self.handles.unbounded_send(handle).ok()?;
                    (self.settings.on_state)(&State::Connected);
                    self.relay.switch_to(interface);
                    return Some(socket);
                }
                Err(error) => cause = Error::Connect(error),
            }
        }
    }

    /// From a half to the whole of the back-off, so that a node's clients do not all return at once.
    fn next_pause(&mut self) -> Duration {
        let mut random = [0];
        self.settings.platform.fill_random(&mut random);
        let half = self.back_off / 2;
        self.back_off = LONGEST_PAUSE.min(self.back_off * 2);
        half + half * u32::from(random[0]) / u32::from(u8::MAX)
    }
}

/// alloy learns of the end after this, when the relay is dropped.
impl<P: Platform> Drop for Supervisor<P> {
    fn drop(&mut self) {
        self.last_cause.set(self.end.clone());
        (self.settings.on_state)(&State::Ended(self.end.clone()));
    }
}
