//! Every state against every event (rules 9 to 15).

use platform_core::{ReceiveState, ResetKind, SendState, Stream, wire::SendFailure};
use scripted_wire::{Arrival, Peer, Task, TestStream, pair, reason};

const EVENTS: [&str; 11] = [
    "close_send",
    "begin_close",
    "reset",
    "consume",
    "drain",
    "stop",
    "fin",
    "rst",
    "send_fails",
    "protocol",
    "overflow",
];

/// A row is the events that lead to a state, then that state, then the state after each of
/// `EVENTS`, and last what a drop does to the wire where no task can take it over.
///
/// A state is the receiving side, the sending side, and the reset's kind if there is one.
/// Receiving: Open, Discarding, draininG, Closed, reseTting, Reset. Sending: Open, closinG, Closed,
/// Stopped, Reset. Kinds: peer, local, x for protocol, overflow. A `!` means that the wire was
/// aborted, and a `.` that it was dropped without that. The wire takes no bytes until `drain`.
const TABLE: &str = "
                         | OO   | OC   DC   RRl! OO   OO   OS   CO   RRp. ORp  RRx! RRo! | .
send                     | OO   | OG   DG   RRl! OO   OO   OS   CO   RRp. ORp  RRx! RRo! | !
data                     | OO   | OC   DC   RRl! OO   OO   OS   GO   TRp. ORp  TRx! RRo! | .
send close_send          | OG   | OG   DG   RRl! OG   OC   OS   CG   RRp. ORp  RRx! RRo! | !
close_send               | OC   | OC   DC   RRl! OC   OC   OC   CC.  RRp. ORp  RRx! RRo! | .
data close_send          | OC   | OC   DC   RRl! OC   OC   OC   GC.  TRp. ORp  TRx! RRo! | .
stop                     | OS   | OS   DS   RRl! OS   OS   OS   CS.  RRp. ORp  RRx! RRo! | .
send begin_close         | DG   | DG   DG   RRl! DG   DC   DS   CG   RRp. DRp  RRx! RRo! | !
begin_close              | DC   | DC   DC   RRl! DC   DC   DC   CC.  RRp. DRp  RRx! RRo! | .
stop begin_close         | DS   | DS   DS   RRl! DS   DS   DS   CS.  RRp. DRp  RRx! RRo! | .
data fin                 | GO   | GC.  CC.  RRl! CO   GO   GS.  GO   GO   GRp. GO   RRo! | .
data fin send close_send | GG   | GG   CG   RRl! CG   GC.  GS.  GG   GG   GRp. GG   RRo! | !
fin                      | CO   | CC.  CC.  RRl! CO   CO   CS.  CO   CO   CRp. CO   RRo! | .
fin send close_send      | CG   | CG   CG   RRl! CG   CC.  CS.  CG   CG   CRp. CG   RRo! | !
data fin close_send      | GC.  | GC.  CC.  GC.  CC.  GC.  GC.  GC.  GC.  GC.  GC.  GC.  | .
data fin stop            | GS.  | GS.  CS.  GS.  CS.  GS.  GS.  GS.  GS.  GS.  GS.  GS.  | .
fin close_send           | CC.  | CC.  CC.  CC.  CC.  CC.  CC.  CC.  CC.  CC.  CC.  CC.  | .
fin stop                 | CS.  | CS.  CS.  CS.  CS.  CS.  CS.  CS.  CS.  CS.  CS.  CS.  | .
data send_fails          | ORp  | ORp  DRp  RRp. ORp  ORp  ORp  GRp. TRp. ORp  TRp. ORp  | .
begin_close send_fails   | DRp  | DRp  DRp  RRp. DRp  DRp  DRp  CRp. RRp. DRp  RRp. DRp  | .
data fin send_fails      | GRp. | GRp. CRp. RRp. CRp. GRp. GRp. GRp. GRp. GRp. GRp. GRp. | .
fin send_fails           | CRp. | CRp. CRp. CRp. CRp. CRp. CRp. CRp. CRp. CRp. CRp. CRp. | .
data rst                 | TRp. | TRp. RRp. RRp. RRp. TRp. TRp. TRp. TRp. TRp. TRp. TRp. | .
rst                      | RRp. | RRp. RRp. RRp. RRp. RRp. RRp. RRp. RRp. RRp. RRp. RRp. | .
reset                    | RRl! | RRl! RRl! RRl! RRl! RRl! RRl! RRl! RRl! RRl! RRl! RRl! | !
";

fn apply(event: &str, stream: &mut TestStream, peer: &Peer) {
    match event {
        "send" => stream.send(b"out").unwrap(),
        "close_send" => stream.close_send(),
        "begin_close" => stream.begin_close(),
        "reset" => stream.reset(),
        "consume" => stream.consume(stream.read_buffer().bytes().len()).unwrap(),
        "drain" => peer.grant(100),
        "stop" => peer.fail_sends(SendFailure::Stopped),
        "data" => peer.say(b"in"),
        "fin" => peer.deliver(Arrival::End),
        "rst" => peer.deliver(Arrival::Failure(reason(ResetKind::Peer))),
        "send_fails" => peer.fail_sends(reason(ResetKind::Peer)),
        "protocol" => peer.deliver(Arrival::Failure(reason(ResetKind::Protocol))),
        "overflow" => peer.fail_sends(reason(ResetKind::Overflow)),
        other => panic!("no event is called {other}"),
    }
    let ended = Task::default().settle(stream);
    assert_eq!(ended, peer.script().dropped, "Ended, once the wire is gone");
}

fn reach(path: &str) -> (TestStream, Peer) {
    let (mut stream, peer) = pair(8, 8);
    for event in path.split_whitespace() {
        apply(event, &mut stream, &peer);
    }
    (stream, peer)
}

fn wire_state(peer: &Peer) -> &'static str {
    let script = peer.script();
    match (script.aborted, script.dropped) {
        (true, true) => "!",
        (false, true) => ".",
        (false, false) => "",
        (true, false) => panic!("an aborted wire was kept"),
    }
}

fn state(stream: &TestStream, peer: &Peer) -> String {
    let status = stream.status();
    let receive = match status.receive {
        ReceiveState::Open => "O",
        ReceiveState::Discarding => "D",
        ReceiveState::Draining => "G",
        ReceiveState::Closed => "C",
        ReceiveState::Resetting => "T",
        ReceiveState::Reset => "R",
    };
    let send = match status.send {
        SendState::Open => "O",
        SendState::Closing => "G",
        SendState::Closed => "C",
        SendState::Stopped => "S",
        SendState::Reset => "R",
    };
    let kind = status.reset.map_or("", |reset| match reset.kind() {
        ResetKind::Peer => "p",
        ResetKind::Local => "l",
        ResetKind::Protocol => "x",
        ResetKind::Overflow => "o",
        other => panic!("nothing scripted {other:?}"),
    });
    [receive, send, kind, wire_state(peer)].concat()
}

fn rows() -> impl Iterator<Item = [&'static str; 4]> {
    TABLE.lines().skip(1).map(|row| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        cells.try_into().unwrap()
    })
}

#[test]
fn every_state_meets_every_event() {
    for [path, start, outcomes, on_drop] in rows() {
        let (stream, peer) = reach(path);
        assert_eq!(state(&stream, &peer), start, "after [{path}]");
        drop(stream);
        assert_eq!(wire_state(&peer), on_drop, "after [{path}], a drop");

        let outcomes: Vec<_> = outcomes.split_whitespace().collect();
        assert_eq!(outcomes.len(), EVENTS.len());
        for (event, expected) in EVENTS.iter().zip(outcomes) {
            let (mut stream, peer) = reach(path);
            apply(event, &mut stream, &peer);
            assert_eq!(state(&stream, &peer), expected, "after [{path}], {event}");
        }
    }
}

#[test]
fn the_table_has_a_row_for_every_state_that_it_reaches() {
    let starts: Vec<_> = rows().map(|row| &row[1][..2]).collect();
    for outcome in rows().flat_map(|row| row[2].split_whitespace()) {
        assert!(starts.contains(&&outcome[..2]), "no row for {outcome}");
    }
}

#[test]
fn a_stream_is_finished_only_once_its_end_is_acknowledged() {
    let (mut stream, peer) = reach("fin");
    peer.script().awaiting_acknowledgement = true;
    apply("close_send", &mut stream, &peer);
    assert_eq!(state(&stream, &peer), "CC");
    assert!(!stream.status().finished);
    peer.change(|script| script.awaiting_acknowledgement = false);
    assert!(Task::default().settle(&mut stream));
    assert!(stream.status().finished);
}

#[test]
fn a_wire_that_miscounts_gains_no_credit_and_causes_no_panic() {
    for count in [0, 4, usize::MAX] {
        let (mut stream, peer) = pair(8, 8);
        peer.script().false_count = Some(count);
        stream.send(b"out").unwrap();
        assert!(Task::default().settle(&mut stream));
        assert_eq!(stream.status().reset.unwrap().kind(), ResetKind::Io);
        assert_eq!(wire_state(&peer), "!");
    }

    let (mut stream, peer) = reach("send");
    peer.script().false_held = usize::MAX;
    apply("drain", &mut stream, &peer);
    assert_eq!(stream.writable_bytes(), 5);
    peer.script().false_held = 0;
    Task::default().settle(&mut stream);
    assert_eq!(stream.writable_bytes(), 8);
}
