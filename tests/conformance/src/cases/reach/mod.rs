//! TLS, proxies, keep-alive and a stream's details (rules 27 to 30).

mod details;
mod keep_alive;
mod proxies;
mod tls;

pub(crate) use details::*;
pub(crate) use keep_alive::*;
use platform_core::ConnectError;
use platform_peer::Listener;
pub(crate) use proxies::*;
pub(crate) use tls::*;

use crate::{
    check::{Check, Stop, equal},
    erased::AnyStream,
    lab::{Lab, QUIET},
};

/// The list of these cases, in the form of `__stream_cases!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __reach_cases {
    ([$($then:tt)+] $arguments:tt) => {
        $($then)+! { $arguments
            27 reach {
                close_send_sends_close_notify [tls]
                an_end_with_no_close_notify_is_a_reset [tls]
                a_damaged_record_is_a_protocol_reset [tls]
                the_agreed_protocol_is_told [tls wss]
                no_protocol_in_common_fails_the_dial [tls wss]
                a_pin_takes_the_place_of_the_roots [tls wss]
                a_wrong_pin_fails_the_dial [tls wss]
                a_stream_tells_its_certificates_hash [tls wss]
                a_refused_certificates_hash_is_told [tls wss]
            }
            28 reach {
                an_http_proxy_gets_the_name_and_the_credentials [tcp]
                a_socks_proxy_gets_the_name_and_the_credentials [tcp]
                a_fin_to_a_proxy_waits_for_the_close [tcp]
                a_failed_proxy_has_no_fall_back [tcp tls ws wss]
                the_peers_failure_is_not_the_proxys [tcp tls ws wss]
                a_stalled_proxy_fails_the_dial [tcp tls ws wss]
            }
            29 reach {
                a_peer_that_vanishes_is_given_up [tcp tls ws wss]
                a_quiet_peer_is_kept [tcp tls ws wss]
                a_slow_caller_is_no_silence [tcp tls ws wss]
            }
            30 reach {
                the_address_reached_is_told [tcp tls ws wss]
                bytes_are_counted_without_framing [tcp tls ws wss]
            }
        }
    };
}
pub(crate) use __reach_cases as reach_cases;

fn failure(dialled: Result<AnyStream, ConnectError>) -> Check<ConnectError> {
    let opened = || Stop::broken("the dial to fail", "a stream");
    dialled.err().ok_or_else(opened)
}

async fn has_no_stream(lab: &Lab<'_>, listener: &Listener) -> Check {
    lab.pause(QUIET).await?;
    let count = lab.ask("the peer's count", listener.accepted()).await?;
    equal("the streams that reached the peer", count, 0)
}
