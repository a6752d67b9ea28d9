//! The cases. Each is an `async fn(&Lab<'_>) -> Check`, and is listed here under its rule.

pub(crate) mod closing;
pub(crate) mod connection;
pub(crate) mod dialling;
pub(crate) mod dropping;
pub(crate) mod flat;
pub(crate) mod lifecycle;
pub(crate) mod messages;
pub(crate) mod reach;
pub(crate) mod receiving;
pub(crate) mod resets;
pub(crate) mod sending;
pub(crate) mod services;
pub(crate) mod upgrade;
pub(crate) mod wakers;
pub(crate) mod websocket;

/// Calls the macro `$then` with `$arguments` and the list: for each rule its number and module, and
/// for each case its function and the transports that it is about.
#[doc(hidden)]
#[macro_export]
macro_rules! __stream_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
            1 flat {
                a_wait_to_read_also_sends [tcp tls ws wss webrtc webtransport]
                a_wait_to_send_also_receives [tcp tls ws wss webtransport]
                a_wait_never_consumes [tcp tls ws wss webrtc webtransport]
                a_ping_is_answered [ws wss]
                both_directions_saturate_at_once [tcp tls ws wss webrtc webtransport]
            }
            2 flat {
                input_shows_only_in_an_update [tcp tls ws wss webrtc webtransport]
                credit_and_resets_show_only_in_an_update [tcp tls ws wss webrtc webtransport]
            }
            3 wakers {
                input_wakes_the_latest_waker [tcp tls ws wss webrtc webtransport]
                credit_wakes_the_latest_waker [tcp tls ws wss webrtc webtransport]
                a_send_wakes_a_pending_update [tcp tls ws wss webrtc webtransport]
                a_consume_wakes_a_pending_update [tcp tls ws wss webrtc webtransport]
                an_update_is_ready_when_something_changes [tcp tls ws wss webrtc webtransport]
                cancelled_waits_lose_nothing [tcp tls ws wss webrtc webtransport]
                a_stream_that_waits_for_input_is_idle [tcp tls ws wss webrtc webtransport]
                a_stream_that_waits_for_credit_is_idle [tcp tls ws wss webrtc webtransport]
                a_half_closed_stream_is_idle [tcp tls webrtc webtransport]
                a_stream_is_idle_after_our_end [tcp tls ws wss webrtc webtransport]
                a_busy_stream_lets_other_tasks_run [tcp tls ws wss webrtc webtransport]
            }
            4 flat {
                a_finished_stream_gives_ended [tcp tls ws wss webrtc webtransport]
                a_stream_reset_by_the_peer_gives_ended [tcp tls ws wss webrtc webtransport]
                a_stream_reset_locally_gives_ended [tcp tls ws wss webrtc webtransport]
            }
            5 sending {
                a_send_costs_exactly_its_length [tcp tls ws wss webrtc webtransport]
                a_send_above_the_credit_changes_nothing [tcp tls ws wss webrtc webtransport]
                a_closed_side_refuses_data [tcp tls ws wss webrtc webtransport]
                a_reset_stream_refuses_data [tcp tls ws wss webrtc webtransport]
                sends_of_any_size_arrive_intact [tcp tls ws wss webrtc webtransport]
                no_sequence_of_calls_goes_wrong [tcp tls ws wss webrtc webtransport]
            }
            6 sending {
                a_stalled_reader_stops_the_sender [tcp tls ws wss webrtc webtransport]
                credit_is_conserved [tcp tls ws wss webrtc webtransport]
                flushed_bytes_need_no_further_poll [tcp tls ws wss webrtc webtransport]
                credit_returns_only_for_bytes_that_left [tcp tls ws wss webrtc webtransport]
                a_buffer_of_one_byte_works [tcp tls ws wss webrtc webtransport]
                a_large_buffer_takes_one_send [tcp tls ws wss webrtc webtransport]
            }
            7 receiving {
                reads_of_any_size_are_intact [tcp tls ws wss webrtc webtransport]
                a_frame_gathers_in_place [tcp tls ws wss webrtc webtransport]
                a_large_buffer_holds_one_frame [tcp tls ws wss webrtc webtransport]
                a_full_buffer_is_not_the_end [tcp tls ws wss webrtc webtransport]
                consuming_too_much_changes_nothing [tcp tls ws wss webrtc webtransport]
                a_full_buffer_slows_the_peer [tcp tls ws wss webtransport]
                a_peer_that_cannot_be_slowed_overflows [tcp tls ws wss webrtc]
            }
            7 websocket {
                messages_of_every_form_are_bytes [ws wss]
                a_message_above_the_limit_resets [ws wss]
                a_claim_of_a_huge_frame_resets [ws wss]
            }
            8 receiving {
                closed_shows_after_the_last_byte [tcp tls ws wss webrtc webtransport]
                a_cut_off_frame_fails_its_wait [tcp tls ws wss webrtc webtransport]
                a_slow_reader_gets_every_byte_before_the_end [tcp tls ws wss webrtc webtransport]
            }
            9 closing {
                a_fin_follows_the_last_byte [tcp tls webrtc webtransport]
                reading_goes_on_after_our_end [tcp tls webrtc webtransport]
                sending_goes_on_after_the_peers_end [tcp tls webrtc webtransport]
                both_ends_may_cross [tcp tls webrtc webtransport]
                close_send_may_be_repeated [tcp tls ws wss webrtc webtransport]
                the_peer_can_stop_our_sending [ws wss webrtc webtransport]
                a_flush_fails_if_a_stop_left_bytes_unsent [ws wss webrtc webtransport]
                a_flush_fails_if_a_stop_left_a_small_buffer_unsent [ws wss webrtc webtransport]
            }
            10 websocket {
                only_websocket_cannot_signal_a_half_close [tcp tls ws wss webrtc webtransport]
                close_send_writes_no_close_frame [ws wss]
                a_normal_close_is_clean_and_answered [ws wss]
                any_other_close_code_is_a_reset [ws wss]
                an_end_with_no_close_is_a_reset [ws wss]
            }
            11 closing {
                close_flushes_and_ends_both_directions [tcp tls ws wss webrtc webtransport]
                close_discards_input [tcp tls ws wss webrtc webtransport]
                close_waits_for_the_peers_end [tcp tls ws wss webrtc webtransport]
                close_may_follow_the_peers_end [tcp tls ws wss webrtc webtransport]
                close_fails_on_a_reset [tcp tls ws wss webrtc webtransport]
                close_gives_up_a_peer_that_never_ends [tcp tls ws wss]
                close_gives_up_a_peer_that_never_reads [tcp tls ws wss]
            }
            12 resets {
                the_peer_resets_an_idle_stream [tcp tls ws wss webrtc webtransport]
                the_peer_resets_a_stalled_stream [tcp tls ws wss webtransport]
                the_peer_resets_after_our_end [tcp tls ws wss webrtc webtransport]
                a_channel_closed_with_no_fin_is_a_reset [webrtc]
                the_first_reason_stays [tcp tls ws wss webrtc webtransport]
                a_clean_end_that_is_read_late_is_no_reset [tcp tls ws wss webrtc webtransport]
            }
            12 websocket {
                a_protocol_violation_resets [ws wss]
                text_that_is_not_utf8_resets [ws wss]
            }
            13 resets {
                unread_bytes_outlast_the_peers_reset [tcp tls ws wss webrtc webtransport]
                a_failed_send_does_not_make_a_clean_end [tcp tls ws wss webrtc webtransport]
                a_reply_outlasts_a_failed_send [tcp tls ws wss webrtc webtransport]
                a_clean_end_outlasts_a_later_reset [tcp tls webrtc]
                a_local_reset_discards_both_buffers [tcp tls ws wss webrtc webtransport]
            }
            14 dropping {
                reset_aborts_a_new_stream [tcp tls ws wss webrtc webtransport]
                reset_aborts_a_flushed_stream [tcp tls ws wss webrtc webtransport]
                reset_aborts_a_stalled_stream [tcp tls ws wss webrtc webtransport]
                reset_aborts_a_closing_stream [tcp tls ws wss webrtc webtransport]
                reset_aborts_after_the_peers_end [tcp tls webrtc webtransport]
                reset_aborts_after_our_end [tcp tls ws wss]
                drop_ends_a_new_stream [tcp tls ws wss webrtc webtransport]
                drop_ends_a_flushed_stream [tcp tls ws wss webrtc webtransport]
                drop_delivers_what_is_unflushed [tcp tls ws wss webrtc webtransport]
                drop_delivers_to_a_stalled_peer [tcp tls ws wss webrtc webtransport]
                drop_ends_a_closing_stream [tcp tls ws wss webrtc webtransport]
                drop_ends_after_the_peers_end [tcp tls webrtc webtransport]
                drop_delivers_to_a_slow_peer_that_talks [tcp tls ws wss webrtc webtransport]
                drop_in_the_middle_of_a_send_aborts [tcp tls ws wss webrtc webtransport]
                close_send_makes_a_cancelled_send_whole [tcp tls ws wss webrtc webtransport]
                reset_after_our_end_stops_the_peer [tcp tls ws wss webrtc webtransport]
                drop_after_a_flushed_end_closes_in_order [tcp tls ws wss webrtc webtransport]
                drop_when_finished_loses_nothing [tcp tls webrtc webtransport]
                a_backlog_outlasts_a_drop_after_our_end [tcp tls]
                a_backlog_outlasts_a_drop_when_finished [tcp tls]
            }
            15 dropping {
                a_second_reset_does_nothing [tcp tls ws wss webrtc webtransport]
                a_finished_stream_is_not_reset [tcp tls ws wss webrtc webtransport]
                a_dropped_stream_frees_its_socket [tcp tls ws wss]
                late_events_do_not_reach_a_new_stream [tcp tls ws wss webrtc webtransport]
            }
            19 dialling {
                supports_agrees_with_the_dials [platform]
                an_ipv6_address_is_dialled [tcp tls ws wss webrtc webtransport]
                a_name_is_dialled [tcp tls ws wss webtransport]
                a_dial_has_the_platforms_limits [tcp tls ws wss]
                the_request_has_the_host_and_path_dialled [ws wss]
                a_closed_port_is_refused [tcp tls ws wss]
                a_plain_http_reply_fails_the_handshake [ws wss]
                an_untrusted_certificate_fails [tls wss]
                an_expired_certificate_fails [tls wss]
                a_certificate_for_another_name_fails [tls wss]
                a_silent_peer_times_out [tls ws wss]
                a_dropped_dial_frees_its_socket [tls ws wss]
            }
            20 services {
                now_never_goes_back [platform]
                now_keeps_pace_with_real_time [platform]
                unix_time_is_the_wall_clock [platform]
                a_sleep_never_ends_early [platform]
                a_sleep_takes_any_duration [platform]
                a_short_sleep_passes_a_long_one [platform]
                a_sleep_wakes_the_latest_waker [platform]
                a_dropped_sleep_frees_its_timer [platform]
            }
            21 services {
                random_bytes_fill_any_buffer [platform]
                random_bytes_neither_repeat_nor_lean [platform]
            }
            22 services {
                spawned_tasks_run_side_by_side [platform]
                yield_now_gives_way_and_returns [platform]
            }
            24 messages {
                one_send_is_one_message_of_its_kind [ws wss]
                messages_arrive_whole_with_their_kind [ws wss]
                a_message_may_be_larger_than_both_buffers [ws wss]
                a_borrowed_message_is_sent_as_an_owned_one [ws wss]
                a_lent_message_is_given_once [ws wss]
                a_cancelled_receive_keeps_its_part [ws wss]
            }
            25 messages {
                a_wait_for_a_message_answers_pings [ws wss]
                a_stalled_reader_stops_messages [ws wss]
                the_limit_holds_for_messages [ws wss]
                messages_before_a_close_code_are_kept [ws wss]
                a_close_carries_its_code_and_reason [ws wss]
                a_drop_delivers_the_message_and_a_close [ws wss]
                a_reset_aborts_a_message_socket [ws wss]
                a_hang_up_at_our_close_is_clean [ws wss]
                a_close_during_a_long_message_is_answered [ws wss]
            }
            31 lifecycle {
                a_streams_life_is_counted [tcp tls ws wss webrtc webtransport]
                a_clean_end_counts_as_no_reset [tcp ws]
                a_failed_dial_is_counted_by_its_kind [tcp ws]
                each_connection_has_its_own_id [tcp ws webrtc webtransport]
            }
            32 lifecycle {
                a_network_change_resets_a_stream_and_wakes_it [tcp tls ws wss webrtc webtransport]
                a_network_change_resets_a_connection_and_wakes_it [webrtc webtransport]
                a_send_after_a_network_change_fails [tcp ws webrtc]
                a_network_change_fails_a_pending_dial [tls wss]
            }
            33 lifecycle {
                a_shutdown_fails_pending_and_later_dials [tls wss]
                a_shutdown_drops_every_task [platform]
                a_shutdown_waits_for_a_dropped_stream [tcp tls ws wss]
                a_shutdown_waits_for_a_close [tcp ws]
                a_shutdown_gives_up_at_its_deadline [tcp tls ws wss]
            }
            23 upgrade {
                headers_are_sent_or_the_dial_fails [ws wss]
                the_chosen_subprotocol_is_told [ws wss]
                what_makes_no_sense_is_refused [tcp ws]
                the_upgrade_has_a_user_agent [ws wss]
                a_refusal_has_its_status_and_headers [ws wss]
            }
        }
    };
}
pub(crate) use __stream_cases as stream_cases;
