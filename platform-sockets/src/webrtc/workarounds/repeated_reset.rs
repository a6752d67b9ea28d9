//! Keeps a stream of the peer's from being reset twice.
//!
//! When the peer answers our reset with its own, sctp-proto 0.11.0 answers that with another. By
//! then the peer may have a new channel under the number, which would be closed. The request has to
//! go, since the peer counts requests, so it is rewritten to name a stream that is never used.

use std::collections::HashSet;

use super::{
    packet::{self, ResetRequest},
    stream_reuse::SPARE,
};
use crate::webrtc::channels::Channels;

#[derive(Default)]
pub(crate) struct Repeats {
    /// The peer's streams that we have reset first.
    expected: HashSet<u16>,
    /// The serial number of the last request, and the streams that it names when it is sent again.
    last: Option<(u32, Vec<u16>)>,
}

impl Repeats {
    /// The peer has refused a reset, so the next is no repeat.
    pub(crate) fn on_refused(&mut self, number: u16) {
        self.expected.remove(&number);
    }

    /// What to send in place of `packet`, which holds `request` alone.
    pub(crate) fn disarm(
        &mut self,
        packet: &[u8],
        request: &ResetRequest<'_>,
        channels: &mut Channels,
    ) -> Vec<u8> {
        self.last.take_if(|(serial, _)| *serial != request.serial);
        let (_, streams) = self.last.get_or_insert_with(|| {
            let streams = request.streams().map(|number| {
                if channels.on_requested(number) && !channels.numbers.was_ours(number) {
                    self.expected.insert(number);
                } else if self.expected.remove(&number) {
                    return SPARE;
                }
                number
            });
            (request.serial, streams.collect())
        });
        packet::with_streams(packet, streams)
    }
}
