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

use crate::host::abi;

type BoxFuture = Pin<Box<dyn Future<Output = ()>>>;

thread_local! {
    static EXECUTOR: RefCell<Executor> = const {
        RefCell::new(Executor {
            slots: Vec::new(),
            vacant: Vec::new(),
            ready: VecDeque::new(),
        })
    };
}

/// It owns the futures, so a task that nothing will wake still keeps its streams open.
struct Executor {
    slots: Vec<Slot>,
    vacant: Vec<usize>,
    ready: VecDeque<Arc<Task>>,
}

#[derive(Default)]
struct Slot {
    /// `None` while the future is being polled, or the slot is vacant.
    future: Option<BoxFuture>,
    /// Whether the future delivers what a dropped stream has left, which a shutdown waits for.
    is_linger: bool,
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
    spawn_boxed(Box::pin(future), false);
}

/// Runs the task of a dropped stream.
pub(crate) fn spawn_linger(task: BoxFuture) {
    spawn_boxed(task, true);
}

fn spawn_boxed(future: BoxFuture, is_linger: bool) {
    let slot = with_executor(|executor| {
        let slot = executor.vacant.pop().unwrap_or_else(|| {
            executor.slots.push(Slot::default());
            executor.slots.len() - 1
        });
        executor.slots[slot] = Slot {
            future: Some(future),
            is_linger,
        };
        slot
    });
    Arc::new(Task {
        slot,
        queued: AtomicBool::new(false),
        finished: AtomicBool::new(false),
    })
    .wake();
}

/// Drops every task but those of dropped streams. True if any of those is left.
///
/// The slots are not used again, since wakers may still name them.
pub(crate) fn drop_tasks() -> bool {
    // So that the loop also meets the tasks that destructors spawn.
    with_executor(|executor| executor.vacant.clear());
    let (mut next, mut is_lingering) = (0, false);
    while let Some(future) = with_executor(|executor| {
        let slot = executor.slots.get_mut(next)?;
        is_lingering |= slot.is_linger && slot.future.is_some();
        Some(slot.future.take_if(|_| !slot.is_linger))
    }) {
        // Outside the borrow, because a destructor may spawn or wake.
        drop(future);
        next += 1;
    }
    is_lingering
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
    let Some(mut future) = with_executor(|executor| executor.slots[task.slot].future.take()) else {
        return;
    };
    task.queued.store(false, Relaxed);
    let waker = Waker::from(task.clone());
    if future
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_pending()
    {
        with_executor(|executor| executor.slots[task.slot].future = Some(future));
    } else {
        task.finished.store(true, Relaxed);
        with_executor(|executor| executor.vacant.push(task.slot));
    }
}
