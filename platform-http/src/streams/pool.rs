//! The connections that a client and its clones keep for their next requests.
//!
//! hyper-util's pool reads std's clock, which wasm lacks and the simulator does not control.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{Either, Shared, select},
};
use platform_core::{Address, Instant};

use super::http1::Http1;
#[cfg(not(target_family = "wasm"))]
use super::http2::Http2;
use crate::{host::Host, request::Outgoing};

/// Shorter than the time after which routers forget a silent connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// For all servers together. The one that has been idle for longest makes room.
const MAX_IDLE: usize = 64;

/// A pool's dials all have the same options, so these tell whether a connection suits a request.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) address: Address,
    pub(super) needs_http2: bool,
}

impl Key {
    pub(super) fn of(request: &Outgoing) -> Self {
        Self {
            address: request.url.address.clone(),
            needs_http2: request.needs_http2,
        }
    }
}

pub(super) enum Connection {
    Http1(Box<Http1>),
    #[cfg(not(target_family = "wasm"))]
    Http2(Http2),
}

impl Connection {
    fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            #[cfg(not(target_family = "wasm"))]
            (Self::Http2(one), Self::Http2(other)) => one.is_same_as(other),
            _ => false,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The oldest first.
    idle: Vec<Idle>,
    /// Dials that may give a connection to share. Each receiver ends with its dial.
    dials: Vec<(Key, Shared<oneshot::Receiver<()>>)>,
    /// Present while the task that closes old connections runs. Dropping it ends that task.
    reaper: Option<oneshot::Sender<()>>,
}

struct Idle {
    key: Key,
    connection: Connection,
    expires: Instant,
}

/// Requests to the same server wait until this is dropped.
pub(super) type DialTurn = oneshot::Sender<()>;

/// Where a connection goes when it is free. It does not keep the pool alive.
#[derive(Clone)]
pub(super) struct Slot {
    pool: Weak<Mutex<State>>,
    key: Key,
    pub(super) host: Host,
}

impl Pool {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn slot(&self, key: Key, host: &Host) -> Slot {
        Slot {
            pool: Arc::downgrade(&self.0),
            key,
            host: host.clone(),
        }
    }

    /// Gives a connection, or else the caller must dial. If one connection `may_be_shared`, the first
    /// of several requests dials while the others wait, so that a burst does not make one each.
    pub(super) async fn take_or_dial(
        &self,
        key: &Key,
        host: &Host,
        may_be_shared: bool,
    ) -> (Option<Connection>, Option<DialTurn>) {
        let connection = self.take(key, host);
        if connection.is_some() || !may_be_shared {
            return (connection, None);
        }
        let earlier = {
            let mut state = self.state();
            (state.dials).retain(|(_, dial)| dial.clone().now_or_never().is_none());
            let Some((_, earlier)) = state.dials.iter().find(|(other, _)| other == key) else {
                let (turn, ended) = oneshot::channel();
                state.dials.push((key.clone(), ended.shared()));
                return (None, Some(turn));
            };
            earlier.clone()
        };
        let _ = earlier.await;
        (self.take(key, host), None)
    }

    fn take(&self, key: &Key, host: &Host) -> Option<Connection> {
        let now = host.now();
        loop {
            let mut state = self.state();
            let newest = state.idle.iter().rposition(|idle| idle.key == *key)?;
            let mut idle = state.idle.remove(newest);
            let is_fresh = now < idle.expires;
            match &mut idle.connection {
                Connection::Http1(connection) => {
                    drop(state);
                    if is_fresh && connection.is_usable() {
                        return Some(idle.connection);
                    }
                }
                #[cfg(not(target_family = "wasm"))]
                Connection::Http2(connection) => {
                    if is_fresh && connection.is_usable() {
                        let shared = Connection::Http2(connection.clone());
                        // Only a reply renews it, or requests that time out would keep a dead one.
                        state.idle.insert(newest, idle);
                        return Some(shared);
                    }
                }
            }
        }
    }

    pub(super) fn forget(&self, key: &Key) {
        self.remove(|idle| idle.key == *key);
    }

    fn remove(&self, is_removed: impl Fn(&Idle) -> bool) {
        let removed: Vec<_> = (self.state().idle)
            .extract_if(.., |idle| is_removed(idle))
            .collect();
        // With the pool unlocked, since a stream's drop calls into the platform.
        drop(removed);
    }
}

impl Slot {
    /// A shared connection that is there already gets a new expiry.
    pub(super) fn put(self, connection: Connection) {
        let Some(pool) = self.pool.upgrade().map(Pool) else {
            return;
        };
        let expires = self.host.now() + IDLE_TIMEOUT;
        let mut state = pool.state();
        let same = (state.idle.iter()).position(|idle| idle.connection.is_same_as(&connection));
        let oldest = (state.idle.len() == MAX_IDLE).then_some(0);
        let replaced = same.or(oldest).map(|index| state.idle.remove(index));
        state.idle.push(Idle {
            key: self.key,
            connection,
            expires,
        });
        let pool_dropped = state.reaper.is_none().then(|| {
            let (sender, receiver) = oneshot::channel();
            state.reaper = Some(sender);
            receiver
        });
        drop((state, replaced));
        if let Some(pool_dropped) = pool_dropped {
            let reaper = Reaper(self.pool).run(self.host.clone(), pool_dropped);
            self.host.spawn("http pool", Box::pin(reaper));
        }
    }
}

/// Closes connections as they expire, and all of them if the platform drops its task.
struct Reaper(Weak<Mutex<State>>);

impl Reaper {
    async fn run(mut self, host: Host, mut pool_dropped: oneshot::Receiver<()>) {
        while let Some(next) = self.reap(host.now()) {
            if let Either::Right(_) = select(host.sleep_until(next), &mut pool_dropped).await {
                return;
            }
        }
    }

    /// Gives the time of the next expiry. With none, this reaper has retired.
    fn reap(&mut self, now: Instant) -> Option<Instant> {
        let pool = Pool(self.0.upgrade()?);
        pool.remove(|idle| idle.expires <= now);
        let mut state = pool.state();
        let next = state.idle.first().map(|idle| idle.expires);
        if next.is_none() {
            state.reaper = None;
            self.0 = Weak::new();
        }
        next
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if let Some(pool) = self.0.upgrade().map(Pool) {
            let state = mem::take(&mut *pool.state());
            drop(state);
        }
    }
}
