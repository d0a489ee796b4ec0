//! Values that must not cross a `fork`.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;

/// A value that each process makes for itself.
///
/// A child has none of its parent's threads, and shares its sockets. So it neither uses the
/// parent's value nor drops it, which might wait for a thread or close a connection.
pub(crate) struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// `make` must keep the GIL. Python forks with the GIL held, so the lock is then free.
    pub(crate) fn get(
        &self,
        _: Python<'_>,
        make: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<Arc<T>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
        if let Some((_, value)) = &*slot {
            return Ok(Arc::clone(value));
        }
        // The forking thread's generator would repeat the parent's numbers, and so its jitter.
        rand::rng().reseed().map_err(std::io::Error::other)?;
        Ok(Arc::clone(&slot.insert((process, Arc::new(make()?))).1))
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let slot = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        std::mem::forget(slot.take_if(|(owner, _)| *owner != std::process::id()));
    }
}
