//! Rule 17: a substream gets no other's bytes, though SCTP lets its stream number be used again.

use std::time::Duration;

use platform_peer::{Step, webrtc::Order};

use super::session::Session;
use crate::{check::Check, lab::Lab};

pub(crate) async fn a_closed_channels_late_frames_reach_no_substream(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut handshake = session.open().await?;
    let (mut finished, mut reset) = (session.open().await?, session.open().await?);
    finished.tell([Step::Finish]).await?;
    finished.stream.close_send();
    finished
        .until("a finished substream", |sight| sight.finished)
        .await?;
    reset.stream.reset();
    session.order(Order::AwaitChannels(1)).await?;
    let seconds = lab.control.sleep(Duration::from_secs(2));
    session.beside("two seconds to pass", seconds).await?;

    let mut before = [session.open().await?, session.open().await?];
    session.order(Order::SendLate).await?;
    // The late frames were sent first, so they have arrived by the end of this.
    handshake.round_trip().await?;
    let mut after = [session.open().await?, session.open().await?];
    for pair in before.iter_mut().chain(&mut after) {
        pair.round_trip().await?;
    }
    session.stays_quiet().await
}
