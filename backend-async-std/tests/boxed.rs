//! A boxed platform passes on every method of the backend inside it.

use async_std::task::block_on;
use backend_async_std::AsyncStdPlatform;
use platform_conformance::{Backend, Outcome, Transport, Trial, native};
use platform_core::BoxedPlatform;

const TRANSPORTS: &[Transport] = &[
    Transport::Tcp,
    Transport::Ws,
    Transport::Wss,
    #[cfg(feature = "webrtc")]
    Transport::WebRtc,
];

#[test]
fn it_passes_a_case_for_each_method() {
    for name in [
        "platform::now_keeps_pace_with_real_time",
        "platform::unix_time_is_the_wall_clock",
        "platform::a_sleep_never_ends_early",
        "platform::a_dropped_sleep_frees_its_timer",
        "platform::random_bytes_fill_any_buffer",
        "platform::spawned_tasks_run_side_by_side",
        "platform::yield_now_gives_way_and_returns",
        "tcp::a_dial_has_the_platforms_limits",
        "tcp::no_sequence_of_calls_goes_wrong",
        "ws::a_dropped_dial_frees_its_socket",
        "ws::one_send_is_one_message_of_its_kind",
        "wss::a_wrong_pin_fails_the_dial",
        "wss::bytes_are_counted_without_framing",
        #[cfg(feature = "webrtc")]
        "webrtc::close_flushes_and_ends_both_directions",
    ] {
        let report = native::run(Trial::find(name).unwrap(), block_on, |authority| {
            let builder = AsyncStdPlatform::builder().without_system_roots();
            let boxed = BoxedPlatform::new(builder.add_roots_pem(authority).unwrap().build());
            Backend::new(boxed).transports(TRANSPORTS)
        });
        assert_eq!(report.outcome, Outcome::Passed, "{name}");
    }
}
