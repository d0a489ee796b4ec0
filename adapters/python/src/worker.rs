//! Blocking work on a thread of its own, while the calling thread stays open to Ctrl-C.
//!
//! A worker never touches Python. It asks its caller to, so that the user's callbacks run on the
//! user's thread, and their exceptions reach the user.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How soon a signal is noticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(20);

/// Starts `work`. Once the receiver is dropped its messages fail, by which it knows to end.
pub(crate) fn start<M: Send + 'static>(
    work: impl FnOnce(Sender<M>) + Send + 'static,
) -> PyResult<Receiver<M>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("polite-fetch".into()).spawn(move || work(sender))?;
    Ok(receiver)
}

/// Waits for a worker's next message.
pub(crate) fn receive<M: Send>(py: Python<'_>, receiver: &mut Receiver<M>) -> PyResult<M> {
    loop {
        let receiver = &mut *receiver;
        let received = py.detach(move || receiver.recv_timeout(SIGNAL_CHECK));
        py.check_signals()?;
        match received {
            Ok(message) => return Ok(message),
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
    receive(py, &mut start(|caller| drop(caller.send(work())))?)
}

/// Stands in for `time.sleep`. If the interpreter exits meanwhile, that would end a daemon thread by
/// unwinding through our frames, and crash the process.
pub(crate) fn sleep(py: Python<'_>, duration: Duration) -> PyResult<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        py.detach(|| thread::sleep(left.min(SIGNAL_CHECK)));
        py.check_signals()?;
    }
    Ok(())
}
