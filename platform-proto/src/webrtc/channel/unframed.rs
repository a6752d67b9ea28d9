//! A channel whose caller writes the frames. They are only told apart, so that each leaves in one
//! message.

use platform_core::wire::SendFailure;

use super::{Channel, protocol_error};
use crate::webrtc::MAX_FRAME;

impl Channel {
    /// Takes `data` up to the end of its first frame, and says how much that was.
    pub(super) fn send_callers_frames(&mut self, data: &[u8]) -> Result<usize, SendFailure> {
        // The start of a frame holds no credit, or a frame above the send buffer could never end.
        let mut rest = data;
        let next = self.splitter.next(&mut rest, MAX_FRAME, <[u8]>::to_vec);
        let taken = data.len() - rest.len();
        match next {
            Ok(Some(frame)) => self.outbox.push_data(frame, taken),
            Ok(None) => {}
            Err(_) => self.abort(protocol_error("the caller sent a frame above 16384 bytes")),
        }
        self.check_send().map(|()| taken)
    }

    /// Sends the start of a frame whose end will never come.
    pub(super) fn send_cut_off_frame(&mut self) {
        let cut_off = self.splitter.take_partial();
        if !cut_off.is_empty() {
            self.outbox.push_data(cut_off, 0);
        }
    }
}
