//! Drives the three protocols from the caller's poll: their socket, their timer and their events.

use std::{
    task::{Context, Poll},
    time::Instant,
};

use platform_core::{Clock, Reset};
use platform_proto::{
    Timer,
    webrtc::{ChannelEvent, ChannelId, DataChannels},
};

use super::{channels::Channels, dtls::Dtls, ice::Ice, sctp::Sctp};
use crate::{
    any_clock::{AnyClock, from_std, to_std},
    clock::Sleep,
};

/// Datagrams that are read before other tasks get a turn. One update of a stream does this twice,
/// which is less than its read buffer takes, so a reader that keeps reading is never outrun.
const DATAGRAMS_PER_TURN: usize = 24;
/// Above any path's MTU but loopback's, which no peer fills.
const MAX_DATAGRAM: usize = 2000;

/// What an idle connection's timer sends: a consent check and a heartbeat.
const PROBES_PER_TIMER: u8 = 2;

/// One peer connection.
pub(crate) struct Association {
    ice: Ice,
    dtls: Dtls,
    /// `None` until DTLS is connected.
    sctp: Option<Sctp>,
    channels: Channels,
    has_failed: bool,
    datagrams_this_turn: usize,
    clock: AnyClock,
    timer: Timer<Sleep>,
    /// How many more datagrams may be answers to what the timer last sent.
    answers_left: u8,
}

impl Association {
    pub(super) fn new(ice: Ice, dtls: Dtls, clock: AnyClock) -> Self {
        Self {
            ice,
            dtls,
            sctp: None,
            channels: Channels::new(to_std(clock.now())),
            has_failed: false,
            datagrams_this_turn: 0,
            clock,
            timer: Timer::default(),
            answers_left: 0,
        }
    }

    fn now(&self) -> Instant {
        to_std(self.clock.now())
    }

    /// Ends a step that had this `outcome`: starts the next protocol if its time has come, and sends
    /// what is ready.
    fn settle(&mut self, outcome: Result<(), Reset>, now: Instant) {
        let settled = outcome.and_then(|()| {
            if self.ice.has_path() && self.dtls.due().is_none() {
                self.dtls.pass_time(now, &mut self.ice)?;
            }
            if self.dtls.is_connected() && self.sctp.is_none() {
                self.ice.keep_consent(now);
                self.sctp = Some(Sctp::connect(now)?);
            }
            if let Some(sctp) = &mut self.sctp {
                let send = |packet: &[u8]| self.dtls.send(packet, &mut self.ice);
                sctp.flush(&mut self.channels, now, send)?;
            }
            self.ice.check(now)
        });
        if let Err(reset) = settled {
            self.has_failed = true;
            self.channels.events.push_back(ChannelEvent::Failed(reset));
        }
    }

    /// Passes one datagram up through ICE, DTLS and SCTP.
    fn poll_datagram(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (buffer, now) = (&mut [0; MAX_DATAGRAM], self.now());
        self.ice.poll_receive(cx, buffer, now).map(|length| {
            // An answer calls off its probe's retry, for which the timer would still wake us. Under
            // traffic that stale wake-up is cheaper than a new timer for each datagram.
            if self.answers_left > 0 {
                self.answers_left -= 1;
                self.timer.clear();
            }
            let mut packets = Vec::new();
            let outcome = match length.filter(|_| self.ice.has_path()) {
                Some(length) => {
                    self.dtls
                        .receive(&buffer[..length], now, &mut self.ice, &mut packets)
                }
                None => Ok(()),
            };
            // What came before the peer's close is still delivered.
            for packet in packets {
                if let Some(sctp) = &mut self.sctp {
                    sctp.receive(packet, &mut self.channels, now);
                }
                if outcome.is_err() {
                    self.settle(Ok(()), now);
                }
            }
            self.settle(outcome, now);
        })
    }

    /// The earliest timer of the three protocols.
    fn due(&self) -> Instant {
        let sctp = self.sctp.as_ref().and_then(|sctp| sctp.due(&self.channels));
        let others = self.dtls.due().into_iter().chain(sctp);
        others.fold(self.ice.due(), Instant::min)
    }

    fn pass_time(&mut self, now: Instant) -> Result<(), Reset> {
        if self.ice.due() <= now {
            self.ice.pass_time(now);
        }
        if self.dtls.due().is_some_and(|due| due <= now) {
            self.dtls.pass_time(now, &mut self.ice)?;
        }
        match &mut self.sctp {
            Some(sctp) => sctp.pass_time(now, |packet| self.dtls.send(packet, &mut self.ice)),
            None => Ok(()),
        }
    }

    /// Serves the timers that are due, and has `cx` woken for the next.
    fn serve_timers(&mut self, cx: &mut Context<'_>) {
        let now = self.now();
        if self.due() <= now {
            self.answers_left = PROBES_PER_TIMER;
            let outcome = self.pass_time(now);
            self.settle(outcome, now);
        }
        let due = from_std(self.due());
        if self.timer.poll_until(cx, &self.clock, due).is_ready() {
            cx.waker().wake_by_ref();
        }
    }
}

impl DataChannels for Association {
    type Clock = AnyClock;

    /// Timers are served at the end of each turn, whatever the reads do.
    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        while self.channels.events.is_empty() && !self.has_failed {
            if self.datagrams_this_turn == DATAGRAMS_PER_TURN {
                cx.waker().wake_by_ref();
            } else if self.poll_datagram(cx).is_ready() {
                self.datagrams_this_turn += 1;
                continue;
            }
            self.datagrams_this_turn = 0;
            self.serve_timers(cx);
            break;
        }
        self.channels
            .events
            .pop_front()
            .map_or(Poll::Pending, Poll::Ready)
    }

    fn open(&mut self) -> ChannelId {
        let id = self.channels.open();
        self.settle(Ok(()), self.now());
        id
    }

    fn try_send(&mut self, id: ChannelId, message: &[u8]) -> bool {
        let (now, round_trip) = (self.now(), self.ice.round_trip());
        let sent = (self.sctp.as_mut())
            .is_some_and(|sctp| sctp.try_send(id, message, round_trip, &mut self.channels, now));
        if sent {
            self.settle(Ok(()), now);
        }
        sent
    }

    fn unacknowledged(&self, id: ChannelId) -> Option<usize> {
        Some(self.sctp.as_ref()?.in_flight(id, &self.channels))
    }

    fn close(&mut self, id: ChannelId) {
        let now = self.now();
        if let Some(sctp) = &mut self.sctp {
            sctp.close(id, &mut self.channels, now);
            self.settle(Ok(()), now);
        }
    }
}

/// Tells the peer once, and does not wait for its answer (rule 17).
impl Drop for Association {
    fn drop(&mut self) {
        self.dtls.close(&mut self.ice);
    }
}
