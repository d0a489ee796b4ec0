//! The native half of `Fetcher`: the blocking fetcher on a worker thread, with the user's callbacks
//! on the caller's.

use std::cell::{Cell, OnceCell};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use polite_fetch::protocol::host_name;
use polite_fetch::{
    Body, Bytes, Clock, Error, ErrorKind, Event, EventKind, Fetched, Job, Request, Timestamp, http,
};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{callable, count, invalid, number, number_or_none, size, wrong_type};
use crate::process::PerProcess;
use crate::result::{FetchResult, parse_url};
use crate::retry::RetryPolicy;
use crate::settings::{Arguments, Settings, choose_throttle};
use crate::throttle::{Throttle, Time};
use crate::transport::{self, TransportResponse};
use crate::worker;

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

/// The settings and the hosts of a `Fetcher`.
#[pyclass(frozen, module = "polite_fetch._native")]
pub(crate) struct BlockingCore {
    settings: Settings,
    core: PerProcess<polite_fetch::Fetcher>,
    has_transport: bool,
    throttle: Py<Throttle>,
    sleep: Option<Py<PyAny>>,
}

impl BlockingCore {
    /// Where only one `sleep` is injected, it serves both kinds of wait.
    fn sleep_for(&self, before_retry: bool) -> Option<&Py<PyAny>> {
        self.sleep.as_ref().filter(|_| before_retry || !self.throttle.get().has_sleep())
    }

    fn core(&self, py: Python<'_>) -> PyResult<Arc<polite_fetch::Fetcher>> {
        self.core.get(py, || {
            let clock = CallersClock(self.throttle.get().time.clone());
            let mut builder = self.settings.builder().clock(clock).observer(observe);
            if self.has_transport {
                builder = builder.transport(send_by_caller);
            }
            builder.build().map_err(invalid)
        })
    }
}

#[pymethods]
impl BlockingCore {
    #[new]
    #[pyo3(signature = (
        *, has_transport, user_agent, policy, throttle, sleep, delay, per_host, timeout, max_body,
        headers, proxy, redis, redis_name, purpose,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new<'py>(
        py: Python<'py>,
        has_transport: bool,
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
        purpose: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        if has_transport && proxy.is_some() {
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
            purpose,
        };
        let fetcher = Self {
            has_transport,
            sleep: callable("sleep", sleep)?,
            settings: Settings::new(py, given, throttle.get().interval)?,
            core: PerProcess::new(),
            throttle,
        };
        fetcher.core(py)?;
        Ok(fetcher)
    }

    fn get(this: Py<Self>, py: Python<'_>, url: String) -> PyResult<Call> {
        let job = Job::get(parse_url(&url)?);
        let core = this.get().core(py)?;
        let messages = worker::start(move |caller| {
            let _ = CALLER.with(|cell| cell.set(caller.clone()));
            let _ = caller.send(Message::Done(Box::new(core.fetch(job))));
        })?;
        Ok(Call { fetcher: this, messages: Some(messages.into()), reply: None, last_answer: None })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.throttle)?;
        visit.call(&self.sleep)
    }
}

/// A fetch under way. Python calls the transport between its steps, with no frame of ours on the
/// stack: an exiting interpreter ends a daemon thread by unwinding, which those cannot bear.
#[pyclass(module = "polite_fetch._native")]
pub(crate) struct Call {
    fetcher: Py<BlockingCore>,
    /// The lock is never taken. It makes the class `Sync`, as PyO3 demands.
    messages: Option<Mutex<Receiver<Message>>>,
    reply: Option<Sender<Result<http::Response<Bytes>, Error>>>,
    last_answer: Option<TransportResponse>,
}

#[pymethods]
impl Call {
    /// Goes on until there is a result, or the arguments of a call to the transport.
    fn advance<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fetcher = self.fetcher.get();
        let throttle = fetcher.throttle.get();
        let messages = self.messages.as_mut().ok_or_else(|| invalid("the fetch was cancelled"))?;
        let messages = messages.get_mut().unwrap_or_else(PoisonError::into_inner);
        loop {
            // The worker waits for each reply, so none can fail to arrive.
            match worker::receive(py, messages)? {
                Message::Now(reply) => {
                    let _ = reply.send(throttle.now(py)?);
                }
                Message::Sleep { duration, before_retry, done } => {
                    throttle.sleep(py, duration, fetcher.sleep_for(before_retry))?;
                    let _ = done.send(());
                }
                Message::Turn { host, done } => {
                    throttle.take_turn(py, &host, fetcher.sleep_for(false))?;
                    let _ = done.send(());
                }
                Message::Send(request, reply) => {
                    self.reply = Some(reply);
                    return Ok(transport::arguments(py, &request)?.into_any());
                }
                Message::Done(fetched) => {
                    let result = FetchResult::new(*fetched, self.last_answer.take());
                    return Ok(Bound::new(py, result)?.into_any());
                }
            }
        }
    }

    fn answer(&mut self, response: &Bound<'_, PyAny>) -> PyResult<()> {
        let given = response
            .extract()
            .map_err(|_| wrong_type("a transport's result", "a TransportResponse", response))?;
        let answer = self.last_answer.insert(given).to_http();
        let _ = self.reply.take().map(|reply| reply.send(Ok(answer)));
        Ok(())
    }

    fn fail(&mut self, cause: &Bound<'_, PyString>, timed_out: bool) {
        let kind = if timed_out { ErrorKind::Timeout } else { ErrorKind::Connection };
        let error = Error::new(kind, cause.to_string_lossy());
        let _ = self.reply.take().map(|reply| reply.send(Err(error)));
    }

    /// Lets the worker end, which frees the host.
    fn cancel(&mut self) {
        (self.messages, self.reply) = (None, None);
    }
}
