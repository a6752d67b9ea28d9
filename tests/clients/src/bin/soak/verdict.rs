//! Holding what both ends saw against the plan, and counting what has passed.

use std::fmt;

use platform_core::ResetKind;
use platform_peer::{End, Seen, pattern};

use crate::{
    client::Record,
    plan::{ClientEnd, PeerEnd, Plan, has_substreams},
};

/// What a dropped stream discards at the least, by rule 14.
const SHORT_DOWNLOAD: u64 = 256 << 10;

pub(crate) fn check(plan: &Plan, client: &Record, peer: &Seen) -> Result<(), &'static str> {
    let require = |holds: bool, otherwise| holds.then_some(()).ok_or(otherwise);

    require(
        peer.received <= client.sent && peer.hash == pattern::hash(peer.received),
        "corruption: the upload is not a prefix of what was sent",
    )?;
    require(
        client.received <= plan.download(),
        "corruption: the download is too long",
    )?;

    require(
        !client.saw_clean_end || client.received == plan.download(),
        "a clean end with bytes missing from the download",
    )?;
    let peer_finishes = matches!(
        plan.peer_end,
        PeerEnd::Finishes | PeerEnd::FinishesThenResets
    );
    // Rule 11: a WebSocket's peer may hang up once our Close has left.
    let may_finish = plan.client_end == ClientEnd::Closes && plan.peer_end == PeerEnd::Cuts;
    require(
        peer_finishes || !(client.saw_clean_end || (client.finished && !may_finish)),
        "the peer's reset read as a clean end",
    )?;

    let reset = client.reset.as_ref().map(|reset| reset.kind());
    require(
        !has_substreams(plan.transport)
            || matches!(reset, None | Some(ResetKind::Local | ResetKind::Peer)),
        "a substream was reset, and by neither end",
    )?;

    let peer_saw_clean_end = peer.end.as_ref().is_some_and(End::is_clean);
    let is_dropped = matches!(
        plan.client_end,
        ClientEnd::Drops(_) | ClientEnd::DropsFlushed | ClientEnd::Cancels(_)
    );
    let ends_in_order = client.half_closed || (is_dropped && !client.is_mid_send);
    if peer_saw_clean_end {
        // A Close must be answered, however much of the upload it has cut off.
        let is_answer =
            plan.transport.is_websocket() && (peer_finishes || plan.peer_end == PeerEnd::Complains);
        let owed = match plan.reply {
            None if is_answer => client.flushed,
            _ if is_dropped => client.sent,
            _ => plan.upload,
        };
        require(
            peer.received >= owed,
            "a clean end with bytes missing from the upload",
        )?;
        require(
            is_answer || ends_in_order,
            "a stream that was cut off showed the peer a clean end",
        )?;
    }

    // A drop is meant to end a long download, and one that has sent nothing has nothing to deliver.
    let must_deliver =
        is_dropped && ends_in_order && client.sent > 0 && plan.download() < SHORT_DOWNLOAD;
    require(
        !must_deliver || plan.peer_end != PeerEnd::Finishes || peer_saw_clean_end,
        "a dropped stream did not end in order",
    )?;

    let both_are_gentle = plan.peer_end == PeerEnd::Finishes
        && matches!(plan.client_end, ClientEnd::ReadsAll | ClientEnd::Closes);
    require(
        !both_are_gentle || (client.finished && peer_saw_clean_end),
        "a stream that neither end gave up did not finish",
    )
}

#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) dials: u64,
    finished: u64,
    reset: u64,
    most_open: usize,
    bytes: u64,
    cancelled_waits: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, record: &Record, open: usize) {
        self.dials += 1;
        self.finished += u64::from(record.finished);
        self.reset += u64::from(record.reset.is_some());
        self.most_open = self.most_open.max(open);
        self.bytes += record.sent + record.received;
        self.cancelled_waits += record.cancelled_waits;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} dials ({} finished, {} reset, {} dropped), up to {} open, {} MiB, {} waits cancelled",
            self.dials,
            self.finished,
            self.reset,
            self.dials - self.finished - self.reset,
            self.most_open,
            self.bytes >> 20,
            self.cancelled_waits,
        )
    }
}
