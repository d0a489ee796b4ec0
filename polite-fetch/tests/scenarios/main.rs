//! One table of scenarios, run against each fetcher, on a scripted web and a fake clock.

mod bodies;
mod hosts;
mod pacing;
mod purposes;
mod requests;
mod retries;
mod rig;
mod robots;
mod shorthand;
mod store;
mod trouble;
mod turns;

macro_rules! table {
    ($($topic:ident: $($name:ident)*;)*) => {
        mod blocking {
            $($(#[test] fn $name() { crate::$topic::$name(&crate::rig::Rig::new(false)) })*)*
        }
        #[cfg(feature = "async")]
        mod on_tokio {
            $($(#[test] fn $name() { crate::$topic::$name(&crate::rig::Rig::new(true)) })*)*
        }
    };
}

table! {
    robots: a_rule_blocks_without_a_request what_each_answer_for_robots_means
        unreachable_is_remembered five_redirects_are_followed a_hop_respects_the_other_hosts_pause
        the_cache_is_by_origin_for_a_day an_expired_copy_serves the_cache_is_bounded
        eviction_shortens_no_wait a_huge_file_is_obeyed_from_its_start
        robots_is_asked_for_whole_and_unconditionally a_job_can_ask_for_robots_alone;
    pacing: the_largest_delay_holds pacing_is_by_host_name the_interval_starts_as_per_host_says
        hops_and_retries_are_paced retry_after_pauses_the_host backoff_doubles_and_halves
        a_long_wait_is_deferred robots_waits_for_a_pause;
    purposes: the_longest_path_speaks_for_each_purpose a_refused_body_reaches_no_file
        a_redirect_leads_to_nothing_reserved tdmrep_is_read_once_and_only_for_training
        a_download_without_a_type_is_not_held_for_its_tags;
    retries: what_is_retried retries_double_to_the_cap jitter_is_bounded_and_seeded
        retry_after_in_every_form both_backoffs_can_be_tuned;
    hosts: a_hosts_header_goes_to_that_host_alone a_hosts_setting_is_checked;
    requests:
        every_hop_is_checked redirects_end bad_urls_fail credentials_stay_with_their_origin
        credentials_reach_no_log a_job_cannot_change_the_agent_or_the_framing
        only_private_leads_to_private private_addresses_can_be_forbidden the_observer_hears_why
        bad_settings_are_refused;
    bodies: a_whole_body_needs_no_trailer the_limit_holds_between_codings a_redirect_needs_no_body
        encodings_are_undone the_limit_counts_decoded_bytes head_has_no_body
        a_file_is_whole_or_absent a_writer_gets_the_body_once the_raw_body_is_as_sent
        text_goes_by_the_charset a_body_goes_with_its_method;
    store: fetchers_share_the_pace_of_a_domain
        two_fetchers_are_as_polite_as_one a_failing_store_stops_requests
        a_lost_swap_is_decided_again a_dead_workers_hold_lapses a_host_survives_as_bytes
        a_clock_that_is_set_back_lengthens_no_wait;
    turns: each_command_reads_robots_txt_in_its_turn a_backoff_goes_on_from_command_to_command
        the_store_has_only_times_and_forgets_them a_wait_says_where_it_comes_from
        a_store_that_fails_or_is_damaged_stops_nothing commands_share_a_domain_and_the_pause_of_a_hop
        a_host_without_a_delay_costs_no_write_for_each_page patience_bounds_every_wait;
    trouble: failures_in_a_row_back_the_host_off a_host_that_keeps_failing_is_deferred_unasked
        a_quota_that_is_used_up_pauses_the_host no_more_are_in_flight_than_the_quota_has_left
        a_quota_gives_way_to_retry_after_and_to_age
        a_slow_answer_earns_a_rest retry_after_on_a_redirect_delays_the_next_hop
        a_challenge_is_neither_a_page_nor_robots our_own_trouble_uses_no_url_up;
}

#[test]
fn the_types_cross_threads() {
    use polite_fetch::{Builder, Error, Fetched, Fetcher, Job, protocol};
    fn shared<T: Send + Sync>() {}
    shared::<(Fetcher, Builder, Job, Fetched, Error, protocol::Policy, protocol::Host)>();
    #[cfg(feature = "async")]
    let _ = |fetcher: polite_fetch::AsyncFetcher, job| {
        fn sent(_: impl Send) {}
        shared::<polite_fetch::AsyncFetcher>();
        sent((fetcher.get(""), fetcher.fetch_into(job, Vec::new())));
        sent(fetcher.fetch_all(futures_util::stream::iter([""])));
    };
}
