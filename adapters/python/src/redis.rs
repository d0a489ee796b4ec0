//! `redis=`: a store that each process connects to for itself.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use polite_fetch::{HostStore, Timestamp};
use polite_redis::{ErrorKind, RedisPacing};
use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;

use crate::arguments::invalid;
use crate::waiting;

#[derive(Clone)]
pub(crate) struct Address {
    url: String,
    name: String,
}

impl Address {
    /// Connects once, so that a wrong address is reported where it is given.
    pub(crate) fn checked(py: Python<'_>, url: String, name: String) -> PyResult<Self> {
        let address = Self { url, name };
        let copy = address.clone();
        match waiting::wait_for(py, move || copy.connect().map(drop))? {
            Ok(()) => Ok(address),
            Err(error) if error.kind() == ErrorKind::Invalid => Err(invalid(error)),
            Err(error) => Err(PyConnectionError::new_err(error.to_string())),
        }
    }

    /// The store connects at its first use, which is off the user's thread.
    pub(crate) fn store(&self) -> impl HostStore + 'static {
        Store { address: self.clone(), connection: OnceLock::new() }
    }

    fn connect(&self) -> Result<RedisPacing, polite_redis::Error> {
        RedisPacing::connect(&self.url, &self.name)
    }
}

struct Store {
    address: Address,
    connection: OnceLock<RedisPacing>,
}

impl Store {
    fn connection(&self) -> io::Result<&RedisPacing> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let connection = self.address.connect().map_err(io::Error::other)?;
        Ok(self.connection.get_or_init(|| connection))
    }
}

impl HostStore for Store {
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        self.connection()?.load(host)
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
        self.connection()?.swap(host, old, new, keep)
    }
}
