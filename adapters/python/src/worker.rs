//! Blocking work on a thread of its own, while the calling thread stays open to Ctrl-C.
//!
//! A worker never touches Python. It asks its caller to, so that the user's callbacks run on the
//! user's thread, and their exceptions reach the user.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How soon a signal is noticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(20);

/// Runs `work`, and gives each message that it sends to `serve`, until that returns a value.
/// After an exception the worker's messages fail, by which it knows that it should end.
pub(crate) fn run<M: Send + 'static, T>(
    py: Python<'_>,
    work: impl FnOnce(Sender<M>) + Send + 'static,
    mut serve: impl FnMut(M) -> PyResult<Option<T>>,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new().name("polite-fetch".into()).spawn(move || work(sender))?;
    loop {
        let receiver = &mut receiver;
        let received = py.detach(move || receiver.recv_timeout(SIGNAL_CHECK));
        py.check_signals()?;
        match received {
            Ok(message) => {
                if let Some(value) = serve(message)? {
                    return Ok(value);
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the worker thread ended without a result"));
            }
        }
    }
}

/// Runs work that needs nothing from Python.
pub(crate) fn wait_for<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    run(py, |caller| drop(caller.send(work())), |value| Ok(Some(value)))
}
