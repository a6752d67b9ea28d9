//! A queue that keeps its first item in itself.

use std::collections::VecDeque;

/// Most queues of a run hold one item or none. Those need no memory of their own to be fetched.
pub(crate) struct Queue<T> {
    first: Option<T>,
    rest: VecDeque<T>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            first: None,
            rest: VecDeque::new(),
        }
    }
}

impl<T> Queue<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn front(&self) -> Option<&T> {
        self.first.as_ref()
    }

    pub(crate) fn back(&self) -> Option<&T> {
        self.rest.back().or(self.front())
    }

    #[inline(always)]
    pub(crate) fn push_back(&mut self, item: T) {
        match self.first {
            None => self.first = Some(item),
            Some(_) => self.rest.push_back(item),
        }
    }

    #[inline(always)]
    pub(crate) fn pop_front(&mut self) -> Option<T> {
        let first = self.first.take();
        if !self.rest.is_empty() {
            self.first = self.rest.pop_front();
        }
        first
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.first.iter_mut().chain(&mut self.rest)
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.first.take_if(|_| length == 0);
        self.rest.truncate(length.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::random::Random;

    #[test]
    fn it_behaves_as_a_vec_deque() {
        let (mut queue, mut expected) = (Queue::default(), VecDeque::new());
        let mut random = Random::new(1, 0);
        for item in 0..10_000 {
            match random.below(8) {
                0..4 => {
                    queue.push_back(item);
                    expected.push_back(item);
                }
                4..7 => assert_eq!(queue.pop_front(), expected.pop_front()),
                _ => {
                    let length = random.index(5);
                    queue.truncate(length);
                    expected.truncate(length);
                }
            }
            assert!(queue.iter_mut().eq(&mut expected));
            assert_eq!(queue.is_empty(), expected.is_empty());
            assert_eq!(queue.front(), expected.front());
            assert_eq!(queue.back(), expected.back());
        }
    }
}
