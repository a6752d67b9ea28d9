//! A channel whose frames are ours to write and read: data, FIN, FIN_ACK and the two refusals.

use super::{Channel, FinAck, Receiving, Sending, peer_reset, protocol_error};
use crate::webrtc::frame::{self, Flag, Frame, FrameError, MAX_INCOMING, MAX_PAYLOAD};

impl Channel {
    pub(super) fn read_frames(&mut self, mut message: &[u8]) {
        let mut splitter = core::mem::take(&mut self.splitter);
        while self.reset.is_none() {
            let next = splitter.next(&mut message, MAX_INCOMING, |bytes| {
                frame::decode(bytes).map(|frame| self.on_frame(frame))
            });
            match next {
                Ok(None) => {
                    self.splitter = splitter;
                    return;
                }
                Ok(Some(Ok(()))) => {}
                Ok(Some(Err(error))) | Err(error) => self.abort(protocol_error(match error {
                    FrameError::TooLarge => "the peer sent a frame above 257 KiB",
                    FrameError::Malformed => "the peer sent a malformed frame",
                })),
            }
        }
    }

    fn on_frame(&mut self, frame: Frame<'_>) {
        if self.receiving == Receiving::Ended && !frame.payload.is_empty() {
            return self.abort(protocol_error("the peer sent data after its FIN"));
        }
        self.keep(frame.payload);
        self.has_seen_fin_ack |= frame.flag == Some(Flag::FinAck);
        match (frame.flag, self.sending) {
            (Some(Flag::Fin), _) if self.receiving == Receiving::Open => {
                self.receiving = Receiving::Ended;
                self.fin_ack = FinAck::Owed;
            }
            (Some(Flag::FinAck), _) if self.has_sent_fin() => self.sending = Sending::Acknowledged,
            (Some(Flag::StopSending), Sending::Open) => self.stop_sending(),
            (Some(Flag::ResetStream), _) if self.has_exchanged_ends() => {}
            (Some(Flag::ResetStream), _) => self.fail(peer_reset("it sent RESET_STREAM")),
            _ => {}
        }
    }

    /// The peer has closed the channel, which is in order only after both FINs.
    pub(super) fn require_both_fins(&mut self) {
        if self.receiving == Receiving::Open {
            self.fail(peer_reset("it closed the channel without a FIN"));
        } else if self.sending != Sending::Stopped && !self.has_sent_fin() {
            self.fail(peer_reset("it closed the channel before our FIN"));
        }
    }

    /// Queues as much of `data` as one frame carries, and says how much that was.
    pub(super) fn send_in_a_frame(&mut self, data: &[u8]) -> usize {
        let payload = &data[..data.len().min(MAX_PAYLOAD)];
        self.outbox.push_data(frame::encode(payload), payload.len());
        payload.len()
    }

    pub(super) fn send_fin(&mut self) {
        self.sending = Sending::Ending;
        self.outbox.push_flag(Flag::Fin);
    }

    pub(super) fn decline_input(&mut self) {
        if self.receiving == Receiving::Open && self.reset.is_none() {
            self.outbox.push_flag(Flag::StopSending);
        }
    }
}
