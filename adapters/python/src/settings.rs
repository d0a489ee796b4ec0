//! The arguments that both fetchers take.

use std::time::Duration;

use polite_fetch::Builder;
use pyo3::prelude::*;

use crate::arguments::{header_pairs, invalid, purposes, seconds};
use crate::redis::Address;
use crate::retry::RetryPolicy;
use crate::throttle::Throttle;

const USER_AGENT: &str = concat!("polite-fetch/", env!("CARGO_PKG_VERSION"));

pub(crate) struct Arguments<'py> {
    pub(crate) user_agent: Option<String>,
    pub(crate) policy: Option<Bound<'py, RetryPolicy>>,
    pub(crate) per_host: u32,
    pub(crate) timeout: f64,
    pub(crate) max_body: u64,
    pub(crate) headers: Option<Bound<'py, PyAny>>,
    pub(crate) proxy: Option<String>,
    pub(crate) redis: Option<String>,
    pub(crate) redis_name: Option<String>,
    pub(crate) purpose: Option<Bound<'py, PyAny>>,
}

/// All that it takes to build a fetcher again, after a fork.
pub(crate) struct Settings {
    builder: Builder,
    redis: Option<Address>,
}

impl Settings {
    pub(crate) fn new(py: Python<'_>, given: Arguments<'_>, delay: Duration) -> PyResult<Self> {
        let user_agent = given.user_agent.unwrap_or_else(|| USER_AGENT.into());
        let mut builder = polite_fetch::Fetcher::builder(user_agent)
            .retry_policy(given.policy.map(|policy| policy.get().core).unwrap_or_default())
            .delay(delay)
            .per_host(given.per_host)
            .timeout(seconds("timeout", given.timeout)?)
            .max_body(given.max_body)
            .meta_reader(page_links::reservations);
        builder = purposes(given.purpose.as_ref())?.iter().fold(builder, Builder::purpose);
        for (name, value) in header_pairs(given.headers.as_ref())? {
            builder = builder.header(name, value);
        }
        builder = match given.proxy {
            Some(proxy) if proxy.is_empty() => builder.no_proxy(),
            Some(proxy) => builder.proxy(proxy),
            None => builder,
        };
        // The default name is that of `scrapekit fetch --redis`.
        let name = given.redis_name.unwrap_or_else(|| "default".into());
        let redis = given.redis.map(|url| Address::checked(py, url, name)).transpose()?;
        Ok(Self { builder, redis })
    }

    pub(crate) fn has_redis(&self) -> bool {
        self.redis.is_some()
    }

    pub(crate) fn builder(&self) -> Builder {
        match &self.redis {
            Some(address) => self.builder.clone().host_store(address.store()),
            None => self.builder.clone(),
        }
    }
}

/// `delay=` is short for a throttle with that interval.
pub(crate) fn choose_throttle(
    py: Python<'_>,
    throttle: Option<Py<Throttle>>,
    delay: Option<f64>,
) -> PyResult<Py<Throttle>> {
    match throttle {
        Some(_) if delay.is_some() => Err(invalid("give a throttle or a delay, not both")),
        Some(throttle) => Ok(throttle),
        None => Py::new(py, Throttle::on_real_time(delay)?),
    }
}
