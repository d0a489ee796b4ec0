//! Names to addresses, with a short memory.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use foldhash::HashMap;

use crate::error::is_shortage;
use crate::{Error, ErrorKind};

/// The system's resolver does not tell a record's lifetime, and few are shorter than this.
const LIFETIME: Duration = Duration::from_secs(60);
const MAX_NAMES: usize = 50_000;

pub(super) type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub(crate) struct Dns {
    resolver: Option<Resolver>,
    cache: Mutex<HashMap<String, (Instant, Vec<IpAddr>)>>,
}

impl Dns {
    pub(super) fn new(resolver: Option<Resolver>) -> Self {
        Self { resolver, cache: Mutex::default() }
    }

    /// The addresses, if they can be had without blocking.
    pub(crate) fn known(&self, host: &str) -> Option<Vec<IpAddr>> {
        if let Ok(literal) = host.trim_matches(['[', ']']).parse() {
            return Some(vec![literal]);
        }
        let cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        cache.get(host).filter(|(since, _)| since.elapsed() < LIFETIME).map(|(_, all)| all.clone())
    }

    /// Blocks.
    pub(crate) fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, Error> {
        let found = match &self.resolver {
            Some(resolver) => resolver(host),
            None => {
                (host, 0).to_socket_addrs().map(|all| all.map(|address| address.ip()).collect())
            }
        };
        let addresses = found.map_err(|cause| {
            if let Some(shortage) = shortage_behind(&cause) {
                return Error::new(
                    ErrorKind::Resources,
                    format!("cannot resolve {host}: {shortage}"),
                );
            }
            // The standard library gives `EAI_AGAIN` no kind, only its text.
            let message = format!("cannot resolve {host}: {cause}");
            let passing =
                cause.kind() == io::ErrorKind::TimedOut || message.contains("Temporary failure");
            Error::new(if passing { ErrorKind::Connection } else { ErrorKind::Dns }, message)
        })?;
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= MAX_NAMES {
            cache.clear();
        }
        cache.insert(host.into(), (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}

/// A resolver that cannot open its files or its socket may just say that the name is unknown. So
/// this also tries whether a descriptor can be had.
fn shortage_behind(cause: &io::Error) -> Option<String> {
    if is_shortage(cause) {
        return Some(cause.to_string());
    }
    std::fs::File::open("/dev/null").err().filter(is_shortage).map(|error| error.to_string())
}

impl fmt::Debug for Dns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dns").finish_non_exhaustive()
    }
}
