//! What the WebRTC tests cannot reach, since there a substream is started and announced at once.

use alloc::vec;

use super::*;

struct Finished(bool);

impl Entry for Finished {
    fn is_finished(&self) -> bool {
        self.0
    }
}

fn at(seconds: u64) -> Instant {
    Instant::from_origin(Duration::from_secs(seconds))
}

fn established(limits: Limits) -> Table<Finished> {
    let mut table = Table::new(&limits, at(0));
    table.establish();
    table
}

#[test]
fn an_open_with_no_substream_yet_has_its_deadline_and_counts_toward_the_cap() {
    let mut table = established(Limits::default());
    let timeout = Limits::default().connect_timeout();
    table.request_open(at(1)).unwrap();
    (1..MAX_SUBSTREAMS).for_each(|_| table.request_open(at(2)).unwrap());
    assert_eq!(table.request_open(at(2)), Err(OpenError::TooMany));
    assert!(!table.admit(|| (1, Finished(false))));
    assert_eq!(table.deadline(), Some(at(1) + timeout));

    table.insert(0, Finished(false));
    table.start_open(0);
    assert_eq!(table.take(Direction::Outbound), None);
    table.finish_open();
    assert_eq!(table.deadline(), Some(at(2) + timeout));
    assert_eq!(table.pending_opens(), MAX_SUBSTREAMS);
    assert_eq!(table.take(Direction::Outbound), Some(0));
    assert_eq!(table.pending_opens(), MAX_SUBSTREAMS - 1);
}

#[test]
fn a_substream_that_is_not_announced_holds_its_place_in_the_backlog_until_it_is_removed() {
    let mut table = established(Limits::default().with_inbound_substreams(2).unwrap());
    let admitted = [1, 2, 3].map(|id| table.admit(|| (id, Finished(false))));
    assert_eq!(admitted, [true, true, false]);
    table.announce(2);
    table.remove(1);
    assert!(table.admit(|| (4, Finished(false))));
    assert_eq!(table.take(Direction::Inbound), Some(2));
    assert_eq!(table.take(Direction::Inbound), None);
    assert_eq!(table.abandon_untaken(), [4]);
    assert!(!table.admit(|| (5, Finished(false))));
}

#[test]
fn a_reset_is_a_loss_to_the_unfinished_and_only_the_first_counts() {
    let mut table = established(Limits::default());
    table.insert(1, Finished(true));
    table.insert(2, Finished(false));
    table.take_changed();
    let (first, mut lost) = (Reset::new(ResetKind::Peer, "gone"), vec![]);
    for reset in [first.clone(), Reset::local()] {
        table.fail(reset, |id, _, loss| lost.push((id, loss.kind())));
    }
    assert_eq!(lost, [(2, ResetKind::ConnectionLost)]);
    assert_eq!(table.check_reset(), Err(first));
    assert_eq!(
        table.take_changed(),
        [Handle::Substream(2), Handle::Connection]
    );
}
