//! Waits that leave the calling thread open to Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::asynchronous::shared;

/// How soon a signal is noticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(20);

/// Waits for the next message of work that goes on elsewhere.
pub(crate) fn receive<M: Send>(py: Python<'_>, receiver: &mut Receiver<M>) -> PyResult<M> {
    loop {
        let receiver = &mut *receiver;
        let received = py.detach(move || receiver.recv_timeout(SIGNAL_CHECK));
        py.check_signals()?;
        match received {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the work ended without a result"));
            }
        }
    }
}

/// Runs work that blocks, and needs nothing from Python, on the runtime's pool.
pub(crate) fn wait_for<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    shared(py)?.runtime.spawn_blocking(move || drop(sender.send(work())));
    receive(py, &mut receiver)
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
