//! The numbers by which the host knows the module's timers, streams and connections.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    task::Waker,
};

use crate::host::{
    abi,
    event::{Event, Violation},
};

/// Takes the events of one handle.
pub(crate) trait Listener: Send + Sync {
    fn on_event(&self, handle: u32, event: Event) -> Result<(), Violation>;
}

/// What `platform_event` answers.
pub(crate) enum Delivery {
    Taken,
    UnknownHandle,
    Violation,
    NotUnderstood,
}

struct Table {
    /// Sorted by handle. A map would add kilobytes to every module.
    listeners: Vec<(u32, Arc<dyn Listener>)>,
    next: u32,
}

static TABLE: Mutex<Table> = Mutex::new(Table {
    listeners: Vec::new(),
    next: 0,
});

impl Table {
    fn find(&self, handle: u32) -> Result<usize, usize> {
        self.listeners
            .binary_search_by_key(&handle, |entry| entry.0)
    }

    /// Counts on through all numbers, so that a late event cannot reach a newer handle.
    fn insert(&mut self, listener: Arc<dyn Listener>) -> u32 {
        loop {
            let handle = self.next;
            self.next = handle.wrapping_add(1);
            // The second test always holds. It lets the compiler leave out `insert`'s panic.
            if let Err(position) = self.find(handle)
                && position <= self.listeners.len()
            {
                self.listeners.insert(position, (handle, listener));
                return handle;
            }
        }
    }
}

/// Dropping it is the module's last word on the handle, so that is said exactly once.
pub(crate) struct Handle {
    pub(crate) id: u32,
    pub(crate) last_word: LastWord,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastWord {
    Abort,
    Release,
}

impl Handle {
    pub(crate) fn new(listener: Arc<dyn Listener>) -> Self {
        let id = lock(&TABLE).insert(listener);
        Self {
            id,
            last_word: LastWord::Release,
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut table = lock(&TABLE);
        let listener = table.find(self.id).map(|at| table.listeners.remove(at));
        // The listener may own other handles.
        drop(table);
        drop(listener);
        match self.last_word {
            LastWord::Abort => abi::abort(self.id),
            LastWord::Release => abi::release(self.id),
        }
    }
}

pub(crate) fn deliver(handle: u32, event: Option<Event>) -> Delivery {
    let table = lock(&TABLE);
    let Ok(at) = table.find(handle) else {
        return Delivery::UnknownHandle;
    };
    let Some(event) = event else {
        return Delivery::NotUnderstood;
    };
    let listener = table.listeners[at].1.clone();
    drop(table);
    match listener.on_event(handle, event) {
        Ok(()) => Delivery::Taken,
        Err(_) => Delivery::Violation,
    }
}

/// There is one thread, and a panic ends the instance, so only a faulty host finds it locked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    match mutex.try_lock() {
        Ok(guard) => guard,
        Err(_) => panic!("an import has called an export"),
    }
}

/// Unlocks before it wakes, because a waker may run any code.
pub(crate) fn wake<T>(mut guard: MutexGuard<'_, T>, waker: fn(&mut T) -> &mut Option<Waker>) {
    let waker = waker(&mut guard).take();
    drop(guard);
    if let Some(waker) = waker {
        waker.wake();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Deaf;

    impl Listener for Deaf {
        fn on_event(&self, _: u32, _: Event) -> Result<(), Violation> {
            Ok(())
        }
    }

    #[test]
    fn numbers_wrap_round_those_in_use() {
        let mut table = Table {
            listeners: Vec::new(),
            next: 0,
        };
        let mut insert = |next| {
            table.next = next;
            [(); 2].map(|()| table.insert(Arc::new(Deaf)))
        };
        assert_eq!(insert(0), [0, 1]);
        assert_eq!(insert(u32::MAX), [u32::MAX, 2]);
        assert_eq!(
            [0, 1, 2, u32::MAX].map(|handle| table.find(handle)),
            [0, 1, 2, 3].map(Ok)
        );
    }
}
