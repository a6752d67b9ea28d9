//! The list of cases.

mod bodies;
mod exchanges;
mod grpc;
mod redirects;

use anyhow::{Context, Result};
use futures::future::LocalBoxFuture;

use crate::{Host, lab::Lab};

/// One promise of the client's.
#[derive(Debug)]
pub struct Case {
    /// What it checks.
    pub name: &'static str,
    body: for<'a> fn(&'a Lab<'a>) -> LocalBoxFuture<'a, Result<()>>,
}

impl Case {
    /// A case about the policy needs a host that has one.
    pub fn applies_to(&self, host: &Host) -> bool {
        host.without_tls.is_some() || !self.name.contains("policy")
    }

    /// Runs it on http, on https with HTTP/1.1, and on https with HTTP/2.
    pub async fn run(&self, host: &Host) -> Result<()> {
        let sites = &host.sites;
        for (name, origin) in [
            ("http", &sites.plain),
            ("https", &sites.secure),
            ("h2", &sites.http2),
        ] {
            let outcome = (self.body)(&Lab::new(host, origin)).await;
            outcome.with_context(|| format!("{} on {name}", self.name))?;
        }
        Ok(())
    }
}

macro_rules! cases {
    ($($module:ident { $($name:ident)+ })+) => {
        &[$($(Case {
            name: stringify!($name),
            body: |lab| Box::pin($module::$name(lab)),
        },)+)+]
    };
}

/// Every case.
pub const CASES: &[Case] = cases! {
    exchanges {
        a_request_arrives_as_it_was_made
        a_status_is_told
        no_cookie_or_referrer_is_sent
        a_header_is_sent_or_refused
        connections_are_kept_and_shared
        a_pin_or_a_proxy_gets_no_earlier_connection
        the_policy_applies
        a_silent_server_is_given_up
        dropping_the_future_cancels_the_request
        a_network_change_ends_a_request
        a_post_is_never_sent_twice
        a_refusal_under_cors_is_named
    }
    bodies {
        large_bodies_arrive_whole
        a_streamed_upload_arrives_whole
        a_failed_upload_is_an_error
        a_slow_reader_slows_the_server
        dropping_the_body_cancels_the_rest
        a_body_outlives_its_client
        a_whole_body_has_a_limit
        a_cut_off_body_is_an_error
        a_stalled_body_is_given_up
        gzip_is_undone
        every_member_of_a_gzip_is_undone
        a_cut_off_gzip_is_an_error
    }
    redirects {
        ten_redirects_are_followed
        an_eleventh_redirect_is_an_error
        an_endless_redirect_is_an_error
        a_redirect_keeps_or_drops_the_body
        credentials_stay_with_their_origin
        https_never_falls_to_http
        a_hop_to_http_is_never_requested
        a_location_may_be_utf_8
        each_hop_passes_the_policy
    }
    grpc {
        a_grpc_web_call_streams
        a_grpc_call_streams_or_is_refused
    }
};
