//! The fetchers' scenarios and the middleware's own, against both ways in, over loopback sockets.
//!
//! A scenario that is neither run nor left out below is dead code, which the lints refuse.

mod clients;
mod own;
#[path = "../../../../polite-fetch/tests/scenarios/pacing.rs"]
mod pacing;
#[path = "../../../../polite-fetch/tests/scenarios/requests.rs"]
mod requests;
mod reqwest_only;
#[path = "../../../../polite-fetch/tests/scenarios/retries.rs"]
mod retries;
mod rig;
#[path = "../../../../polite-fetch/tests/scenarios/robots.rs"]
mod robots;
mod server;
#[path = "../../../../polite-fetch/tests/scenarios/shorthand.rs"]
mod shorthand;
#[path = "../../../../polite-fetch/tests/scenarios/trouble.rs"]
mod trouble;

macro_rules! table {
    ($($topic:ident: $($name:ident)*;)*) => {
        mod by_reqwest {
            use crate::{clients::Way, rig::Rig};
            $($(#[test] fn $name() { crate::$topic::$name(&Rig::new(Way::Reqwest)) })*)*
        }
        mod by_tower {
            use crate::{clients::Way, rig::Rig};
            $($(#[test] fn $name() { crate::$topic::$name(&Rig::new(Way::Tower)) })*)*
        }
    };
}

table! {
    robots: a_rule_blocks_without_a_request what_each_answer_for_robots_means
        unreachable_is_remembered five_redirects_are_followed a_hop_respects_the_other_hosts_pause
        the_cache_is_by_origin_for_a_day an_expired_copy_serves the_cache_is_bounded
        eviction_shortens_no_wait a_huge_file_is_obeyed_from_its_start
        robots_is_asked_for_whole_and_unconditionally;
    pacing: the_largest_delay_holds pacing_is_by_host_name the_interval_starts_as_per_host_says
        hops_and_retries_are_paced retry_after_pauses_the_host backoff_doubles_and_halves
        a_long_wait_is_deferred robots_waits_for_a_pause;
    retries: what_is_retried retries_double_to_the_cap jitter_is_bounded_and_seeded
        retry_after_in_every_form both_backoffs_can_be_tuned;
    requests: every_hop_is_checked redirects_end bad_urls_fail credentials_reach_no_log
        the_observer_hears_why bad_settings_are_refused;
    trouble: failures_in_a_row_back_the_host_off a_host_that_keeps_failing_is_deferred_unasked
        a_quota_that_is_used_up_pauses_the_host no_more_are_in_flight_than_the_quota_has_left
        a_slow_answer_earns_a_rest retry_after_on_a_redirect_delays_the_next_hop
        a_challenge_is_neither_a_page_nor_robots a_quota_gives_way_to_retry_after_and_to_age;
    own: credentials_stay_with_their_origin the_agent_is_the_fetchers a_body_goes_with_its_method
        a_post_is_retried_only_if_asked a_single_use_body_is_sent_once the_last_error_is_the_clients
        the_body_holds_the_host an_unread_body_frees_the_host a_private_address_is_refused
        an_encoded_robots_file_is_obeyed each_request_has_the_fetchers_signature
        a_header_that_refuses_a_purpose_blocks a_name_is_looked_up_before_anything_is_sent;
}

/// These are about a fetcher's own features. `own` has what a middleware does in their place.
#[test]
fn what_is_left_out() {
    let _: &[fn(&rig::Rig)] = &[
        // Options of a `Job`.
        robots::a_job_can_ask_for_robots_alone,
        requests::a_job_cannot_change_the_agent_or_the_framing,
        requests::credentials_stay_with_their_origin,
        // Its resolver and its proxy.
        requests::only_private_leads_to_private,
        requests::private_addresses_can_be_forbidden,
        trouble::our_own_trouble_uses_no_url_up,
    ];
}
