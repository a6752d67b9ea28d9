//! The wallet's core. It takes its sockets, timers and randomness from the platform.

use std::{cell::RefCell, convert::Infallible, error::Error, future::pending, time::Duration};

use adapter_alloy::Connector;
use alloy_primitives::Address;
use alloy_provider::{Provider, RootProvider};
use alloy_rpc_types_eth::BlockNumberOrTag;
use futures::{FutureExt, StreamExt, select_biased};
use platform_core::{ConnectError, ConnectErrorKind, Platform};

use crate::{Connection, Head, Status, back_off::BackOff, input, status::one_line};

/// A node that takes longer over a call is given up, and dialled again.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a shutdown waits for the node to answer the WebSocket's Close.
const GRACE: Duration = Duration::from_secs(2);

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Follows one account on one node.
#[derive(Debug)]
pub struct Wallet<P: Platform> {
    platform: P,
    socket: Connector<P>,
    http: Connector<P>,
    account: Address,
}

impl<P: Platform> Wallet<P> {
    /// Checks what a person has typed, and dials nothing.
    ///
    /// `node` is a ws or wss URL. With no `http`, the node must serve HTTP at the same place, as anvil does.
    pub fn new(platform: P, node: &str, http: Option<&str>, account: &str) -> Result<Self, String> {
        let connector = |url: &str, what: &str| match Connector::new(platform.clone(), url) {
            Ok(connector) => Ok(connector.with_call_timeout(CALL_TIMEOUT)),
            Err(error) => Err(format!("{what}: {error}")),
        };
        let node = node.trim();
        let same_place = input::http_twin(node)?;
        let http = http.map_or(&*same_place, str::trim);
        input::check_http(http)?;
        Ok(Self {
            // The wallet redials by itself, since it must also retry a first dial, and a node that answers badly.
            socket: connector(node, "the node's URL")?.without_reconnect(),
            http: connector(http, "the HTTP URL")?,
            account: input::parse_account(account.trim())?,
            platform,
        })
    }

    /// Calls `show` with each change until `stop` ends, and then shuts the platform down.
    ///
    /// It fails only if no retry could help, as when this host cannot dial such a URL. Await it outside the
    /// platform's own tasks, which a shutdown drops. Natively, alloy needs a tokio runtime.
    pub async fn run(
        self,
        stop: impl Future,
        mut show: impl FnMut(&Status),
    ) -> Result<(), ConnectError> {
        show(&Status::default());
        let screen = Screen {
            status: RefCell::default(),
            show: RefCell::new(&mut show),
        };
        // The futures that lose are dropped here, and their connections with them.
        let outcome = select_biased! {
            _ = stop.fuse() => Ok(()),
            error = self.stay_connected(&screen).fuse() => Err(error),
            never = self.learn_software(&screen).fuse() => match never {},
        };
        self.platform.shutdown(GRACE).await;
        screen.update(|status| status.connection = Connection::Stopped);
        outcome
    }

    /// Ends only with a failure that no retry could mend.
    async fn stay_connected(&self, screen: &Screen<'_>) -> ConnectError {
        let mut back_off = BackOff::new();
        loop {
            screen.update(|status| status.connection = Connection::Connecting);
            let cause = match self.socket.provider().await {
                Ok(node) => {
                    let Err(error) = self.follow(&node, screen, &mut back_off).await;
                    one_line(error)
                }
                Err(error) if is_permanent(&error) => return error,
                Err(error) => one_line(error),
            };
            let pause = back_off.next(&self.platform);
            screen.update(|status| status.connection = Connection::Waiting { cause, pause });
            self.platform.sleep(pause).await;
        }
    }

    /// Shows each new head, for as long as one connection lasts.
    async fn follow(
        &self,
        node: &RootProvider,
        screen: &Screen<'_>,
        back_off: &mut BackOff,
    ) -> Fallible<Infallible> {
        // Subscribing comes first, so that no block falls between it and the first look. An announcement is only
        // the cue for another look, so a backlog, a reorganisation and a restarted node need no code of their own.
        let mut announcements = node.subscribe_blocks().channel_size(1).await?.into_stream();
        loop {
            let head = self.head(node).await?;
            screen.update(|status| {
                status.connection = Connection::Live;
                status.head = Some(head);
            });
            if announcements.next().await.is_none() {
                // alloy ends a subscription without a reason. A call fails with it.
                node.get_chain_id().await?;
                return Err("the subscription has ended".into());
            }
            // Only now, so that a node which answers and then hangs up is not dialled every second.
            *back_off = BackOff::new();
        }
    }

    async fn head(&self, node: &RootProvider) -> Fallible<Head> {
        let latest = node.get_block_by_number(BlockNumberOrTag::Latest).await?;
        let header = latest.ok_or("the node has no latest block")?.header;
        Ok(Head {
            number: header.number,
            hash: header.hash,
            // By hash, so that the balance is that block's even if the chain has moved on.
            balance: node.get_balance(self.account).hash(header.hash).await?,
        })
    }

    /// The one HTTP request. It is repeated until it succeeds, and holds nothing else up.
    async fn learn_software(&self, screen: &Screen<'_>) -> Infallible {
        let mut back_off = BackOff::new();
        loop {
            let answer = self.software().await.map(one_line).map_err(one_line);
            let is_known = answer.is_ok();
            screen.update(|status| status.software = Some(answer));
            if is_known {
                return pending().await;
            }
            self.platform.sleep(back_off.next(&self.platform)).await;
        }
    }

    async fn software(&self) -> Fallible<String> {
        Ok(self.http.provider().await?.get_client_version().await?)
    }
}

/// `Forbidden` can pass: behind a captive portal, a name resolves to a private address for a while.
fn is_permanent(error: &ConnectError) -> bool {
    use ConnectErrorKind::{Malformed, ShutDown, Unsupported};
    matches!(error.kind(), Malformed | Unsupported | ShutDown)
}

/// The status, and the caller's function that shows it.
struct Screen<'a> {
    status: RefCell<Status>,
    show: RefCell<&'a mut dyn FnMut(&Status)>,
}

impl Screen<'_> {
    fn update(&self, change: impl FnOnce(&mut Status)) {
        let status = &mut *self.status.borrow_mut();
        let before = status.clone();
        change(status);
        if *status != before {
            self.show.borrow_mut()(status);
        }
    }
}
