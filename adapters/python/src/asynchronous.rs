//! The native half of `AsyncFetcher`: tasks on tokio, whose results Python collects.
//!
//! Tokio's threads never take the GIL. When Python finds no result, it leaves a token, and
//! [`wait_for_tokens`] returns that token once there is one.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::{StreamExt, stream};
use polite_fetch::{AsyncFetcher, Fetched, Job};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::arguments::{count, invalid};
use crate::process::PerProcess;
use crate::result::{FetchResult, parse_url};
use crate::settings::Settings;

/// How many results may wait for Python.
const BUFFER: usize = 64;

static SHARED: PerProcess<Shared> = PerProcess::new();

pub(crate) struct Shared {
    pub(crate) runtime: Runtime,
    tokens: Mutex<Vec<usize>>,
    has_tokens: Condvar,
}

pub(crate) fn shared(py: Python<'_>) -> PyResult<Arc<Shared>> {
    SHARED.get(py, || {
        // One core is left to Python, which cannot take the results of more than a few threads.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads((cores - 1).clamp(1, 4))
            .thread_name("polite-fetch")
            .enable_all()
            .build()?;
        Ok(Shared { runtime, tokens: Mutex::default(), has_tokens: Condvar::new() })
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Token {
    number: usize,
    shared: Arc<Shared>,
}

impl Wake for Token {
    fn wake(self: Arc<Self>) {
        lock(&self.shared.tokens).push(self.number);
        self.shared.has_tokens.notify_one();
    }
}

/// Blocks until some tasks have news, and returns the tokens that were left with them.
#[pyfunction]
pub(crate) fn wait_for_tokens(py: Python<'_>) -> PyResult<Vec<usize>> {
    let shared = shared(py)?;
    Ok(py.detach(|| {
        let tokens = shared.has_tokens.wait_while(lock(&shared.tokens), |tokens| tokens.is_empty());
        std::mem::take(&mut *tokens.unwrap_or_else(PoisonError::into_inner))
    }))
}

/// A fetch of one URL or of many, under way.
#[pyclass(frozen, module = "polite_fetch._native")]
pub(crate) struct Task {
    process: u32,
    channels: Mutex<Option<Channels>>,
}

struct Channels {
    shared: Arc<Shared>,
    urls: Option<mpsc::UnboundedSender<String>>,
    results: mpsc::Receiver<Fetched>,
    task: AbortHandle,
}

impl Task {
    fn spawn<F: Future<Output = ()> + Send + 'static>(
        py: Python<'_>,
        urls: Option<mpsc::UnboundedSender<String>>,
        work: impl FnOnce(mpsc::Sender<Fetched>) -> F,
    ) -> PyResult<Self> {
        let shared = shared(py)?;
        let (sender, results) = mpsc::channel(BUFFER);
        let task = shared.runtime.spawn(work(sender)).abort_handle();
        let channels = Mutex::new(Some(Channels { shared, urls, results, task }));
        Ok(Self { process: std::process::id(), channels })
    }

    fn with_channels<T>(&self, work: impl FnOnce(&mut Channels) -> T) -> PyResult<T> {
        let mut channels = lock(&self.channels);
        let open = channels.as_mut().filter(|_| self.process == std::process::id());
        open.map(work).ok_or_else(|| {
            PyRuntimeError::new_err("this fetch was cancelled, or began before a fork")
        })
    }
}

#[pymethods]
impl Task {
    fn add(&self, url: String) -> PyResult<()> {
        self.with_channels(|channels| {
            if let Some(sender) = &channels.urls {
                let _ = sender.send(url);
            }
        })
    }

    fn end_input(&self) {
        // A cancelled task has no input left to end.
        let _ = self.with_channels(|channels| channels.urls = None);
    }

    /// The results so far, or None after the last. If the list is empty, `token` is left.
    fn take(&self, token: usize) -> PyResult<Option<Vec<FetchResult>>> {
        self.with_channels(|channels| {
            let waker = Waker::from(Arc::new(Token {
                number: token,
                shared: Arc::clone(&channels.shared),
            }));
            let mut taken = Vec::new();
            let context = &mut Context::from_waker(&waker);
            let has_ended =
                channels.results.poll_recv_many(context, &mut taken, BUFFER) == Poll::Ready(0);
            let results = taken.into_iter().map(|fetched| FetchResult::new(fetched, None));
            (!has_ended).then(|| results.collect())
        })
    }

    /// Ends what is under way, which frees its hosts.
    fn cancel(&self) {
        match lock(&self.channels).take() {
            Some(channels) if self.process == std::process::id() => channels.task.abort(),
            inherited => std::mem::forget(inherited),
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// The settings and the hosts of an `AsyncFetcher`.
#[pyclass(frozen, module = "polite_fetch._native")]
pub(crate) struct AsyncCore {
    settings: Py<Settings>,
    concurrency: u32,
    core: PerProcess<AsyncFetcher>,
}

impl AsyncCore {
    fn core(&self, py: Python<'_>) -> PyResult<Arc<AsyncFetcher>> {
        self.core.get(py, || {
            let builder = self.settings.get().builder().concurrency(self.concurrency as usize);
            builder.build_async().map_err(invalid)
        })
    }
}

#[pymethods]
impl AsyncCore {
    #[new]
    fn new(
        py: Python<'_>,
        settings: Py<Settings>,
        #[pyo3(from_py_with = count)] concurrency: u32,
    ) -> PyResult<Self> {
        if settings.get().throttle.get().has_callbacks() {
            let advice = "an AsyncFetcher's throttle can have no clock or sleep of its own";
            return Err(invalid(advice));
        }
        let fetcher = Self { settings, concurrency, core: PerProcess::new() };
        fetcher.core(py)?;
        Ok(fetcher)
    }

    fn get(&self, py: Python<'_>, url: String) -> PyResult<Task> {
        let job = Job::get(parse_url(&url)?);
        let core = self.core(py)?;
        Task::spawn(py, None, |results| async move {
            let _ = results.send(core.fetch(job).await).await;
        })
    }

    fn fetch_all(&self, py: Python<'_>) -> PyResult<Task> {
        let core = self.core(py)?;
        let (sender, mut urls) = mpsc::unbounded_channel::<String>();
        Task::spawn(py, Some(sender), |results| async move {
            let mut batch = core.fetch_all(stream::poll_fn(|context| urls.poll_recv(context)));
            while let Some(fetched) = batch.next().await
                && results.send(fetched).await.is_ok()
            {}
        })
    }
}
