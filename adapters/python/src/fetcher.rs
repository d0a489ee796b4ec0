//! The native half of `Fetcher`: a job's steps on the caller's thread, so that the user's callbacks run
//! there and their exceptions reach the user. The built-in transport sends on the shared runtime.

use std::sync::mpsc::{self, SendError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Wake, Waker};

use polite_fetch::{
    Action, AsyncFetcher, Clock, Error, ErrorKind, Job, Request, Response, Stepper, Turn,
};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{callable, invalid, wrong_type};
use crate::asynchronous::shared;
use crate::process::PerProcess;
use crate::result::{FetchResult, parse_url};
use crate::settings::Settings;
use crate::throttle::{Throttle, Time};
use crate::transport::{self, TransportResponse};
use crate::waiting;

struct Core {
    stepper: Stepper,
    time: Time,
    /// It only sends. `None` with the user's transport.
    client: Option<AsyncFetcher>,
}

impl Core {
    async fn exchange(&self, client: &AsyncFetcher, request: &Request) -> Result<Response, Error> {
        let incoming = client.send(request).await?;
        if let Some(pause) = incoming.pause(self.time.now()) {
            self.stepper.pause(request, pause);
        }
        incoming.read().await
    }
}

struct Alarm(Sender<()>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

/// The settings and the hosts of a `Fetcher`.
#[pyclass(frozen, module = "polite_fetch._native")]
pub(crate) struct BlockingCore {
    settings: Py<Settings>,
    core: PerProcess<Core>,
    has_transport: bool,
    sleep: Option<Py<PyAny>>,
}

impl BlockingCore {
    fn throttle(&self) -> &Throttle {
        self.settings.get().throttle.get()
    }

    /// Where only one `sleep` is injected, it serves both kinds of wait.
    fn sleep_for(&self, before_retry: bool) -> Option<&Py<PyAny>> {
        self.sleep.as_ref().filter(|_| before_retry || !self.throttle().has_sleep())
    }

    fn core(&self, py: Python<'_>) -> PyResult<Arc<Core>> {
        self.core.get(py, || {
            let Throttle { time, hosts, .. } = self.throttle();
            let builder =
                self.settings.get().builder().clock(time.clone()).throttle(Arc::clone(hosts));
            let stepper = builder.build_stepper().map_err(invalid)?;
            let client = (!self.has_transport).then(|| builder.build_async()).transpose();
            Ok(Core { stepper, time: time.clone(), client: client.map_err(invalid)? })
        })
    }

    fn poll(&self, py: Python<'_>, mut turn: Turn, waker: Waker) -> PyResult<(Turn, Action)> {
        self.throttle().now(py)?;
        let poll = move || {
            let action = turn.poll(&waker);
            (turn, action)
        };
        if self.settings.get().redis.is_some() {
            waiting::wait_for(py, poll)
        } else {
            Ok(py.detach(poll))
        }
    }
}

#[pymethods]
impl BlockingCore {
    #[new]
    fn new(
        py: Python<'_>,
        settings: Py<Settings>,
        has_transport: bool,
        sleep: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let sleep = callable("sleep", sleep)?;
        let fetcher = Self { settings, core: PerProcess::new(), has_transport, sleep };
        fetcher.core(py)?;
        Ok(fetcher)
    }

    fn get(this: Py<Self>, py: Python<'_>, url: String) -> PyResult<Call> {
        let job = Job::get(parse_url(&url)?);
        let core = this.get().core(py)?;
        let turn = Some(Mutex::new(core.stepper.turn(job)));
        Ok(Call { fetcher: this, core, turn, sent: None, last_answer: None })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.settings)?;
        visit.call(&self.sleep)
    }
}

/// A fetch under way. Python calls the transport between its steps, with no frame of ours on the
/// stack: an exiting interpreter ends a daemon thread by unwinding, which those cannot bear.
#[pyclass(module = "polite_fetch._native")]
pub(crate) struct Call {
    fetcher: Py<BlockingCore>,
    core: Arc<Core>,
    /// The lock is never taken. It makes the class `Sync`, as PyO3 demands.
    turn: Option<Mutex<Turn>>,
    sent: Option<Request>,
    last_answer: Option<TransportResponse>,
}

impl Call {
    /// Sends with the built-in transport. If the caller leaves, the answer still counts for the host.
    fn send(
        &self,
        py: Python<'_>,
        client: AsyncFetcher,
        mut turn: Turn,
        request: Request,
    ) -> PyResult<Turn> {
        let (core, (sender, mut receiver)) = (Arc::clone(&self.core), mpsc::channel());
        shared(py)?.runtime.spawn(async move {
            turn.answer(core.exchange(&client, &request).await);
            if let Err(SendError(mut turn)) = sender.send(turn) {
                tokio::task::spawn_blocking(move || turn.poll(Waker::noop()));
            }
        });
        waiting::receive(py, &mut receiver)
    }

    fn report(&mut self, result: impl FnOnce(&Request) -> Result<Response, Error>) {
        if let (Some(turn), Some(request)) = (&mut self.turn, self.sent.take()) {
            turn.get_mut().unwrap_or_else(PoisonError::into_inner).answer(result(&request));
        }
    }
}

#[pymethods]
impl Call {
    /// Goes on until there is a result, or the arguments of a call to the transport.
    fn advance<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fetcher = self.fetcher.get();
        let turn = self.turn.take().ok_or_else(|| invalid("the fetch was cancelled"))?;
        let mut turn = turn.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (alarm, mut woken) = mpsc::channel();
        let waker = Waker::from(Arc::new(Alarm(alarm)));
        loop {
            let action;
            (turn, action) = fetcher.poll(py, turn, waker.clone())?;
            match (action, &self.core.client) {
                (Action::Wait, _) => waiting::receive(py, &mut woken)?,
                (Action::Sleep { time, is_retry }, _) => {
                    fetcher.throttle().sleep(py, time, fetcher.sleep_for(is_retry))?;
                }
                (Action::Send(request), Some(client)) => {
                    turn = self.send(py, client.clone(), turn, request)?;
                }
                (Action::Send(request), None) => {
                    self.turn = Some(Mutex::new(turn));
                    return Ok(transport::arguments(py, self.sent.insert(request))?.into_any());
                }
                (Action::Done(fetched), _) => {
                    let result = FetchResult::new(fetched, self.last_answer.take());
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
        self.report(|request| request.read(answer.map(Into::into)));
        Ok(())
    }

    fn fail(&mut self, cause: &Bound<'_, PyString>, timed_out: bool) {
        let kind = if timed_out { ErrorKind::Timeout } else { ErrorKind::Connection };
        self.report(|_| Err(Error::new(kind, cause.to_string_lossy())));
    }

    /// Frees the host.
    fn cancel(&mut self) {
        self.turn = None;
    }
}
