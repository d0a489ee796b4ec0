//! The arguments that both fetchers take.

use polite_fetch::Builder;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{
    count, header_pairs, invalid, number, number_or_none, purposes, seconds, size, with_host_delays,
};
use crate::redis::Address;
use crate::retry::RetryPolicy;
use crate::sharing::SharedPace;
use crate::throttle::Throttle;

const USER_AGENT: &str = concat!("polite-fetch/", env!("CARGO_PKG_VERSION"));

/// All that it takes to build a fetcher again, after a fork.
#[pyclass(frozen, module = "polite_fetch._native")]
pub(crate) struct Settings {
    builder: Builder,
    shared_pace: SharedPace,
    pub(crate) redis: Option<Address>,
    pub(crate) throttle: Py<Throttle>,
}

#[pymethods]
impl Settings {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new<'py>(
        py: Python<'py>,
        user_agent: Option<String>,
        policy: Option<Bound<'py, RetryPolicy>>,
        throttle: Option<Py<Throttle>>,
        #[pyo3(from_py_with = number_or_none)] delay: Option<f64>,
        #[pyo3(from_py_with = count)] per_host: u32,
        #[pyo3(from_py_with = number)] timeout: f64,
        #[pyo3(from_py_with = size)] max_body: u64,
        headers: Option<Bound<'py, PyAny>>,
        proxy: Option<String>,
        redis: Option<String>,
        redis_name: Option<String>,
        purpose: Option<Bound<'py, PyAny>>,
        host_delays: Option<Bound<'py, PyAny>>,
        #[pyo3(from_py_with = SharedPace::of)] share_pace: SharedPace,
    ) -> PyResult<Self> {
        let throttle = match throttle {
            Some(_) if delay.is_some() => {
                return Err(invalid("give a throttle or a delay, not both"));
            }
            Some(throttle) => throttle,
            None => Py::new(py, Throttle::on_real_time(delay)?)?,
        };
        let user_agent = user_agent.unwrap_or_else(|| USER_AGENT.into());
        let mut builder = polite_fetch::Fetcher::builder(user_agent)
            .retry_policy(policy.map(|policy| policy.get().core).unwrap_or_default())
            .delay(throttle.get().interval)
            .per_host(per_host)
            .timeout(seconds("timeout", timeout)?)
            .max_body(max_body)
            .meta_reader(page_links::reservations);
        builder = purposes(purpose.as_ref())?.iter().fold(builder, Builder::purpose);
        builder = with_host_delays(builder, host_delays.as_ref())?;
        for (name, value) in header_pairs(headers.as_ref())? {
            builder = builder.header(name, value);
        }
        builder = match proxy {
            Some(proxy) if proxy.is_empty() => builder.no_proxy(),
            Some(proxy) => builder.proxy(proxy),
            None => builder,
        };
        // The default name is that of `scrapekit fetch --redis`.
        let name = redis_name.unwrap_or_else(|| "default".into());
        let redis = redis.map(|url| Address::checked(py, url, name)).transpose()?;
        Ok(Self { builder, shared_pace: share_pace, redis, throttle })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.throttle)
    }
}

impl Settings {
    pub(crate) fn builder(&self) -> Builder {
        match &self.redis {
            Some(address) => self.builder.clone().host_store(address.store()),
            None => self.shared_pace.apply(self.builder.clone()),
        }
    }
}
