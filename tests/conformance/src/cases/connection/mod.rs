//! Connections and their substreams (rules 16 to 18), and the frames beneath a substream.

mod dialling;
mod framing;
mod handles;
mod opening;
mod session;
mod sharing;

pub(crate) use {dialling::*, framing::*, handles::*, opening::*, sharing::*};

/// The list of these cases, in the form of `__stream_cases!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __connection_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
            5 connection {
                an_unframed_channel_sends_each_frame_in_one_message [webrtc]
            }
            7 connection {
                frames_may_come_split_or_joined [webrtc]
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
                each_open_yields_one_substream [webrtc]
                both_sides_open_at_once [webrtc]
                a_thousand_substreams_in_turn_leave_nothing [webrtc]
                a_hundred_substreams_at_once_leave_nothing [webrtc]
                a_full_backlog_refuses_the_rest [webrtc]
                a_peer_that_vanishes_resets_the_connection [webrtc]
            }
            17 connection {
                an_unread_substream_leaves_the_others_running [webrtc]
                a_reset_substream_leaves_the_others_running [webrtc]
                a_bad_frame_resets_its_substream_alone [webrtc]
                overflow_resets_the_substream_that_holds_the_most [webrtc]
                substreams_take_turns_to_send [webrtc]
                a_waiter_outlives_the_task_that_polled_last [webrtc]
                clean_up_advances_through_any_handle [webrtc]
                a_local_reset_reaches_every_unfinished_substream [webrtc]
                a_peer_that_hangs_up_resets_every_handle [webrtc]
                handles_may_be_dropped_in_any_order [webrtc]
            }
            18 connection {
                an_unreachable_peer_shows_as_a_reset [webrtc]
                a_wrong_certhash_resets_the_connection [webrtc]
                the_fingerprints_are_those_of_the_certificates [webrtc]
                the_handshake_version_is_the_one_asked_for [webrtc]
            }
        }
    };
}
pub(crate) use __connection_cases as connection_cases;
