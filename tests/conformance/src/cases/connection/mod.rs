//! Connections and their substreams (rules 16 to 18), the frames beneath a substream, and bad
//! networks (rule 26).

mod bad_networks;
mod dialling;
mod framing;
mod handles;
mod last_handle;
mod late_frames;
mod open_and_accept;
mod opening;
mod session;
mod sharing;

pub(crate) use {
    bad_networks::*, dialling::*, framing::*, handles::*, last_handle::*, late_frames::*,
    open_and_accept::*, opening::*, sharing::*,
};

/// The list of these cases, in the form of `__stream_cases!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __connection_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
            26 connection {
                a_connection_that_cannot_deliver_resets [webrtc webtransport]
                after_a_long_outage_it_recovers_or_resets [webrtc webtransport]
                after_a_spell_with_no_poll_it_recovers_or_resets [webrtc webtransport]
                substreams_come_and_go_under_loss [webrtc webtransport]
                many_substreams_at_once_survive_loss [webrtc webtransport]
                a_short_outage_loses_nothing [tcp ws webrtc webtransport]
                a_bad_network_loses_no_byte [tcp tls ws wss webrtc webtransport]
            }
            5 connection {
                an_unframed_channel_sends_each_frame_in_one_message [webrtc]
            }
            7 connection {
                frames_may_come_split_or_joined [webrtc]
                a_frame_may_be_larger_than_ours [webrtc]
            }
            11 connection {
                both_fins_are_acknowledged_before_the_channel_closes [webrtc]
                close_ends_without_a_fin_ack [webrtc]
            }
            14 connection {
                a_dropped_unframed_channel_sends_what_it_accepted [webrtc]
            }
            16 connection {
                the_first_outbound_substream_is_the_handshake_channel [webrtc]
                each_open_yields_one_substream [webrtc webtransport]
                both_sides_open_at_once [webrtc webtransport]
                open_leaves_inbound_substreams_to_accept [webrtc webtransport]
                accept_leaves_outbound_substreams_to_open [webrtc webtransport]
                a_cancelled_open_leaves_its_substream_to_the_next [webrtc webtransport]
                open_and_accept_give_the_connections_reset [webrtc webtransport]
                a_thousand_substreams_in_turn_leave_nothing [webrtc webtransport]
                a_hundred_substreams_at_once_leave_nothing [webrtc webtransport]
                a_full_backlog_refuses_the_rest [webrtc webtransport]
                a_peer_that_vanishes_resets_the_connection [webrtc webtransport]
            }
            17 connection {
                an_unread_substream_leaves_the_others_running [webrtc webtransport]
                a_reset_substream_leaves_the_others_running [webrtc webtransport]
                a_closed_channels_late_frames_reach_no_substream [webrtc]
                a_bad_frame_resets_its_substream_alone [webrtc]
                overflow_resets_the_substream_that_holds_the_most [webrtc]
                substreams_take_turns_to_send [webrtc webtransport]
                a_waiter_outlives_the_task_that_polled_last [webrtc webtransport]
                clean_up_advances_through_any_handle [webrtc webtransport]
                a_local_reset_reaches_every_unfinished_substream [webrtc webtransport]
                a_peer_that_hangs_up_resets_every_handle [webrtc webtransport]
                a_hang_up_spares_a_substream_whose_ends_have_arrived [webrtc webtransport]
                handles_may_be_dropped_in_any_order [webrtc webtransport]
                the_last_handle_delivers_what_it_accepted [webrtc webtransport]
                the_last_handle_repeats_what_was_lost [webrtc webtransport]
                an_unframed_last_handle_repeats_what_was_lost [webrtc]
                the_last_handle_gives_up_on_a_peer_that_never_ends [webrtc webtransport]
            }
            18 connection {
                an_unreachable_peer_shows_as_a_reset [webrtc webtransport]
                a_wrong_certhash_resets_the_connection [webrtc webtransport]
                a_certhash_needs_a_current_and_short_lived_certificate [webtransport]
                a_refused_connect_resets_the_connection [webtransport]
                the_fingerprints_are_those_of_the_certificates [webrtc]
                the_handshake_version_is_the_one_asked_for [webrtc]
            }
        }
    };
}
pub(crate) use __connection_cases as connection_cases;
