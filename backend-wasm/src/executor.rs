//! The tasks of the module, which run when the host calls `platform_run`.

use std::{
    cell::RefCell,
    collections::VecDeque,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Wake, Waker},
};

use platform_core::Spawn;

use crate::{host::abi, time::HostClock};

type BoxFuture = Pin<Box<dyn Future<Output = ()>>>;

thread_local! {
    static EXECUTOR: RefCell<Executor> = const {
        RefCell::new(Executor {
            futures: Vec::new(),
            vacant: Vec::new(),
            ready: VecDeque::new(),
        })
    };
}

/// It owns the futures, so a task that nothing will wake still keeps its streams open.
struct Executor {
    /// `None` while the future is being polled, or the slot is vacant.
    futures: Vec<Option<BoxFuture>>,
    vacant: Vec<usize>,
    ready: VecDeque<Arc<Task>>,
}

fn with_executor<T>(act: impl FnOnce(&mut Executor) -> T) -> T {
    EXECUTOR.with_borrow_mut(act)
}

struct Task {
    slot: usize,
    /// Whether it is in the ready queue.
    queued: AtomicBool,
    finished: AtomicBool,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        if self.queued.swap(true, Relaxed) {
            return;
        }
        let was_idle = with_executor(|executor| {
            executor.ready.push_back(self);
            executor.ready.len() == 1
        });
        if was_idle {
            abi::request_run();
        }
    }
}

/// Runs a future in the background. Unlike with [`Spawn`](platform_core::Spawn), it need not be
/// `Send`.
pub fn spawn_local(future: impl Future<Output = ()> + 'static) {
    spawn_boxed(Box::pin(future));
}

/// With the clock, this is all that a dropped stream needs of the platform.
impl Spawn for HostClock {
    fn spawn(&self, _: &str, task: impl Future<Output = ()> + Send + 'static) {
        spawn_local(task);
    }
}

fn spawn_boxed(future: BoxFuture) {
    let slot = with_executor(|executor| {
        let slot = executor.vacant.pop().unwrap_or_else(|| {
            executor.futures.push(None);
            executor.futures.len() - 1
        });
        executor.futures[slot] = Some(future);
        slot
    });
    Arc::new(Task {
        slot,
        queued: AtomicBool::new(false),
        finished: AtomicBool::new(false),
    })
    .wake();
}

/// Drops every task. Their slots are not used again, since wakers may still name them.
#[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
pub(crate) fn drop_tasks() {
    let futures: Vec<_> = with_executor(|executor| {
        executor.ready.clear();
        executor.futures.iter_mut().map(Option::take).collect()
    });
    // Outside the borrow, because a destructor may spawn or wake.
    drop(futures);
}

/// Polls ready tasks in turn for about `budget` milliseconds. True if some are still ready.
pub(crate) fn run(budget: f64) -> bool {
    let deadline = abi::now() + budget;
    while let Some(task) = with_executor(|executor| executor.ready.pop_front()) {
        poll(&task);
        if with_executor(|executor| executor.ready.is_empty()) {
            break;
        }
        // Written so that a NaN ends the run too.
        let in_time = abi::now() < deadline;
        if !in_time {
            return true;
        }
    }
    false
}

fn poll(task: &Arc<Task>) {
    // A task that woke itself in its last poll is still queued, and its slot may have a new owner.
    if task.finished.load(Relaxed) {
        return;
    }
    let Some(mut future) = with_executor(|executor| executor.futures[task.slot].take()) else {
        return;
    };
    task.queued.store(false, Relaxed);
    let waker = Waker::from(task.clone());
    if future
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_pending()
    {
        with_executor(|executor| executor.futures[task.slot] = Some(future));
    } else {
        task.finished.store(true, Relaxed);
        with_executor(|executor| executor.vacant.push(task.slot));
    }
}
