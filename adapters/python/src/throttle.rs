//! `Throttle`, and the time that it and its fetchers go by.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use host_throttle::{Clock, NotYet, Pacing, SystemClock, Timestamp};
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{callable, invalid, number, number_or_none, seconds};
use crate::waiting;

/// The time, which any thread can read without the GIL.
#[derive(Clone)]
pub(crate) struct Time(Arc<Readings>);

struct Readings {
    /// The latest reading of the user's clock, in microseconds. `None` on real time.
    latest: Option<AtomicU64>,
    /// The microseconds that were slept without the clock showing it.
    skipped: AtomicU64,
}

impl Clock for Time {
    fn now(&self) -> Timestamp {
        let read = match &self.0.latest {
            Some(latest) => Timestamp::from_micros(latest.load(Relaxed)),
            None => SystemClock.now(),
        };
        read + Duration::from_micros(self.0.skipped.load(Relaxed))
    }

    fn time_of_day(&self) -> SystemTime {
        let skipped = Duration::from_micros(self.0.skipped.load(Relaxed));
        if self.0.latest.is_some() { self.now().into() } else { SystemTime::now() + skipped }
    }

    fn sleep(&self, duration: Duration) {
        SystemClock.sleep(duration);
    }
}

/// Keeps requests to each host `default_interval` seconds apart.
///
/// `clock` and `sleep` replace `time.monotonic` and `time.sleep`.
#[pyclass(frozen, module = "polite_fetch")]
pub(crate) struct Throttle {
    pub(crate) hosts: Arc<host_throttle::Throttle<Time>>,
    pub(crate) time: Time,
    pub(crate) interval: Duration,
    clock: Option<Py<PyAny>>,
    sleep: Option<Py<PyAny>>,
    /// The user's clock may start anywhere, so its first reading is taken to be the real time.
    first_reading: f64,
    start: Timestamp,
}

fn read(clock: &Bound<'_, PyAny>) -> PyResult<f64> {
    Some(number(&clock.call0()?)?)
        .filter(|reading| reading.is_finite())
        .ok_or_else(|| invalid("clock must return a finite number of seconds"))
}

fn pacing(name: &str, interval: f64) -> PyResult<Pacing> {
    Pacing::builder().delay(seconds(name, interval)?).build().map_err(invalid)
}

impl Throttle {
    pub(crate) fn on_real_time(delay: Option<f64>) -> PyResult<Self> {
        let pacing = delay.map_or(Ok(Pacing::default()), |delay| pacing("delay", delay))?;
        Ok(Self::with(pacing, None, None, 0.0))
    }

    fn with(
        pacing: Pacing,
        clock: Option<Py<PyAny>>,
        sleep: Option<Py<PyAny>>,
        first: f64,
    ) -> Self {
        let now = SystemClock.now();
        let latest = clock.as_ref().map(|_| now.as_micros().into());
        let time = Time(Arc::new(Readings { latest, skipped: 0.into() }));
        let hosts = Arc::new(host_throttle::Throttle::with_clock(pacing, time.clone()));
        Self {
            hosts,
            time,
            interval: pacing.delay(),
            clock,
            sleep,
            first_reading: first,
            start: now,
        }
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        self.clock.is_some() || self.sleep.is_some()
    }

    pub(crate) fn has_sleep(&self) -> bool {
        self.sleep.is_some()
    }

    /// Reads the user's clock, if there is one.
    pub(crate) fn now(&self, py: Python<'_>) -> PyResult<Timestamp> {
        if let (Some(clock), Some(latest)) = (&self.clock, &self.time.0.latest) {
            let micros = ((read(clock.bind(py))? - self.first_reading) * 1e6).round() as u64;
            latest.fetch_max(self.start.as_micros().saturating_add(micros), Relaxed);
        }
        Ok(self.time.now())
    }

    /// Sleeps with `sleep`, or else with the throttle's own.
    pub(crate) fn sleep(
        &self,
        py: Python<'_>,
        duration: Duration,
        sleep: Option<&Py<PyAny>>,
    ) -> PyResult<()> {
        let end = self.now(py)? + duration;
        let real = py.import("time")?.getattr("sleep")?;
        match sleep.or(self.sleep.as_ref()) {
            // A mock that was patched in for `time.sleep` is no built-in, and is called.
            Some(sleep) if !(sleep.is(&real) && real.is_instance_of::<PyCFunction>()) => {
                sleep.call1(py, (duration.as_micros() as f64 / 1e6,))?;
            }
            _ => waiting::sleep(py, duration)?,
        }
        // A test's `sleep` may move no clock. It would then be called again without end.
        let missing = end.since(self.now(py)?);
        self.time.0.skipped.fetch_add(missing.as_micros() as u64, Relaxed);
        Ok(())
    }
}

#[pymethods]
impl Throttle {
    #[new]
    #[pyo3(signature = (default_interval=1.0, *, clock=None, sleep=None))]
    fn new(
        #[pyo3(from_py_with = number)] default_interval: f64,
        clock: Option<Bound<'_, PyAny>>,
        sleep: Option<Bound<'_, PyAny>>,
        py: Python<'_>,
    ) -> PyResult<Self> {
        let pacing = pacing("default_interval", default_interval)?;
        let (clock, sleep) = (callable("clock", clock)?, callable("sleep", sleep)?);
        let first = clock.as_ref().map_or(Ok(0.0), |clock| read(clock.bind(py)))?;
        Ok(Self::with(pacing, clock, sleep, first))
    }

    /// Blocks until `host` may be asked, and returns the seconds that it slept.
    ///
    /// An `interval` is remembered for the host. The longer of it and the default holds.
    #[pyo3(signature = (host, interval=None))]
    fn wait(
        &self,
        py: Python<'_>,
        host: String,
        #[pyo3(from_py_with = number_or_none)] interval: Option<f64>,
    ) -> PyResult<f64> {
        if let Some(interval) = interval {
            self.hosts.set_crawl_delay(&host, pacing("interval", interval)?.delay());
        }
        let mut slept = Duration::ZERO;
        loop {
            self.now(py)?;
            match self.hosts.try_acquire(&host).map(drop) {
                Ok(()) => return Ok(slept.as_secs_f64()),
                Err(NotYet::Wait(duration)) => {
                    self.sleep(py, duration, None)?;
                    slept += duration;
                }
                // A permit is given back as soon as it is taken.
                Err(NotYet::Busy) => {}
            }
        }
    }

    #[getter]
    fn default_interval(&self) -> f64 {
        self.interval.as_secs_f64()
    }

    fn __repr__(&self) -> String {
        format!("Throttle(default_interval={:?})", self.default_interval())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.clock)?;
        visit.call(&self.sleep)
    }
}
