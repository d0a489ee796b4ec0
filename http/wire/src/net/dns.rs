//! Names to addresses, with a short memory.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dns_lookup::LookupErrorKind;
use foldhash::HashMap;

use super::lock;
use crate::error::is_shortage;
use crate::{Error, ErrorKind, Network};

const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_NAMES: usize = 50_000;

pub(super) type Resolver = Arc<dyn Fn(&str) -> io::Result<(Vec<IpAddr>, Duration)> + Send + Sync>;

#[derive(derive_more::Debug)]
#[debug("Dns")]
pub(crate) struct Dns {
    resolver: Option<Resolver>,
    /// Each name's addresses, and when they expire.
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
        let cache = lock(&self.cache);
        cache.get(host).filter(|(end, _)| Instant::now() < *end).map(|(_, all)| all.clone())
    }

    /// Blocks.
    pub(crate) fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, Error> {
        let found = match &self.resolver {
            Some(resolver) => resolver(host),
            None => ask_system(host),
        };
        let (addresses, lifetime) = found.map_err(|cause| unresolved(host, cause))?;
        let mut cache = lock(&self.cache);
        if cache.len() >= MAX_NAMES {
            cache.clear();
        }
        cache.insert(host.into(), (Instant::now() + lifetime.min(MAX_LIFETIME), addresses.clone()));
        Ok(addresses)
    }
}

/// The standard library's look-up hides the code of a failure, so this uses another.
fn ask_system(host: &str) -> io::Result<(Vec<IpAddr>, Duration)> {
    let found = dns_lookup::lookup_host(host).map_err(with_kind)?;
    Ok((found.collect(), Network::DNS_LIFETIME))
}

fn with_kind(error: dns_lookup::LookupError) -> io::Error {
    match error.kind() {
        LookupErrorKind::Again => io::Error::new(io::ErrorKind::WouldBlock, error),
        LookupErrorKind::Memory => io::Error::new(io::ErrorKind::OutOfMemory, error),
        _ => error.into(),
    }
}

fn is_passing(cause: &io::Error) -> bool {
    use io::ErrorKind::*;
    let is_unreachable = matches!(
        cause.kind(),
        ConnectionRefused | ConnectionReset | HostUnreachable | NetworkUnreachable | NetworkDown
    );
    is_unreachable || matches!(cause.kind(), TimedOut | WouldBlock | Interrupted)
}

fn unresolved(host: &str, cause: io::Error) -> Error {
    let error = |kind, why: &_| Error::new(kind, format!("cannot resolve {host}: {why}"));
    if is_shortage(&cause) {
        return error(ErrorKind::Resources, &cause);
    }
    // A resolver that cannot open its files or its socket may just say that the name is unknown. So
    // this also tries whether a descriptor can be had.
    if let Some(shortage) = std::fs::File::open("/dev/null").err().filter(is_shortage) {
        return error(ErrorKind::Resources, &shortage);
    }
    let kind = if is_passing(&cause) { ErrorKind::Connection } else { ErrorKind::UnknownHost };
    error(kind, &cause).with_source(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_kept_for_its_lifetime() {
        for (lifetime, is_kept) in [(Duration::ZERO, false), (Duration::MAX, true)] {
            let dns =
                Dns::new(Some(Arc::new(move |_| Ok((vec![[127, 0, 0, 1].into()], lifetime)))));
            dns.look_up("a.test").unwrap();
            assert_eq!(dns.known("a.test").is_some(), is_kept);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_failure_is_judged_by_its_code() {
        let passes = |code| is_passing(&with_kind(dns_lookup::LookupError::new(code)));
        assert_eq!([libc::EAI_AGAIN, libc::EAI_NONAME].map(passes), [true, false]);
        assert!(!is_passing(&io::Error::other("Temporary failure")));
    }
}
