//! tokio code on a simulated host.

use std::{
    future::{pending, poll_fn},
    panic,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    thread,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::task::JoinHandle;

use super::platform::SimPlatform;
use crate::{
    engine::panics,
    state::{error::SetupError, runtime::HostRuntime, world::Shared},
};

impl SimPlatform {
    /// Runs `future` in this host's own tokio runtime, which the first call starts.
    ///
    /// There `tokio::spawn`, `tokio::time` and tokio's channels work, on the simulator's clock. So they do
    /// in each task that the host [spawns](platform_core::Spawn::spawn) from then on. A suspension stops all that code. A
    /// crash drops it, and then this fails. The host comes back with no runtime, so a boot task must call this itself.
    ///
    /// A panic in a tokio task fails the run, even if the task is joined. A failure calls all those tasks `tokio`.
    /// Task ids, and the order in which a crash drops tasks, do not replay. For a replay, give a hyper server
    /// `auto_date_header(false)`. Under `#[tokio::test]` this panics.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let trace = backend_sim::run(0, async |sim| {
    ///     let wallet = sim.host("wallet")?;
    ///     let hour = Duration::from_secs(3600);
    ///     Ok(wallet.run_tokio(async { tokio::spawn(tokio::time::sleep(hour)).await }).await??)
    /// })?;
    /// assert_eq!(trace.elapsed().as_secs(), 3600);
    /// # Ok::<(), backend_sim::Failure>(())
    /// ```
    pub async fn run_tokio<T>(&self, future: impl Future<Output = T>) -> Result<T, SetupError> {
        let runtime = self.runtime()?;
        let mut canary = Canary(runtime.handle.spawn(pending()));
        let mut future = InRuntime::new(self, runtime, future);
        poll_fn(|cx| {
            if canary.0.poll_unpin(cx).is_ready() {
                return Poll::Ready(Err(self.has_crashed()));
            }
            if self.sim.0.with(|world| world.holds_up(self.id, cx.waker())) {
                return Poll::Pending;
            }
            future.poll_unpin(cx).map(Ok)
        })
        .await
    }

    fn has_crashed(&self) -> SetupError {
        SetupError(format!("{} has crashed", self.name()))
    }

    fn started_runtime(&self) -> Option<Arc<HostRuntime>> {
        (self.sim.0).with(|world| world.runtimes.get(&self.id).cloned())
    }

    fn runtime(&self) -> Result<Arc<HostRuntime>, SetupError> {
        let shared = &self.sim.0;
        if let Some(runtime) = self.started_runtime() {
            return Ok(runtime);
        }
        if shared.with(|world| world.faults.is_down(self.id)) {
            return Err(self.has_crashed());
        }
        let (now, seed) = shared.with(|world| (world.agenda.now, world.random.next()));
        let runtime = HostRuntime::new(now, seed, shared.home().clone());
        let runtime =
            runtime.map_err(|error| SetupError(format!("tokio cannot start: {error}")))?;
        let runtime = Arc::new(runtime);
        // This comes first, so that the driver is not itself run inside the runtime.
        self.run("tokio", Box::pin(Driver(shared.clone(), runtime.clone())));
        shared.with(|world| world.runtimes.insert(self.id, runtime.clone()));
        Ok(runtime)
    }

    /// Has `task` run inside this host's runtime, if it has one.
    pub(super) fn in_runtime(&self, task: BoxFuture<'static, ()>) -> BoxFuture<'static, ()> {
        match self.started_runtime() {
            Some(runtime) => Box::pin(InRuntime::new(self, runtime, task)),
            None => task,
        }
    }
}

/// A task that ends only with its runtime.
struct Canary(JoinHandle<()>);

impl Drop for Canary {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The simulator's task that runs all of tokio's. As a task of the host, it shares the host's faults.
struct Driver(Shared, Arc<HostRuntime>);

impl Future for Driver {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self(shared, runtime) = &*self;
        runtime.driver.register(cx.waker());
        let now = shared.with(|world| world.agenda.now);
        // tokio would keep a task's panic for whoever joins the task, which is often nobody.
        match panics::notice(|| runtime.sweep(now)) {
            Ok(true) => cx.waker().wake_by_ref(),
            Ok(false) => {}
            Err(message) => panic::resume_unwind(Box::new(message)),
        }
        Poll::Pending
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // tokio would discard the panic of a task's destructor.
        if let Err(message) = panics::notice(|| self.1.shut_down())
            && !thread::panicking()
        {
            panic::resume_unwind(Box::new(message));
        }
    }
}

/// A future that is polled and dropped inside a runtime.
struct InRuntime<F> {
    shared: Shared,
    runtime: Arc<HostRuntime>,
    /// It is `None` only during the drop.
    future: Option<Pin<Box<F>>>,
}

impl<F> InRuntime<F> {
    fn new(host: &SimPlatform, runtime: Arc<HostRuntime>, future: F) -> Self {
        Self {
            shared: host.sim.0.clone(),
            runtime,
            future: Some(Box::pin(future)),
        }
    }
}

impl<F: Future> Future for InRuntime<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.get_mut();
        let now = this.shared.with(|world| world.agenda.now);
        (this.future.as_mut()).map_or(Poll::Pending, |future| {
            this.runtime.enter(now, || future.poll_unpin(cx))
        })
    }
}

/// A destructor may spawn.
impl<F> Drop for InRuntime<F> {
    fn drop(&mut self) {
        let _entered = self.runtime.handle.enter();
        self.future = None;
    }
}
