//! Runs tasks in the seed's order, and moves time when all of them wait.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Wake, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;
use slab::Slab;

use super::roll_call::{Finding, RollCall};
#[cfg(feature = "tokio")]
use super::runtimes::Next;
use crate::state::{
    agenda::Due,
    command::{Boot, Command},
    error::FailureKind,
    event::NameId,
    host::HostId,
    thread::HomeThread,
    time::{Nanos, nanos},
    wakers::{TaskId, Waiter, WakerId},
    world::{Shared, World, lock},
};

/// So many polls within one [`MOMENT`] are a livelock, beside [`POLLS_PER_TASK`] for each task.
const POLLS_PER_MOMENT: usize = 1_000_000;
const POLLS_PER_TASK: usize = 100;
const MOMENT: Nanos = 1_000_000;
/// So many polls take a nanosecond. smoldot, for one, spins at a deadline until the clock has passed it.
const POLLS_PER_NANOSECOND: usize = 1000;
/// A failure names no more kinds of task than this.
const TASKS_NAMED: usize = 20;
/// The test's key: it is the first task, and the run ends with it.
const TEST: usize = 0;

pub(crate) const TOKIO_ADVICE: &str =
    "Run code that needs tokio in `host.run_tokio`, with backend-sim's `tokio` feature";

pub(crate) type Stop = (FailureKind, String);

struct TaskWaker {
    id: TaskId,
    name: Arc<str>,
    woken: Arc<Woken>,
}

struct Woken {
    home: Arc<HomeThread>,
    tasks: Mutex<Vec<TaskId>>,
    /// Whether there are any, which can be read without the lock.
    any: AtomicBool,
}

impl Woken {
    fn move_to(&self, all: &mut Vec<TaskId>) {
        if self.any.load(Relaxed) {
            let mut tasks = lock(&self.tasks);
            self.any.store(false, Relaxed);
            all.append(&mut tasks);
        }
    }
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        (self.woken.home).check(|| format!("woke {:?}", self.name));
        let mut tasks = lock(&self.woken.tasks);
        tasks.push(self.id);
        self.woken.any.store(true, Relaxed);
    }
}

struct Task<'a> {
    number: u64,
    /// It is `None` for the test.
    host: Option<HostId>,
    name: NameId,
    future: LocalBoxFuture<'a, ()>,
    waker: Waker,
    is_ready: bool,
}

enum Step {
    Obey(Vec<Command>),
    Poll(usize),
    /// Something has changed, so ask again.
    Again,
    #[cfg(feature = "tokio")]
    Seek(Arc<crate::state::runtime::HostRuntime>, Nanos),
    Stuck(FailureKind, String),
}

pub(crate) struct Executor<'a> {
    shared: Shared,
    tasks: Slab<Task<'a>>,
    spawned: u64,
    woken: Arc<Woken>,
    /// The tasks that can run. Some may have been killed since.
    ready: Vec<TaskId>,
    /// The host and the key of each task that has a host.
    by_host: BTreeSet<(HostId, usize)>,
    polls: u64,
    boots: BTreeMap<HostId, Vec<(String, Boot)>>,
    /// The latest [`MOMENT`], and the polls in it.
    busy: (Nanos, usize),
    roll_call: RollCall,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(shared: Shared, test: LocalBoxFuture<'a, ()>) -> Self {
        let woken = Arc::new(Woken {
            home: shared.home().clone(),
            tasks: Mutex::default(),
            any: AtomicBool::new(false),
        });
        let mut executor = Self {
            shared,
            tasks: Slab::new(),
            spawned: 0,
            woken,
            ready: Vec::new(),
            by_host: BTreeSet::new(),
            polls: 0,
            boots: BTreeMap::new(),
            busy: (0, 0),
            roll_call: RollCall::default(),
        };
        executor.spawn(None, "the test".into(), test);
        executor
    }

    /// Runs until the test has ended, or another thread has taken part.
    pub(crate) fn run(&mut self) -> Result<(), Stop> {
        while self.tasks.contains(TEST) && self.woken.home.intrusion().is_none() {
            match self.next_step() {
                Step::Obey(commands) => catch_unwind(AssertUnwindSafe(|| self.obey(commands)))
                    .map_err(|panic| {
                        panicked("a task that was being started or dropped", &*panic)
                    })?,
                Step::Poll(key) => self.poll(key)?,
                Step::Again => {}
                #[cfg(feature = "tokio")]
                Step::Seek(runtime, until) => {
                    let reached = runtime.seek(self.shared.with(|world| world.agenda.now), until);
                    self.shared.with(|world| world.advance(reached));
                }
                Step::Stuck(kind, why) => {
                    return Err((kind, format!("{why}: {}", self.census(kind))));
                }
            }
        }
        Ok(())
    }

    /// Drops the tasks that are left, and gives the first panic of their destructors.
    pub(crate) fn finish(mut self) -> Result<(), Stop> {
        self.shared.with(|world| world.commands.take());
        let mut outcome = Ok(());
        // One at a time, since a second panic during the unwinding of the first would abort.
        for (_, task) in mem::take(&mut self.tasks) {
            let (host, name) = (task.host, task.name);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(task))) {
                let who = format!("a destructor in {}", self.label(host, name));
                outcome = outcome.and(Err(panicked(&who, &*panic)));
            }
        }
        outcome
    }

    pub(crate) fn polls(&self) -> u64 {
        self.polls
    }

    fn spawn(&mut self, host: Option<HostId>, name: String, future: LocalBoxFuture<'a, ()>) {
        let (number, key) = (self.spawned, self.tasks.vacant_key());
        let (id, name, woken) = (TaskId { number, key }, name.into(), self.woken.clone());
        self.spawned += 1;
        self.ready.push(id);
        self.by_host.extend(host.map(|host| (host, key)));
        self.tasks.insert(Task {
            number,
            host,
            name: self.shared.with(|world| world.recorder.name_id(&name)),
            future,
            waker: Arc::new(TaskWaker { id, name, woken }).into(),
            is_ready: true,
        });
    }

    fn remove(&mut self, key: usize) {
        if let Some(host) = self.tasks.remove(key).host {
            self.by_host.remove(&(host, key));
        }
    }

    fn next_step(&mut self) -> Step {
        self.shared.with(|world| {
            (world.wakers.polled, world.recorder.polled) = (None, None);
            #[cfg(feature = "tokio")]
            world.wake_runtimes();
            self.woken.move_to(&mut world.wakers.woken);
            if !world.wakers.woken.is_empty() {
                make_ready(&mut world.wakers.woken, &mut self.tasks, &mut self.ready);
            }
            if let Some(commands) = world.commands.as_mut().filter(|all| !all.is_empty()) {
                // A new task's waker can have the address of an old one's.
                world.wakers.has_changed = true;
                return Step::Obey(mem::take(commands));
            }
            if self.ready.is_empty() {
                return pass_time(world, &mut self.roll_call);
            }
            let moment = world.agenda.now / MOMENT;
            let earlier = if self.busy.0 == moment {
                self.busy.1
            } else {
                0
            };
            self.busy = (moment, earlier + 1);
            if earlier > POLLS_PER_MOMENT + POLLS_PER_TASK * self.tasks.len() {
                let why = "time cannot move, because these never wait";
                return Step::Stuck(FailureKind::Livelock, why.into());
            }
            if self.busy.1.is_multiple_of(POLLS_PER_NANOSECOND) {
                world.advance(world.agenda.now.saturating_add(1));
                return Step::Again;
            }
            let id = self.ready.swap_remove(world.random.index(self.ready.len()));
            let Some(task) = find(&mut self.tasks, id) else {
                return Step::Again;
            };
            task.is_ready = false;
            if let Some(host) = task.host.filter(|&host| world.faults.is_suspended(host)) {
                world.hosts[host].suspended.push(Waiter::Task(id));
                return Step::Again;
            }
            world.recorder.hash_word(world.agenda.now);
            world.recorder.hash_word(id.number);
            world.recorder.polled = Some(task.name);
            world.wakers.polled = Some((id, WakerId::of(&task.waker)));
            Step::Poll(id.key)
        })
    }

    fn obey(&mut self, commands: Vec<Command>) {
        for command in commands {
            match command {
                Command::Spawn(host, name, future) => self.spawn(Some(host), name, future),
                Command::Install(host, name, boot) => {
                    self.boots.entry(host).or_default().push((name, boot));
                }
                Command::Kill(host) => {
                    let own = self.by_host.range((host, 0)..(host + 1, 0));
                    for (_, key) in own.copied().collect::<Vec<_>>() {
                        self.remove(key);
                    }
                }
                Command::Restart(host) => {
                    let boots = self.boots.get(&host).into_iter().flatten();
                    let tasks: Vec<_> = boots.map(|(name, boot)| (name.clone(), boot())).collect();
                    for (name, future) in tasks {
                        self.spawn(Some(host), name, future);
                    }
                }
            }
        }
    }

    fn poll(&mut self, key: usize) -> Result<(), Stop> {
        let task = &mut self.tasks[key];
        self.polls += 1;
        let cx = &mut Context::from_waker(&task.waker);
        match catch_unwind(AssertUnwindSafe(|| task.future.as_mut().poll(cx))) {
            Ok(poll) if poll.is_ready() => self.remove(key),
            Ok(_) => {}
            Err(panic) => {
                let Task { host, name, .. } = self.tasks[key];
                return Err(panicked(&self.label(host, name), &*panic));
            }
        }
        Ok(())
    }

    fn label(&self, host: Option<HostId>, name: NameId) -> String {
        self.shared.with(|world| {
            let name = world.recorder.name(name);
            match host {
                Some(host) => format!("{name:?} on {}", world.hosts[host].name),
                None => name.into(),
            }
        })
    }

    /// Names the tasks that are to blame, oldest first.
    fn census(&self, kind: FailureKind) -> String {
        let tasks = self.tasks.iter().map(|(_, task)| task);
        let mut tasks: Vec<_> = tasks
            .filter(|task| task.is_ready || kind != FailureKind::Livelock)
            .collect();
        tasks.sort_by_key(|task| task.number);
        let (mut named, mut others) = (Vec::<(String, usize)>::new(), 0);
        for label in tasks
            .into_iter()
            .map(|task| self.label(task.host, task.name))
        {
            match named.iter().position(|(other, _)| *other == label) {
                Some(place) => named[place].1 += 1,
                None if named.len() < TASKS_NAMED => named.push((label, 1)),
                None => others += 1,
            }
        }
        let named = named.into_iter().map(|(label, count)| match count {
            1 => label,
            _ => format!("{label} ({count} of them)"),
        });
        let others = (others > 0).then(|| format!("and {others} more"));
        named.chain(others).collect::<Vec<_>>().join(", ")
    }
}

/// The step when every task waits.
#[inline(always)]
fn pass_time(world: &mut World, roll_call: &mut RollCall) -> Step {
    let limit = world.time_limit;
    let time_is_up = || {
        let why = format!("the test cannot end within its limit of {limit:?}, and these wait");
        Step::Stuck(FailureKind::TimeLimit, why)
    };
    #[cfg(feature = "tokio")]
    match world.next_for_runtimes() {
        Some(Next::Sweep) => return Step::Again,
        Some(Next::Seek(runtime, until)) => return Step::Seek(runtime, until),
        Some(Next::TimeIsUp) => return time_is_up(),
        None => {}
    }
    match roll_call.take(world) {
        Finding::Called => return Step::Again,
        Finding::Deadlock => {
            let why = "every task waits, and no timer is set but for pings that are answered";
            return Step::Stuck(FailureKind::Deadlock, why.into());
        }
        Finding::TimeMayHelp => {}
    }
    match world.agenda.next_time() {
        Some(next) if next <= nanos(limit) => {
            world.advance(next);
            Step::Again
        }
        Some(_) => time_is_up(),
        None => {
            let why = "every task waits, and no timer is set";
            Step::Stuck(FailureKind::Deadlock, why.into())
        }
    }
}

impl World {
    /// Moves the time, and does all that is due by then.
    fn advance(&mut self, to: Nanos) {
        self.agenda.now = to;
        while let Some(due) = self.agenda.pop_due() {
            match due {
                Due::Wake(waiter) | Due::KeepAlive(_, waiter) => {
                    self.wakers.wake(&mut Some(waiter))
                }
                Due::Arrival(end) => self.arrive(end),
                Due::GiveUp(end) => self.give_up(end),
                Due::Inject(fault) => self.inject(&fault),
                Due::Heal(fault) => self.heal(&fault),
                Due::Mix(lasting) => self.inject_from_mix(Duration::from_nanos(lasting)),
            }
        }
    }
}

/// Tasks hold the world, so those that it still holds would keep it for ever.
impl Drop for Executor<'_> {
    fn drop(&mut self) {
        self.shared.with(|world| world.commands.take());
    }
}

/// The task, unless it has ended.
fn find<'a, 'b>(tasks: &'b mut Slab<Task<'a>>, id: TaskId) -> Option<&'b mut Task<'a>> {
    tasks
        .get_mut(id.key)
        .filter(|task| task.number == id.number)
}

fn make_ready(woken: &mut Vec<TaskId>, tasks: &mut Slab<Task<'_>>, ready: &mut Vec<TaskId>) {
    let earlier = ready.len();
    for id in woken.drain(..) {
        if let Some(task) = find(tasks, id)
            && !mem::replace(&mut task.is_ready, true)
        {
            ready.push(id);
        }
    }
    // Code that wakes in the order of a `HashMap` must not change the trace.
    ready[earlier..].sort_unstable_by_key(|id| id.key);
}

fn panicked(who: &str, panic: &(dyn Any + Send)) -> Stop {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied());
    let mut message = format!("{who} panicked: {}", text.unwrap_or("(no message)"));
    if message.contains("the context of a Tokio") {
        message = format!("{message}. {TOKIO_ADVICE}");
    } else if message.contains("a runtime from within a runtime") {
        message += " A simulation needs a plain `#[test]`, and not `#[tokio::test]`";
    }
    (FailureKind::Panic, message)
}
