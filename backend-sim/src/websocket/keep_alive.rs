//! When a silent peer is pinged, and when it is given up.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{Clock, KeepAlive, Reset, ResetKind};

use crate::{Sim, Sleep};

pub(super) struct Probe {
    clock: Sim,
    times: KeepAlive,
    timer: Sleep,
    has_pinged: bool,
}

impl Probe {
    pub(super) fn new(clock: Sim, times: KeepAlive) -> Self {
        Self {
            timer: clock.sleep(times.silence),
            clock,
            times,
            has_pinged: false,
        }
    }

    /// The peer has shown that it is there.
    pub(super) fn restart(&mut self) {
        (self.timer, self.has_pinged) = (self.clock.sleep(self.times.silence), false);
    }

    /// Calls `ping` when one is due, and is ready when its answer is overdue.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>, ping: impl FnOnce()) -> Poll<Reset> {
        ready!(Pin::new(&mut self.timer).poll(cx));
        if !self.has_pinged {
            ping();
            (self.timer, self.has_pinged) = (self.clock.sleep(self.times.answer), true);
            ready!(Pin::new(&mut self.timer).poll(cx));
        }
        let cause = format!("a ping had no answer in {:?}", self.times.answer);
        Poll::Ready(Reset::new(ResetKind::ConnectionLost, cause))
    }
}
