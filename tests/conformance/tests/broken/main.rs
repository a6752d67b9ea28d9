//! The proof that the suite can fail: backends with one fault each, and the case that catches it.

mod frames;
mod outcomes;
mod platform;
mod reach;
mod stream;
#[path = "../wire/tcp_wire.rs"]
mod tcp_wire;
mod wire;

use std::time::Duration;

use platform::Faulty;
use platform_conformance::{
    Backend, Capability, Outcome, RULES, Transport, Trial,
    native::{self, Task},
};
use platform_core::Need;

fn block_on(case: Task) {
    tokio::runtime::Runtime::new().unwrap().block_on(case);
}

/// Runs a trial on the backend with this fault, after `declare` has had its say.
fn run(
    fault: Fault,
    trial: &str,
    declare: impl FnOnce(Backend) -> Backend + Send + 'static,
) -> Outcome {
    let backend = move |authority: &str| {
        let backend = Backend::new(Faulty::new(fault, authority)).must_honour(
            &[Need::Alpn, Need::Pin, Need::Proxy, Need::KeepAlive],
            Transport::ALL,
        );
        declare(backend.transports(&[
            Transport::Tcp,
            Transport::Tls,
            Transport::Ws,
            Transport::Wss,
        ]))
    };
    native::run(Trial::find(trial).unwrap(), block_on, backend).outcome
}

fn assert_caught(fault: Fault, rule: u8, trial: &str, evidence: &str) {
    assert_eq!(Trial::find(trial).unwrap().rule().number, rule);
    let attempt = |backend: Fault, seconds| {
        run(backend, trial, move |backend| {
            let backend = backend.patience(Duration::from_secs(seconds));
            match fault {
                Fault::NeverOverflows => backend.lacks(Capability::SlowsPeer, Transport::ALL),
                _ => backend,
            }
        })
    };
    // Without its fault the same backend passes, so the fault is what is caught.
    if fault != Fault::NeverOverflows {
        assert_eq!(attempt(Fault::None, 60), Outcome::Passed);
    }
    // Some faults show as a hang, so the first try is short. A slow machine can cut it off before
    // it has reached the fault.
    let caught = |outcome: &Outcome| matches!(outcome, Outcome::Failed(f) if f.contains(evidence));
    let mut outcome = attempt(fault, 1);
    if !caught(&outcome) && outcome != Outcome::Passed {
        outcome = attempt(fault, 60);
    }
    // It can also hold a timer back for a whole spell, in which the stream then looks idle.
    for _ in 0..3 {
        if fault == Fault::PollsOnATimer && outcome == Outcome::Passed {
            outcome = attempt(fault, 60);
        }
    }
    assert!(caught(&outcome), "{outcome:?}");
}

/// Each line is a fault, the rule that it breaks, the case that catches it, and what that says.
macro_rules! faults {
    ($($fault:ident $rule:literal $trial:literal $evidence:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Fault {
            None,
            /// Slow, which breaks no rule.
            Trickles,
            /// It says so, which breaks no rule either.
            HonoursOnlyAlpn,
            $($fault,)+
        }

        const BROKEN_RULES: &[u8] = &[$($rule),+];

        #[allow(non_snake_case, reason = "each test has its fault's name")]
        mod catches {$(
            #[test]
            fn $fault() {
                super::assert_caught(super::Fault::$fault, $rule, $trial, $evidence);
            }
        )+}
    };
}

faults! {
    ReadsOnlyWhenFlushed 1 "tcp::a_wait_to_send_also_receives" "input while sending is blocked"
    SpinsAndNeverReads 1 "tcp::a_wait_never_consumes" "100 unread bytes, but saw a hang"
    AsksTheSocketInAGetter 2 "tcp::credit_and_resets_show_only_in_an_update" "was not polled"
    KeepsTheFirstWaker 3 "tcp::input_wakes_the_latest_waker" "to be woken for input"
    SendDoesNotWake 3 "tcp::a_send_wakes_a_pending_update" "to be woken for a send"
    ConsumeDoesNotWake 3 "tcp::a_consume_wakes_a_pending_update" "to be woken for a consume"
    DoesNotReportCredit 3 "tcp::an_update_is_ready_when_something_changes" "after a pending update"
    SpinsWhilePending 3 "tcp::a_stream_that_waits_for_credit_is_idle" "no busy loop"
    SpinsWhenFull 3 "ws::a_stream_that_waits_for_input_is_idle" "no busy loop with a full read"
    SpinsAfterItsFin 3 "tcp::a_stream_is_idle_after_our_end" "no busy loop after `close_send`"
    SpinsWhileDiscarding 3 "ws::a_stream_is_idle_after_our_end" "no busy loop after `begin_close`"
    PollsOnATimer 3 "tcp::a_stream_that_waits_for_input_is_idle" "no busy loop"
    NeverYields 3 "ws::a_busy_stream_lets_other_tasks_run" "to yield now and then"
    GivesEndedOnce 4 "tcp::a_stream_reset_locally_gives_ended" "a later update"
    TakesPartOfASend 5 "tcp::a_send_above_the_credit_changes_nothing" "after a refused send"
    PanicsAboveTheCredit 5 "tcp::no_sequence_of_calls_goes_wrong" "expected no panic"
    DropsDataAfterClose 5 "tcp::a_closed_side_refuses_data" "the send to be Err(Closed)"
    SwapsTheHalvesOfItsRing 5 "tcp::sends_of_any_size_arrive_intact" "the hash"
    QueuesWithoutBound 6 "tcp::a_stalled_reader_stops_the_sender" "a peer that does not read"
    ChargesForFrameHeaders 6 "ws::credit_is_conserved" "add up to the capacity"
    LeavesBytesInALibrary 6 "tcp::flushed_bytes_need_no_further_poll" "reach Received"
    HidesABuffer 6 "tcp::credit_returns_only_for_bytes_that_left" "whose credit has returned"
    ClampsTheSendBuffer 6 "tcp::a_large_buffer_takes_one_send" "the credit to be 1048576"
    ClampsTheReadBuffer 7 "tcp::a_large_buffer_holds_one_frame" "the capacity to be 1048576"
    ReadsWithoutBound 7 "tcp::a_full_buffer_slows_the_peer" "the peer to be slowed"
    NeverOverflows 7 "tcp::a_peer_that_cannot_be_slowed_overflows" "expected an overflow"
    TakesAFullBufferForTheEnd 7 "tcp::a_full_buffer_is_not_the_end" "an open stream"
    IgnoresTheDialsLimits 7 "tcp::a_full_buffer_is_not_the_end" "exactly a full buffer"
    ClampsAConsume 7 "tcp::consuming_too_much_changes_nothing" "the consume to be Err"
    ShowsClosedEarly 8 "tcp::closed_shows_after_the_last_byte" "with every byte unread"
    FinOvertakesData 9 "tcp::a_fin_follows_the_last_byte" "the end Some(Fin)"
    SendsNoFin 9 "tcp::a_fin_follows_the_last_byte" "the peer to reach Ended"
    ShutsDownBothWays 9 "tcp::reading_goes_on_after_our_end" "end"
    ClosesAtThePeersFin 9 "tcp::sending_goes_on_after_the_peers_end" "an open sending side"
    ClaimsHalfClose 10 "ws::only_websocket_cannot_signal_a_half_close" "to be false"
    CloseSendWritesAClose 10 "ws::close_send_writes_no_close_frame" "Close(Some(1000))"
    TakesAnyCloseAsClean 10 "wss::any_other_close_code_is_a_reset" "to end in a reset"
    CloseDoesNotWait 11 "tcp::close_waits_for_the_peers_end" "to wait for the peer's end"
    CloseWaitsForEver 11 "tcp::close_gives_up_a_peer_that_never_ends" "to end by itself"
    CloseKeepsInput 11 "tcp::close_discards_input" "`Discarding`"
    ShowsAResetAsTheEnd 12 "tcp::the_peer_resets_an_idle_stream" "to end in a reset"
    KeepsTheLastReason 12 "tcp::the_first_reason_stays" "the reason to be"
    SwallowsSendsAfterAReset 13 "tcp::a_failed_send_does_not_make_a_clean_end" "to fail, but saw a hang"
    ForgetsAFailedSend 13 "tcp::a_failed_send_does_not_make_a_clean_end" "to end in a reset"
    ResetDiscardsTheReply 13 "tcp::unread_bytes_outlast_the_peers_reset" "the reply unread"
    ResetSendsFin 14 "tcp::reset_aborts_a_flushed_stream" "an abort, but saw Some(Fin)"
    ResetWaitsForAPoll 14 "tcp::reset_aborts_a_new_stream" "a reset at once"
    AbortDoesNothing 14 "tcp::reset_aborts_after_our_end" "an RST after the FIN"
    DropDiscardsTheQueue 14 "tcp::drop_delivers_what_is_unflushed" "the peer to get 1000 bytes"
    NeverLingers 14 "tcp::drop_delivers_to_a_stalled_peer" "the end Some(Reset)"
    ClosesTheSocketAtADrop 14 "tcp::drop_delivers_to_a_slow_peer_that_talks" "the end Some(Reset)"
    PassesACutOffForTheWhole 14 "tcp::drop_in_the_middle_of_a_send_aborts" "an abort, but saw Some(Fin)"
    DropAlwaysAborts 14 "ws::drop_after_a_flushed_end_closes_in_order" "expected the peer to"
    AbortsAtADropAfterItsFin 14 "tcp::a_backlog_outlasts_a_drop_after_our_end" "Some(Reset)"
    AbortsWhenFinished 14 "tcp::a_backlog_outlasts_a_drop_when_finished" "Some(Reset)"
    ResetsAFinishedStream 15 "tcp::a_finished_stream_is_not_reset" "stays finished"
    DropLeaksTheSocket 15 "ws::a_dropped_stream_frees_its_socket" "reach Gone"
    ClaimsEveryTransport 19 "platform::supports_agrees_with_the_dials" "to be false"
    HidesWhyADialFailed 19 "wss::an_untrusted_certificate_fails" "one of [Tls]"
    NeverTimesOut 19 "ws::a_silent_peer_times_out" "the dial to time out"
    IgnoresTheDialsTimeout 19 "ws::a_silent_peer_times_out" "still pending"
    DropsThePath 19 "ws::the_request_has_the_host_and_path_dialled" "the target"
    DialOutlivesItsFuture 19 "ws::a_dropped_dial_frees_its_socket" "the socket to close"
    FollowsTheWallClock 20 "platform::now_never_goes_back" "never to go back"
    TakesMillisForMicros 20 "platform::now_keeps_pace_with_real_time" "`now` to advance"
    GivesUptimeAsUnixTime 20 "platform::unix_time_is_the_wall_clock" "a time within"
    RoundsATimerDown 20 "platform::a_sleep_never_ends_early" "no earlier than due"
    TimerOverflows 20 "platform::a_sleep_takes_any_duration" "to go on"
    TimerOutlivesItsFuture 20 "platform::a_dropped_sleep_frees_its_timer" "let go of its waker"
    FillsOnly64Kib 21 "platform::random_bytes_fill_any_buffer" "to be filled"
    SeedsEachCallAlike 21 "platform::random_bytes_neither_repeat_nor_lean" "to repeat"
    PollsATaskOnce 22 "platform::spawned_tasks_run_side_by_side" "every task"
    YieldDoesNothing 22 "platform::yield_now_gives_way_and_returns" "to give way"
    SendsTextAsBinary 24 "ws::one_send_is_one_message_of_its_kind" "the messages"
    DropsEmptyMessages 24 "wss::one_send_is_one_message_of_its_kind" "the messages"
    QueuesMessagesWithoutBound 25 "ws::a_stalled_reader_stops_messages" "to stop `send`"
    ForgetsTheCloseCode 25 "ws::a_close_carries_its_code_and_reason" "4001"
    IgnoresTheRequest 23 "ws::headers_are_sent_or_the_dial_fails" "the header Authorization"
    DialsPastWhatItLacks 23 "ws::the_chosen_subprotocol_is_told" "to be refused, but saw a stream"
    IgnoresAPin 23 "ws::what_makes_no_sense_is_refused" "Some(Unsupported)"
    HidesTheSubprotocol 23 "ws::the_chosen_subprotocol_is_told" "the subprotocol"
    KeepsOnlyTheWords 23 "ws::a_refusal_has_its_status_and_headers" "the status"
    TakesACutForTheEnd 27 "tls::an_end_with_no_close_notify_is_a_reset" "to end in a reset"
    OffersNoProtocol 27 "tls::the_agreed_protocol_is_told" "the protocol"
    TrustsTheRootsOverAPin 27 "wss::a_wrong_pin_fails_the_dial" "the dial to fail"
    NeedsTheRootsBesideAPin 27 "tls::a_pin_takes_the_place_of_the_roots" "the dial to succeed"
    RefusesWhatItDeclared 27 "tls::a_wrong_pin_fails_the_dial" "Pin to be honoured"
    StopsClaimingAPin 27 "tls::a_wrong_pin_fails_the_dial" "`honours` to have Pin"
    ResolvesForTheProxy 28 "tcp::a_socks_proxy_gets_the_name_and_the_credentials" "told the name"
    GoesRoundAFailedProxy 28 "ws::a_failed_proxy_has_no_fall_back" "the dial to fail"
    BlamesTheProxyForAll 28 "tcp::the_peers_failure_is_not_the_proxys" "to be Refused"
    NeverProbes 29 "ws::a_peer_that_vanishes_is_given_up" "the peer to be given up"
    GivesUpWithNoProbe 29 "ws::a_quiet_peer_is_kept" "an open stream"
    TakesAFullBufferForSilence 29 "ws::a_slow_caller_is_no_silence" "an open stream"
    HidesThePeersAddress 30 "tcp::the_address_reached_is_told" "the peer's address"
    CountsOnlyAtTheDial 30 "wss::bytes_are_counted_without_framing" "the counts to be"
    ForgetsToRegister 31 "tcp::a_streams_life_is_counted" "what is open"
    OutlastsANetworkChange 32 "tcp::a_network_change_resets_a_stream_and_wakes_it" "to be woken"
    SpawnsPastTheRegistry 33 "platform::a_shutdown_drops_every_task" "the tasks to be 1"
    StopsLingeringAtAShutdown 33 "tcp::a_shutdown_waits_for_a_dropped_stream" "to wait for the stream"
}

#[test]
fn every_rule_has_a_broken_backend() {
    // Connections need WebRTC, and have theirs in `broken_connections`.
    for rule in RULES.iter().filter(|r| !matches!(r.number, 16..=18 | 26)) {
        assert!(BROKEN_RULES.contains(&rule.number), "{rule:?}");
    }
}
