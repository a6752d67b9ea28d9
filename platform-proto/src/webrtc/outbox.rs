//! One channel's messages on their way out, and the credit that they hold (rule 6).

use alloc::{collections::VecDeque, vec::Vec};

use super::frame::Flag;

/// A message, and how many of the caller's bytes it stands for.
#[derive(Debug)]
struct Waiting {
    bytes: Vec<u8>,
    credit: usize,
}

/// What is left of a message that the transport holds. No message is above 16 KiB.
#[derive(Debug)]
struct Undrained {
    bytes: u16,
    credit: u16,
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    flags: VecDeque<Flag>,
    data: VecDeque<Waiting>,
    undrained: VecDeque<Undrained>,
    undrained_bytes: usize,
    unflushed: usize,
}

impl Outbox {
    /// The caller's bytes that have not drained, those that were discarded included.
    pub(super) fn unflushed(&self) -> usize {
        self.unflushed
    }

    /// One message waits at a time, which is how channels take turns. Tiny messages are mostly
    /// framing, so the transport's share is bounded in bytes of its own.
    pub(super) fn has_room(&self, send_buffer: usize) -> bool {
        !self.has_data() && self.undrained_bytes < send_buffer
    }

    /// The bytes that the transport has been given and still holds, with their framing.
    pub(super) fn undrained(&self) -> usize {
        self.undrained_bytes
    }

    pub(super) fn has_data(&self) -> bool {
        !self.data.is_empty()
    }

    pub(super) fn has_flags(&self) -> bool {
        !self.flags.is_empty()
    }

    pub(super) fn has_flag(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    pub(super) fn is_drained(&self) -> bool {
        self.flags.is_empty() && self.data.is_empty() && self.undrained.is_empty()
    }

    pub(super) fn push_flag(&mut self, flag: Flag) {
        self.flags.push_back(flag);
    }

    pub(super) fn push_data(&mut self, bytes: Vec<u8>, credit: usize) {
        self.unflushed += credit;
        self.data.push_back(Waiting { bytes, credit });
    }

    pub(super) fn discard_data(&mut self) {
        self.data.clear();
    }

    pub(super) fn discard_flags(&mut self) {
        self.flags.clear();
    }

    /// Offers the flags to `send` until it refuses one, and says whether it took any.
    pub(super) fn send_flags(&mut self, mut send: impl FnMut(&[u8]) -> bool) -> bool {
        let before = self.flags.len();
        while let Some(frame) = self.flags.front().map(|flag| flag.frame())
            && send(&frame)
        {
            self.flags.pop_front();
            self.handed_over(frame.len(), 0);
        }
        self.flags.len() < before
    }

    /// Offers the next data message to `send`, and says whether it took it.
    pub(super) fn send_data(&mut self, send: impl FnOnce(&[u8]) -> bool) -> bool {
        let sent = self.data.pop_front_if(|next| send(&next.bytes));
        sent.map(|sent| self.handed_over(sent.bytes.len(), sent.credit))
            .is_some()
    }

    fn handed_over(&mut self, bytes: usize, credit: usize) {
        self.undrained_bytes += bytes;
        self.undrained.push_back(Undrained {
            bytes: bytes as u16,
            credit: credit as u16,
        });
    }

    /// Returns the credit of each message that has drained whole. A claim beyond what the
    /// transport was given counts for nothing.
    pub(super) fn drained(&mut self, mut bytes: usize) {
        while let Some(first) = self.undrained.front_mut() {
            let part = bytes.min(first.bytes.into());
            bytes -= part;
            self.undrained_bytes -= part;
            first.bytes -= part as u16;
            if first.bytes > 0 {
                return;
            }
            self.unflushed -= usize::from(first.credit);
            self.undrained.pop_front();
        }
    }
}
