//! `Fetcher`: the blocking fetcher on a worker thread, with the user's callbacks on the caller's.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use polite_fetch::protocol::host_name;
use polite_fetch::{
    Body, Bytes, Clock, Error, ErrorKind, Event, EventKind, Fetched, Job, Request, Timestamp, http,
};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{callable, count, invalid, number, number_or_none, size};
use crate::process::PerProcess;
use crate::result::{FetchResult, parse_url};
use crate::retry::RetryPolicy;
use crate::settings::{Arguments, Settings, choose_throttle};
use crate::throttle::{Throttle, Time};
use crate::{transport, worker};

/// What a worker needs from its caller, each with the channel for the reply.
enum Message {
    Now(Sender<Timestamp>),
    Sleep { duration: Duration, before_retry: bool, done: Sender<()> },
    Turn { host: String, done: Sender<()> },
    Send(Box<Request>, Sender<Result<http::Response<Bytes>, Error>>),
    Done(Box<Fetched>),
}

thread_local! {
    static CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
    /// The latest decision was a retry, so the next sleep is its back-off.
    static RETRYING: Cell<bool> = const { Cell::new(false) };
}

/// `None` if this thread has no caller, or the caller has left with an exception.
fn ask<T>(message: impl FnOnce(Sender<T>) -> Message) -> Option<T> {
    let (reply, answer) = mpsc::channel();
    CALLER.with(|caller| caller.get()?.send(message(reply)).ok())?;
    answer.recv().ok()
}

/// Ends the job of a caller that has left. As the stack unwinds, the job gives its host back.
/// This is no panic: no hook runs, and nothing is printed.
fn abandon() {
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(()));
    }
}

struct CallersClock(Time);

impl Clock for CallersClock {
    fn now(&self) -> Timestamp {
        self.0.is_injected().then(|| ask(Message::Now)).flatten().unwrap_or_else(|| self.0.now())
    }

    fn sleep(&self, duration: Duration) {
        let before_retry = RETRYING.take();
        // The fetcher starts threads of its own to tell Redis of a cancelled job.
        if CALLER.with(|caller| caller.get().is_none()) {
            self.0.sleep(duration);
        } else if !duration.is_zero() {
            ask(|done| Message::Sleep { duration, before_retry, done }).unwrap_or_else(abandon);
        }
    }
}

fn observe(event: &Event) {
    RETRYING.set(matches!(event.kind(), EventKind::Retrying(..)));
    // A throttle may have other users, and intervals that the fetcher does not know of.
    if matches!(event.kind(), EventKind::Sent(_)) && event.url().path() != "/robots.txt" {
        let host = host_name(event.url()).to_owned();
        ask(|done| Message::Turn { host, done }).unwrap_or_else(abandon);
    }
}

fn send_by_caller(request: &Request) -> Result<http::Response<Body>, Error> {
    let answer =
        ask(|reply| Message::Send(Box::new(request.clone()), reply)).unwrap_or_else(|| {
            abandon();
            Err(Error::new(ErrorKind::Other, "the caller has left"))
        });
    Ok(answer?.map(Body::from))
}

/// Fetches pages within robots.txt, paces each host, and retries. Threads may share one.
///
/// `transport` is any `(url, headers, timeout) -> TransportResponse`. `sleep` waits before a retry,
/// and the throttle's own `sleep` for a host's turn.
#[pyclass(frozen, module = "polite_fetch")]
pub(crate) struct Fetcher {
    settings: Settings,
    core: PerProcess<polite_fetch::Fetcher>,
    transport: Option<Py<PyAny>>,
    throttle: Py<Throttle>,
    sleep: Option<Py<PyAny>>,
}

impl Fetcher {
    /// Where only one `sleep` is injected, it serves both kinds of wait.
    fn sleep_for(&self, before_retry: bool) -> Option<&Py<PyAny>> {
        self.sleep.as_ref().filter(|_| before_retry || !self.throttle.get().has_sleep())
    }

    fn core(&self, py: Python<'_>) -> PyResult<Arc<polite_fetch::Fetcher>> {
        self.core.get(py, || {
            let clock = CallersClock(self.throttle.get().time.clone());
            let mut builder = self.settings.builder().clock(clock).observer(observe);
            if self.transport.is_some() {
                builder = builder.transport(send_by_caller);
            }
            builder.build().map_err(invalid)
        })
    }
}

#[pymethods]
impl Fetcher {
    #[new]
    #[pyo3(signature = (
        transport=None, *, user_agent=None, policy=None, throttle=None, sleep=None, delay=None,
        per_host=1, timeout=30.0, max_body=10485760, headers=None, proxy=None, redis=None,
        redis_name=None,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new<'py>(
        py: Python<'py>,
        transport: Option<Bound<'py, PyAny>>,
        user_agent: Option<String>,
        policy: Option<Bound<'py, RetryPolicy>>,
        throttle: Option<Py<Throttle>>,
        sleep: Option<Bound<'py, PyAny>>,
        #[pyo3(from_py_with = number_or_none)] delay: Option<f64>,
        #[pyo3(from_py_with = count)] per_host: u32,
        #[pyo3(from_py_with = number)] timeout: f64,
        #[pyo3(from_py_with = size)] max_body: u64,
        headers: Option<Bound<'py, PyAny>>,
        proxy: Option<String>,
        redis: Option<String>,
        redis_name: Option<String>,
    ) -> PyResult<Self> {
        if transport.is_some() && proxy.is_some() {
            return Err(invalid("a transport of your own chooses its proxy itself"));
        }
        let throttle = choose_throttle(py, throttle, delay)?;
        let given = Arguments {
            user_agent,
            policy,
            per_host,
            timeout,
            max_body,
            headers,
            proxy,
            redis,
            redis_name,
        };
        let fetcher = Self {
            transport: callable("transport", transport)?,
            sleep: callable("sleep", sleep)?,
            settings: Settings::new(py, given, throttle.get().interval)?,
            core: PerProcess::new(),
            throttle,
        };
        fetcher.core(py)?;
        Ok(fetcher)
    }

    /// Fetches a URL. A refusal or a failure is part of the result, and is not raised.
    fn get(&self, py: Python<'_>, url: String) -> PyResult<FetchResult> {
        let job = Job::get(parse_url(&url)?);
        let core = self.core(py)?;
        let work = move |caller: Sender<Message>| {
            let _ = CALLER.with(|cell| cell.set(caller.clone()));
            let _ = caller.send(Message::Done(Box::new(core.fetch(job))));
        };
        let throttle = self.throttle.get();
        let mut last_answer = None;
        worker::run(py, work, |message| {
            // The worker waits for each reply, so none can fail to arrive.
            match message {
                Message::Now(reply) => {
                    let _ = reply.send(throttle.now(py)?);
                }
                Message::Sleep { duration, before_retry, done } => {
                    throttle.sleep(py, duration, self.sleep_for(before_retry))?;
                    let _ = done.send(());
                }
                Message::Turn { host, done } => {
                    throttle.take_turn(py, &host, self.sleep_for(false))?;
                    let _ = done.send(());
                }
                Message::Send(request, reply) => {
                    if let Some(own) = &self.transport {
                        let answer = transport::send(own.bind(py), &request)?;
                        let _ = reply.send(answer.map(|given| last_answer.insert(given).to_http()));
                    }
                }
                Message::Done(fetched) => {
                    return Ok(Some(FetchResult::new(*fetched, last_answer.take())));
                }
            }
            Ok(None)
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.transport)?;
        visit.call(&self.throttle)?;
        visit.call(&self.sleep)
    }
}
