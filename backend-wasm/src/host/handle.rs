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
    /// Sorted by handle. Handles count up, so a new one almost always goes at the end.
    listeners: Vec<(u32, Arc<dyn Listener>)>,
    next: u32,
}

static TABLE: Mutex<Table> = Mutex::new(Table {
    listeners: Vec::new(),
    next: 0,
});

impl Table {
    /// The position of `handle`, or else where it belongs.
    fn find(&self, handle: u32) -> Result<usize, usize> {
        self.listeners.binary_search_by_key(&handle, |(id, _)| *id)
    }

    /// Counts on through all numbers, so that a late event cannot reach a newer handle.
    fn insert(&mut self, listener: Arc<dyn Listener>) -> u32 {
        loop {
            let handle = self.next;
            self.next = handle.wrapping_add(1);
            if let Err(position) = self.find(handle) {
                self.listeners.insert(position, (handle, listener));
                return handle;
            }
        }
    }

    fn get(&self, handle: u32) -> Option<Arc<dyn Listener>> {
        let (_, listener) = &self.listeners[self.find(handle).ok()?];
        Some(listener.clone())
    }

    fn remove(&mut self, handle: u32) -> Option<Arc<dyn Listener>> {
        let (_, listener) = self.listeners.remove(self.find(handle).ok()?);
        Some(listener)
    }
}

/// Dropping it frees the host's end, so the host gets exactly one `abort` or `release`.
pub(crate) struct Handle {
    pub(crate) id: u32,
    pub(crate) on_drop: OnDrop,
}

/// The import that frees a handle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnDrop {
    Abort,
    Release,
}

impl Handle {
    pub(crate) fn new(listener: Arc<dyn Listener>) -> Self {
        let id = lock(&TABLE).insert(listener);
        Self {
            id,
            on_drop: OnDrop::Release,
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let listener = lock(&TABLE).remove(self.id);
        // With the table unlocked, because the listener may own other handles.
        drop(listener);
        match self.on_drop {
            OnDrop::Abort => abi::abort(self.id),
            OnDrop::Release => abi::release(self.id),
        }
    }
}

pub(crate) fn deliver(handle: u32, event: Option<Event>) -> Delivery {
    let Some(listener) = lock(&TABLE).get(handle) else {
        return Delivery::UnknownHandle;
    };
    let Some(event) = event else {
        return Delivery::NotUnderstood;
    };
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

    struct Ignoring;

    impl Listener for Ignoring {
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
            [(); 2].map(|()| table.insert(Arc::new(Ignoring)))
        };
        assert_eq!(insert(0), [0, 1]);
        assert_eq!(insert(u32::MAX), [u32::MAX, 2]);
        assert_eq!(
            [0, 1, 2, u32::MAX].map(|handle| table.find(handle)),
            [0, 1, 2, 3].map(Ok)
        );
    }
}
