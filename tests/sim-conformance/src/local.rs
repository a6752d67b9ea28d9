//! Runs futures that are not `Send` inside one task of the simulator.
//!
//! Each has a waker of its own, so the peer's wake-ups hide none that the backend loses. They are
//! polled in the order of their making, because tokio's `watch` wakes in a random order.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    future::poll_fn,
    mem,
    rc::Rc,
    sync::{Arc, Mutex},
    task::{Context, Poll, Wake, Waker},
};

use futures::{future::LocalBoxFuture, task::AtomicWaker};

#[derive(Default)]
struct Woken {
    ids: Mutex<BTreeSet<u64>>,
    runner: AtomicWaker,
}

struct Alarm(u64, Arc<Woken>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.1.ids.lock().unwrap().insert(self.0);
        self.1.runner.wake();
    }
}

type Task = (LocalBoxFuture<'static, ()>, Waker);

#[derive(Clone, Default)]
pub(crate) struct Tasks {
    all: Rc<RefCell<BTreeMap<u64, Task>>>,
    made: Rc<Cell<u64>>,
    woken: Arc<Woken>,
}

impl Tasks {
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let id = self.made.replace(self.made.get() + 1);
        let waker = Waker::from(Arc::new(Alarm(id, self.woken.clone())));
        waker.wake_by_ref();
        self.all.borrow_mut().insert(id, (Box::pin(task), waker));
    }

    /// Runs all until `main` has ended, and drops the rest.
    pub(crate) async fn run_until<T: 'static>(&self, main: impl Future<Output = T> + 'static) -> T {
        let result = Rc::new(Cell::new(None));
        let place = result.clone();
        self.spawn(async move { place.set(Some(main.await)) });
        let output = poll_fn(|cx| {
            self.woken.runner.register(cx.waker());
            let ids = mem::take(&mut *self.woken.ids.lock().unwrap());
            ids.into_iter().for_each(|id| self.poll(id));
            result.take().map_or(Poll::Pending, Poll::Ready)
        })
        .await;
        drop(self.all.take());
        output
    }

    fn poll(&self, id: u64) {
        let Some((mut task, waker)) = self.all.borrow_mut().remove(&id) else {
            return;
        };
        if task
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
        {
            self.all.borrow_mut().insert(id, (task, waker));
        }
    }
}
