//! `RetryPolicy`.

use pyo3::prelude::*;

use crate::arguments::{count, invalid, number, seconds, statuses_in};

/// How often to try a URL, and how long to wait between the attempts.
///
/// The wait starts at `base` seconds, doubles up to `cap`, and varies by the share `jitter`. A
/// `Retry-After` or `Crawl-delay` of more than `max_wait` seconds is not waited for. `statuses` are
/// retried in place of the usual ones.
#[pyclass(frozen, module = "polite_fetch")]
pub(crate) struct RetryPolicy {
    pub(crate) core: polite_fetch::RetryPolicy,
    #[pyo3(get)]
    attempts: u32,
    #[pyo3(get)]
    base: f64,
    #[pyo3(get)]
    cap: f64,
    #[pyo3(get)]
    jitter: f64,
    #[pyo3(get)]
    max_wait: f64,
    #[pyo3(get)]
    statuses: Option<Vec<u16>>,
}

#[pymethods]
impl RetryPolicy {
    #[new]
    #[pyo3(signature = (attempts=4, base=1.0, cap=60.0, jitter=0.2, *, max_wait=300.0, statuses=None))]
    fn new(
        #[pyo3(from_py_with = count)] attempts: u32,
        #[pyo3(from_py_with = number)] base: f64,
        #[pyo3(from_py_with = number)] cap: f64,
        #[pyo3(from_py_with = number)] jitter: f64,
        #[pyo3(from_py_with = number)] max_wait: f64,
        #[pyo3(from_py_with = statuses_in)] statuses: Option<Vec<u16>>,
    ) -> PyResult<Self> {
        let mut builder = polite_fetch::RetryPolicy::builder()
            .attempts(attempts)
            .backoff(seconds("base", base)?, seconds("cap", cap)?)
            .jitter(jitter)
            .max_wait(seconds("max_wait", max_wait)?);
        if let Some(statuses) = &statuses {
            builder = builder.statuses(statuses.iter().copied());
        }
        let core = builder.build().map_err(invalid)?;
        Ok(Self { core, attempts, base, cap, jitter, max_wait, statuses })
    }

    fn __repr__(&self) -> String {
        let Self { attempts, base, cap, jitter, max_wait, statuses, .. } = self;
        let statuses =
            statuses.as_ref().map(|all| format!(", statuses={all:?}")).unwrap_or_default();
        format!(
            "RetryPolicy(attempts={attempts}, base={base:?}, cap={cap:?}, jitter={jitter:?}, \
             max_wait={max_wait:?}{statuses})"
        )
    }
}
