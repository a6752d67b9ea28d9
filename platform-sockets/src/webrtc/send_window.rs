//! Works out when bytes given to str0m have left for the system (rule 6).
//!
//! str0m only tells how many bytes are unacknowledged. To call them flushed as soon as it takes
//! them would be wrong: with no task of its own it sends the rest only while something is polled.
//! To wait for the last acknowledgement would be slow: SCTP delays that of a lone packet by 200 ms.
//! But the congestion window never falls below one packet. So bytes have left when they are
//! acknowledged, or when no more than one packet's worth is unacknowledged on the whole connection.

use str0m::{Rtc, channel::ChannelId};

/// The unacknowledged bytes that str0m holds for all channels together.
pub(super) const WINDOW: usize = 128 * 1024;
/// The part of the window that data leaves free for the 3-byte frames that carry a flag.
const FLAG_RESERVE: usize = 1024;
const FLAG_FRAME: usize = 3;
/// SCTP's smallest congestion window, which is a little above the payload of one packet.
const ONE_PACKET: usize = 1200;

struct Busy {
    channel: ChannelId,
    unacknowledged: usize,
    /// Bytes that have not been reported as drained.
    unreported: usize,
}

#[derive(Default)]
pub(super) struct SendWindow(Vec<Busy>);

impl SendWindow {
    fn used(&self) -> usize {
        self.0.iter().map(|busy| busy.unacknowledged).sum()
    }

    pub(super) fn has_room(&self, message: usize) -> bool {
        message <= FLAG_FRAME || self.used() + message <= WINDOW - FLAG_RESERVE
    }

    pub(super) fn written(&mut self, channel: ChannelId, bytes: usize) {
        match self.0.iter_mut().find(|busy| busy.channel == channel) {
            Some(busy) => {
                busy.unacknowledged += bytes;
                busy.unreported += bytes;
            }
            None => self.0.push(Busy {
                channel,
                unacknowledged: bytes,
                unreported: bytes,
            }),
        }
    }

    /// Tells `drained` how many more of each channel's bytes have left.
    pub(super) fn update(&mut self, rtc: &mut Rtc, mut drained: impl FnMut(ChannelId, usize)) {
        self.0.retain_mut(|busy| {
            let channel = rtc.channel(busy.channel);
            channel
                .map(|mut open| busy.unacknowledged = open.buffered_amount())
                .is_some()
        });
        let all_have_left = self.used() <= ONE_PACKET;
        self.0.retain_mut(|busy| {
            let waiting = if all_have_left {
                0
            } else {
                busy.unacknowledged
            };
            if busy.unreported > waiting {
                drained(busy.channel, busy.unreported - waiting);
                busy.unreported = waiting;
            }
            busy.unacknowledged > 0
        });
    }
}
