//! Both ready transports, against servers on 127.0.0.1. Every name resolves to that address.
#![cfg(any(feature = "ureq", feature = "async"))]

mod cases;
mod connections;
#[cfg(feature = "async")]
mod http2;
#[cfg(unix)]
mod process;
mod server;

use std::net::Ipv4Addr;
use std::time::Duration;

use polite_fetch::testing::FakeClock;
use polite_fetch::{Builder, Fetched, Fetcher, Job, Outcome};

type Fetch = Box<dyn Fn(Job) -> Fetched + Sync>;
type Build = fn(Builder) -> Fetch;

/// The fake clock only skips the waits between attempts.
fn settings() -> Builder {
    let builder = Fetcher::builder("mybot/1.0").delay(Duration::ZERO).clock(FakeClock::new());
    builder.no_proxy().resolver(|_| Ok(vec![Ipv4Addr::LOCALHOST.into()]))
}

fn trusting() -> Builder {
    settings().root_certificates(server::IDENTITY.cert.pem())
}

fn job(url: &str) -> Job {
    Job::get(url.parse().unwrap())
}

/// The body, or else what went wrong.
fn text(fetched: &Fetched) -> String {
    match fetched.outcome() {
        Outcome::Answered(response) => String::from_utf8_lossy(response.body()).into(),
        Outcome::Failed(error) => format!("{:?}", error.kind()),
        other => format!("{other:?}"),
    }
}

#[cfg(feature = "ureq")]
fn blocking(builder: Builder) -> Fetch {
    let fetcher = builder.build().unwrap();
    Box::new(move |job| fetcher.fetch(job))
}

#[cfg(feature = "async")]
fn on_tokio(builder: Builder) -> Fetch {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let fetcher = builder.build_async().unwrap();
    Box::new(move |job| runtime.block_on(fetcher.fetch(job)))
}

macro_rules! table {
    ($($(#[$only:meta])? $file:ident::$name:ident)*) => {
        #[cfg(feature = "ureq")]
        mod blocking { $($(#[$only])? #[test] fn $name() { crate::$file::$name(crate::blocking) })* }
        #[cfg(feature = "async")]
        mod on_tokio { $($(#[$only])? #[test] fn $name() { crate::$file::$name(crate::on_tokio) })* }
    };
}

table! {
    cases::one_connection_serves_all
    cases::a_bad_certificate_is_not_retried
    cases::an_idle_close_costs_no_attempt
    cases::a_broken_connection_is_repeated_only_by_the_policy
    cases::answers_of_every_shape
    cases::an_encoded_body_comes_in_pieces
    cases::the_timeout_covers_the_whole_exchange
    cases::odd_characters_are_sent
    cases::proxies_are_used
    cases::the_guard_judges_resolved_addresses
    cases::a_proxys_failure_is_told_from_the_sites
    connections::a_stale_connection_costs_a_delay_and_no_attempt
    connections::any_number_of_refusing_addresses_is_passed
    connections::tls_to_a_plain_port_suggests_http
    #[cfg(unix)] process::the_environment_names_roots_and_a_proxy
    #[cfg(unix)] process::an_answer_that_came_during_a_freeze_is_read
    #[cfg(unix)] process::few_descriptors_are_enough
}
