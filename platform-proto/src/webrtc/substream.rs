//! A substream's handle.

use alloc::sync::Arc;
use core::{
    fmt,
    task::{Context, Poll},
};

use platform_core::{
    Framing, Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::{
    ChannelId, DataChannels,
    channel::Channel,
    multiplexer::{Multiplexer, Shared},
};
use crate::{
    hub::Handle,
    substreams::{self, Entry},
};

/// One data channel of a [`WebRtcConnection`](super::WebRtcConnection), with the framing that was
/// dialled. Polling it drives the whole connection.
pub struct SubstreamWire<C: DataChannels> {
    shared: Arc<Shared<C>>,
    id: ChannelId,
    framing: Framing,
    has_sent_data: bool,
}

impl<C: DataChannels> SubstreamWire<C> {
    pub(super) fn new(shared: Arc<Shared<C>>, id: ChannelId, framing: Framing) -> Self {
        Self {
            shared,
            id,
            framing,
            has_sent_data: false,
        }
    }

    fn poll<T>(&self, cx: &Context<'_>, act: impl FnOnce(&mut Multiplexer<C>) -> T) -> T {
        self.shared.poll(Handle::Substream(self.id.0), cx, act)
    }

    fn change(&self, change: impl FnOnce(&mut Channel)) {
        self.shared.run(|all| all.change(self.id, change));
    }

    /// Ready once `is_done`, unless sending fails first.
    fn poll_sending(
        &self,
        cx: &Context<'_>,
        is_done: impl FnOnce(&Channel) -> bool,
    ) -> Poll<Result<(), SendFailure>> {
        self.poll(cx, |all| {
            let channel = all.channel(self.id);
            channel.check_send()?;
            ready_if(is_done(channel))
        })
    }
}

fn ready_if<E>(ready: bool) -> Poll<Result<(), E>> {
    if ready {
        Poll::Ready(Ok(()))
    } else {
        Poll::Pending
    }
}

impl<C: DataChannels> Wire for SubstreamWire<C> {
    fn signals_half_close(&self) -> bool {
        self.framing == Framing::Libp2p
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        self.poll(cx, |all| all.channel(self.id).receive(inbox))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.has_sent_data = true;
        self.poll(cx, |all| {
            let send_buffer = all.limits().send_buffer();
            let channel = all.channel(self.id);
            channel.check_send()?;
            if !channel.outbox.has_room(send_buffer) {
                return Poll::Pending;
            }
            Poll::Ready(all.change(self.id, |channel| channel.send(data)))
        })
    }

    fn unflushed(&self) -> usize {
        self.shared
            .peek(|all| all.channel(self.id).outbox.unflushed())
    }

    fn unacknowledged(&self) -> Option<usize> {
        let bytes = self.shared.peek(|all| all.unacknowledged(self.id))?;
        substreams::unacknowledged(bytes, self.has_sent_data)
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll_sending(cx, |channel| channel.outbox.unflushed() == 0)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.change(Channel::end_send);
        self.poll_sending(cx, |channel| !channel.has_unsent_fin())
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.change(Channel::close);
        Poll::Ready(Ok(()))
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        self.poll(cx, |all| {
            let channel = all.channel(self.id);
            channel.check_reset()?;
            ready_if(channel.is_finished())
        })
    }

    fn abort(&mut self, reason: &Reset) {
        self.change(|channel| channel.abort(reason.clone()));
    }
}

impl<C: DataChannels> Drop for SubstreamWire<C> {
    fn drop(&mut self) {
        self.shared.release(Handle::Substream(self.id.0));
    }
}

impl<C: DataChannels> fmt::Debug for SubstreamWire<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubstreamWire")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
