//! Message mode on bytes in memory.

use std::{
    sync::mpsc::{Receiver, Sender, channel},
    task::{Context, Poll},
};

use platform_core::{
    Limits, Messages, Reset,
    wire::{Buffered, Inbox, Received, SendFailure, Wire},
};

/// A wire that gives its bytes and then ends, and passes on what it is sent.
pub(super) struct Tape(Vec<u8>, usize, Sender<Vec<u8>>);

pub(super) fn messages(
    input: Vec<u8>,
    limits: &Limits,
) -> (Messages<Buffered<Tape>>, Receiver<Vec<u8>>) {
    let (sender, sent) = channel();
    let stream = Buffered::new(Tape(input, 0, sender), limits);
    (Messages::new(stream, limits), sent)
}

impl Wire for Tape {
    fn signals_half_close(&self) -> bool {
        false
    }

    fn poll_receive(
        &mut self,
        _: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let taken = inbox.copy_from(&self.0[self.1..]);
        self.1 += taken;
        Poll::Ready(Ok(match taken {
            0 => Received::End,
            _ => Received::Progress,
        }))
    }

    fn poll_send(&mut self, _: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.2.send(data.into()).unwrap();
        Poll::Ready(Ok(data.len()))
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        Poll::Ready(Ok(()))
    }

    fn abort(&mut self, _: &Reset) {}
}
