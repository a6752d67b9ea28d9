//! One dial: the client in a task of its own, and the orders to the peer beside it.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::{channel::oneshot, future};
use platform_core::Platform;
use platform_peer::{Control, Listen, Remote, Seen, Step, Until};

use crate::{
    Failure,
    carrier::Carrier,
    client::{self, Record},
    fault::Fault,
    gauge,
    plan::{Move, Plan},
    verdict,
};

#[derive(Clone)]
pub(crate) struct Dial(Arc<(Plan, Mutex<Record>)>);

impl Dial {
    pub(crate) fn new(plan: Plan) -> Self {
        Self(Arc::new((plan, Mutex::default())))
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.0.0
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, Record> {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn run(
        &self,
        platform: &impl Platform,
        control: &Control,
        fault: Option<Fault>,
    ) -> Result<(), Failure> {
        let plan = self.plan();
        let listen = Listen::new(plan.transport).script([Step::Send(plan.greeting)]);
        let listener = control.listen(listen).await?;
        let address = listener.address().parse()?;

        let (connected, has_connected) = oneshot::channel();
        let client = client::run(platform.clone(), self.clone(), address, fault, connected);
        let client = in_own_task(platform, client);
        // The peer behaves until then, so that no dial has an excuse to fail.
        let peer = async {
            match has_connected.await {
                Ok(()) => self.direct(control, listener.stream(0)).await.map(Some),
                Err(oneshot::Canceled) => Ok(None),
            }
        };
        let ((), Some(seen)) = future::try_join(client, peer).await? else {
            return Ok(());
        };
        self.judge(&seen)
    }

    /// The same on a substream of `carrier`.
    pub(crate) async fn run_on<P: Platform>(
        &self,
        carrier: &Carrier<P>,
        platform: &P,
        control: &Control,
        fault: Option<Fault>,
    ) -> Result<(), Failure> {
        self.record().waiting_for = "open";
        let (stream, remote) = carrier.open().await?;
        remote.run([Step::Send(self.plan().greeting)]).await?;
        let client = client::follow_plan(platform.clone(), self.clone(), stream, fault);
        let ends = future::try_join(in_own_task(platform, client), self.direct(control, remote));
        self.judge(&ends.await?.1)
    }

    fn judge(&self, seen: &Seen) -> Result<(), Failure> {
        verdict::check(self.plan(), &self.record(), seen)
            .map_err(|error| format!("{error}\n  {seen:?}").into())
    }

    async fn direct(&self, control: &Control, remote: Remote) -> Result<Seen, Failure> {
        for order in &self.plan().moves {
            match order {
                Move::Run(step) => _ = remote.run([step.clone()]).await?,
                Move::Rest(time) => _ = control.sleep(*time).await?,
                Move::Pause => _ = remote.pause().await?,
                Move::Resume => _ = remote.resume().await?,
                Move::Abort => _ = remote.abort().await?,
            }
        }
        Ok(remote.wait(Until::Ended).await?)
    }
}

/// The peer's answers must not wake the client's task, or they would hide a lost wake-up.
async fn in_own_task(
    platform: &impl Platform,
    client: impl Future<Output = Result<(), Failure>> + Send + 'static,
) -> Result<(), Failure> {
    let (done, outcome) = oneshot::channel();
    platform.spawn("soak", async move {
        let _ = done.send(gauge::with_counted_waker(client).await);
    });
    outcome.await.map_err(|_| "the client's task has died")?
}

impl fmt::Display for Dial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plan, record) = (self.plan(), self.record());
        write!(f, "  dial {}: {plan:?}\n  {record:?}", plan.number)
    }
}
