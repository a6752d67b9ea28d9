//! Exports that answer later: a future once, and a stream each time that the host asks.
//!
//! The parameter `How` of these traits is inferred. It keeps apart implementations that would
//! overlap if one type were a value, a future and a stream at once.

use std::{
    fmt::Display,
    future::poll_fn,
    marker::PhantomData,
    pin::pin,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use crate::{
    embed::{Number, Returned, refuse},
    executor::spawn_local,
    host::{
        abi,
        event::{Event, Violation},
        handle::{Handle, Listener, OnDrop, lock, wake},
    },
};

/// A value.
#[derive(Debug)]
pub struct Plain;
/// A future of what `How` describes.
#[derive(Debug)]
pub struct Awaited<How>(PhantomData<How>);
/// A `Result` of what `How` describes.
#[derive(Debug)]
pub struct Fallible<How>(PhantomData<How>);
/// A stream of values.
#[cfg(feature = "stream")]
#[derive(Debug)]
pub struct Streamed;

/// What an export can return.
#[diagnostic::on_unimplemented(
    message = "a function of `export!` cannot give `{Self}`",
    note = "it can give a type in that macro's table, or a future or a stream of one"
)]
pub trait Outcome<How> {
    /// The wasm function's result.
    type Raw: Default;
    /// Gives that result, or starts the task that will reply.
    fn deliver(self) -> Self::Raw;
}

impl<T: Returned> Outcome<Plain> for T {
    type Raw = T::Raw;
    fn deliver(self) -> T::Raw {
        self.into_host()
    }
}

impl<T: Deferred<How> + 'static, How: 'static> Outcome<Awaited<How>> for T {
    type Raw = ();
    fn deliver(self) {
        let Some(mut caller) = Caller::new(T::MANY) else {
            // First, as a destructor may call an import, which would clear what was handed over.
            drop(self);
            return refuse(if T::MANY {
                "this function gives a stream: read it with subscribe"
            } else {
                "this function is async: call it with callAsync"
            });
        };
        spawn_local(async move {
            let finished = caller.unless_cancelled(self.reply(&caller)).await;
            caller.finish(finished);
        });
    }
}

/// What answers after the export has returned.
pub trait Deferred<How> {
    /// Whether it is a stream, or leads to one.
    const MANY: bool;
    /// Gives the caller all of its values.
    fn reply(self, caller: &Caller) -> impl Future<Output = ()>;
}

impl<F: Future<Output: Returned>> Deferred<Plain> for F {
    const MANY: bool = false;
    async fn reply(self, caller: &Caller) {
        caller.send(self.await);
    }
}

impl<F: Future<Output: Deferred<How>>, How> Deferred<Awaited<How>> for F {
    const MANY: bool = <F::Output as Deferred<How>>::MANY;
    async fn reply(self, caller: &Caller) {
        self.await.reply(caller).await;
    }
}

impl<T: Deferred<How>, E: Display + 'static, How> Deferred<Fallible<How>> for Result<T, E> {
    const MANY: bool = T::MANY;
    async fn reply(self, caller: &Caller) {
        match self {
            Ok(deferred) => deferred.reply(caller).await,
            Err(error) => caller.send(Err::<(), E>(error)),
        }
    }
}

#[cfg(feature = "stream")]
impl<S: futures_core::Stream<Item: Returned>> Deferred<Streamed> for S {
    const MANY: bool = true;
    async fn reply(self, caller: &Caller) {
        let mut stream = pin!(self);
        // While the host wants nothing, its next event wakes the task: see `unless_cancelled`.
        while let Some(item) = poll_fn(|cx| {
            if lock(&caller.demand).wanted == 0 {
                return Poll::Pending;
            }
            stream.as_mut().poll_next(cx)
        })
        .await
        {
            caller.send(item);
        }
    }
}

/// The host's end of one call.
pub struct Caller {
    handle: Handle,
    demand: Arc<Mutex<Demand>>,
}

/// What the caller has asked for.
#[derive(Default)]
struct Demand {
    /// How many items the host has asked for and not been given.
    wanted: usize,
    cancelled: bool,
    waker: Option<Waker>,
}

impl Listener for Mutex<Demand> {
    fn on_event(&self, _: u32, event: Event) -> Result<(), Violation> {
        let mut demand = lock(self);
        let outcome = match event {
            Event::Drained(more) => {
                demand.wanted = demand.wanted.saturating_add(more);
                Ok(())
            }
            other => {
                demand.cancelled = true;
                let is_cancel = matches!(other, Event::Stopped);
                is_cancel.then_some(()).ok_or(Violation::ORDER)
            }
        };
        wake(demand, |demand| &mut demand.waker);
        outcome
    }
}

impl Caller {
    /// `None` if the host does not expect such a reply to the call in progress.
    fn new(many: bool) -> Option<Self> {
        let demand = Arc::new(Mutex::new(Demand::default()));
        let mut handle = Handle::new(demand.clone());
        // A task that is dropped half way must not pass for a stream that has ended.
        handle.on_drop = OnDrop::Abort;
        (abi::reply_start(handle.id, many.into()) == 1).then_some(Self { handle, demand })
    }

    fn send(&self, value: impl Returned) {
        abi::reply(self.handle.id, value.into_host().number());
        let mut demand = lock(&self.demand);
        demand.wanted = demand.wanted.saturating_sub(1);
    }

    /// Runs `work`, and polls it after each of the host's events too. True if it ran to its end.
    async fn unless_cancelled(&self, work: impl Future<Output = ()>) -> bool {
        let mut work = pin!(work);
        poll_fn(|cx| {
            let mut demand = lock(&self.demand);
            if demand.cancelled {
                return Poll::Ready(false);
            }
            demand.waker = Some(cx.waker().clone());
            drop(demand);
            work.as_mut().poll(cx).map(|()| true)
        })
        .await
    }

    fn finish(&mut self, in_order: bool) {
        self.handle.on_drop = if in_order {
            OnDrop::Release
        } else {
            OnDrop::Abort
        };
    }
}

impl std::fmt::Debug for Caller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Caller").field(&self.handle.id).finish()
    }
}
