//! Settings that hold for some hosts only.

use std::collections::BTreeMap;
use std::time::Duration;

use host_throttle::{InvalidPacing, Pacing, PacingBuilder};
use serde::{Deserialize, Serialize};

use crate::BuildError;

/// Values by host. A key is a host's name or address, or `*.` and a name for all hosts below that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ByHost<T>(BTreeMap<String, T>);

impl<T> Default for ByHost<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> ByHost<T> {
    /// Of two values with one key, the later stands.
    ///
    /// # Errors
    /// If a key names no host.
    pub fn new(values: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Result<Self, BuildError> {
        let entry = |(hosts, value): (_, T)| Ok((normalised(AsRef::<str>::as_ref(&hosts))?, value));
        values.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }

    /// The value under the key that fits `host` most closely.
    pub fn get(&self, host: &str) -> Option<&T> {
        self.fitting(host).next()
    }

    /// The values under all the keys that fit `host`, the closest first.
    pub(crate) fn fitting(&self, host: &str) -> impl Iterator<Item = &T> {
        let host = if self.is_empty() { "" } else { host };
        let above = host.match_indices('.').map(|(at, _)| self.0.get(&format!("*{}", &host[at..])));
        std::iter::once(self.0.get(host)).chain(above).flatten()
    }

    /// The keys and their values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(hosts, value)| (hosts.as_str(), value))
    }

    /// Whether it has no value.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A key with its host as a URL has that.
pub(crate) fn normalised(key: &str) -> Result<String, BuildError> {
    let (star, name) = key.strip_prefix("*.").map_or(("", key), |name| ("*.", name));
    match url::Host::parse(name.strip_suffix('.').unwrap_or(name)) {
        Ok(url::Host::Domain(name)) if !name.contains('*') && !name.starts_with('.') => {
            Ok(format!("{star}{name}"))
        }
        Ok(address @ (url::Host::Ipv4(_) | url::Host::Ipv6(_))) if star.is_empty() => {
            Ok(address.to_string())
        }
        _ => Err(BuildError(format!(
            "{key:?} names no host: write example.com or *.example.com, with no scheme, port or path"
        ))),
    }
}

/// The hosts that have a pace of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HostPacing {
    /// As from [`Builder::delay_for`](crate::Builder::delay_for).
    pub delays: ByHost<Duration>,
    /// As from [`Builder::per_host_for`](crate::Builder::per_host_for).
    pub per_host: ByHost<u32>,
}

impl HostPacing {
    /// Whether no host has one.
    pub fn is_empty(&self) -> bool {
        self.delays.is_empty() && self.per_host.is_empty()
    }

    /// How `host` is paced, where all others go by `usual`.
    pub(crate) fn of(&self, host: &str, usual: Pacing) -> Result<Pacing, InvalidPacing> {
        let delay = self.delays.get(host).copied().unwrap_or(usual.delay());
        let per_host = self.per_host.get(host).copied().unwrap_or(usual.per_host());
        PacingBuilder::from(usual).delay(delay).per_host(per_host).build()
    }

    pub(crate) fn check(&self) -> Result<(), BuildError> {
        let delayed = self.delays.iter().map(|(hosts, _)| hosts);
        delayed.chain(self.per_host.iter().map(|(hosts, _)| hosts)).try_for_each(|hosts| {
            let pacing = self.of(hosts, Pacing::default());
            pacing.map(drop).map_err(|cause| BuildError(format!("for {hosts}, {cause}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_key_holds() {
        let keys = ["*.A.test", "*.b.a.test", "c.b.a.test.", "bücher.test", "127.0.0.1", "[::1]"];
        let values = ByHost::new(keys.into_iter().zip(0..)).unwrap();
        for (host, value) in [
            ("a.test", None),
            ("ba.test", None),
            ("b.a.test", Some(0)),
            ("x.y.b.a.test", Some(1)),
            ("c.b.a.test", Some(2)),
            ("xn--bcher-kva.test", Some(3)),
            ("127.0.0.1", Some(4)),
            ("[::1]", Some(5)),
        ] {
            assert_eq!(values.get(host).copied(), value, "{host}");
        }
    }

    #[test]
    fn a_key_is_a_host_and_no_more() {
        for key in
            ["", "*", "a.test:80", "https://a.test", "a.test/", "a*.test", ".a.test", "*.1.2.3.4"]
        {
            assert!(ByHost::new([(key, ())]).is_err(), "{key}");
        }
    }
}
