//! How declarations, hangs and passes become outcomes.

use std::{sync::mpsc, time::Duration};

use platform_conformance::{Backend, Capability, Deviation, Outcome, Transport, Trial, native};

use crate::{Fault, platform::Faulty, run, wire::TRICKLE};

const CASE: &str = "consuming_too_much_changes_nothing";
const TRIAL: &str = "tcp::consuming_too_much_changes_nothing";

fn deviating(fault: Fault, deviation: Deviation) -> Outcome {
    run(fault, TRIAL, |backend| backend.deviates(deviation))
}

#[track_caller]
fn assert_fails(outcome: Outcome, text: &str) {
    let says = matches!(&outcome, Outcome::Failed(failure) if failure.contains(text));
    assert!(says, "{outcome:?}");
}

#[test]
fn a_listed_failure_is_a_known_deviation() {
    let listed = Deviation::new(CASE, "it clamps");
    for deviation in [listed.clone(), listed.intermittent()] {
        let outcome = deviating(Fault::ClampsAConsume, deviation);
        let known = matches!(&outcome, Outcome::KnownDeviation(t) if t.starts_with("it clamps ("));
        assert!(known, "{outcome:?}");
    }
}

#[test]
fn a_deviation_that_passes_fails_unless_it_is_intermittent() {
    let listed = Deviation::new(CASE, "it clamps");
    assert_fails(
        deviating(Fault::None, listed.clone()),
        "take it off the list",
    );
    assert_eq!(
        deviating(Fault::None, listed.intermittent()),
        Outcome::Passed
    );
}

#[test]
fn a_deviation_covers_only_the_failure_that_it_names() {
    let listed = |text| Deviation::new(CASE, "it clamps").failing_with(text);
    let outcome = deviating(Fault::ClampsAConsume, listed("the consume to be Err"));
    assert!(matches!(outcome, Outcome::KnownDeviation(_)), "{outcome:?}");
    assert_fails(
        deviating(Fault::ClampsAConsume, listed("a hang")),
        "covers only a failure with \"a hang\"",
    );
}

#[test]
fn a_deviation_covers_only_its_transports() {
    let elsewhere = Deviation::new(CASE, "it clamps").on(&[Transport::Ws]);
    assert_fails(
        deviating(Fault::ClampsAConsume, elsewhere),
        "expected the consume",
    );
}

#[test]
fn a_deviation_for_no_case_fails() {
    assert_fails(
        deviating(Fault::None, Deviation::new("no_such_case", "")),
        "`no_such_case`",
    );
}

#[test]
fn what_a_backend_lacks_is_not_applicable() {
    let lacking = |backend: Backend| backend.lacks(Capability::Ipv6, &[Transport::Tcp]);
    let outcome = run(Fault::None, "tcp::an_ipv6_address_is_dialled", lacking);
    assert_eq!(
        outcome,
        Outcome::NotApplicable("the backend lacks Ipv6".into())
    );
    let outcome = run(Fault::None, "ws::an_ipv6_address_is_dialled", lacking);
    assert_eq!(outcome, Outcome::Passed);
    let outcome = run(Fault::None, "webrtc::an_ipv6_address_is_dialled", lacking);
    assert_eq!(
        outcome,
        Outcome::NotApplicable("the backend has no webrtc".into())
    );
}

#[test]
fn a_need_that_is_refused_and_not_claimed_is_not_applicable() {
    for (trial, need) in [
        ("ws::the_chosen_subprotocol_is_told", "Subprotocols"),
        ("ws::one_send_is_one_message_of_its_kind", "Messages"),
    ] {
        let outcome = run(Fault::HonoursOnlyAlpn, trial, |backend| backend);
        let why = format!("the backend refuses {need}");
        assert_eq!(outcome, Outcome::NotApplicable(why));
    }
}

#[test]
fn a_transport_cannot_be_left_out_silently() {
    use Transport::{Tcp, Tls, Ws, Wss};
    const TRIAL: &str = "platform::supports_agrees_with_the_dials";
    let listing = |list: &'static [Transport]| {
        run(Fault::None, TRIAL, move |backend| backend.transports(list))
    };
    assert_fails(listing(&[Tcp, Tls]), "/ws to be false");
    assert_fails(listing(&[Tcp, Ws, Wss]), "/tls to be false");
}

#[test]
fn a_case_that_makes_progress_may_outlast_the_patience() {
    // The case sends 20 bytes, which also takes longer than a thread may be blocked.
    let impatient = |backend: Backend| backend.patience(9 * TRICKLE);
    let outcome = run(
        Fault::Trickles,
        "tcp::a_buffer_of_one_byte_works",
        impatient,
    );
    assert_eq!(outcome, Outcome::Passed);
}

#[test]
fn a_blocked_thread_is_a_failure_that_names_its_rule() {
    let (release, released) = mpsc::channel::<()>();
    // The case is polled once, and then its thread is stuck as in a call that does not return.
    let stuck = move |mut case: native::Task| {
        crate::block_on(Box::pin(async move {
            let _ = futures::FutureExt::now_or_never(&mut case);
            let _ = released.recv();
        }));
    };
    let backend = |authority: &str| {
        Backend::new(Faulty::new(Fault::NeverTimesOut, authority))
            .transports(&[Transport::Ws])
            .patience(Duration::from_millis(200))
    };
    let trial = Trial::find("ws::a_silent_peer_times_out").unwrap();
    let report = native::run(trial, stuck, backend).to_string();
    drop(release);
    assert!(report.starts_with("rule 19 ("), "{report}");
    assert!(report.ends_with("the thread blocked for 400ms"), "{report}");
}
