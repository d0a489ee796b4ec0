//! Tells a proxy's own failures from those of the site behind it.

use http::{StatusCode, Uri};

use crate::{Error, ErrorKind};

/// A proxy as messages name it: its host and port, and never its credentials.
#[derive(Clone, Debug)]
pub(crate) struct ProxyName(String);

impl ProxyName {
    pub(crate) fn new(host: &str, port: u16) -> Self {
        Self(format!("the proxy {host}:{port}"))
    }

    /// The proxy's name, connection or TLS failed.
    pub(crate) fn unreachable(&self, cause: Error) -> Error {
        match cause.kind {
            ErrorKind::Resources => cause,
            _ => Error::new(ErrorKind::Proxy, format!("{} cannot be reached: {cause}", self.0))
                .with_source(cause),
        }
    }

    pub(crate) fn wants_credentials(&self) -> Error {
        let message = format!("{} wants a valid user name and password: status 407", self.0);
        Error::new(ErrorKind::Proxy, message)
    }

    /// The proxy answered `CONNECT` with this status, or with something that is not HTTP.
    pub(crate) fn no_tunnel(&self, target: &Uri, status: Option<StatusCode>) -> Error {
        let name = &self.0;
        let to = target.host().unwrap_or_default();
        let (kind, message) = match status.map(|status| status.as_u16()) {
            Some(407) => return self.wants_credentials(),
            // Proxies differ in which of these they send for a site that is down.
            Some(status @ (408 | 500 | 502..=504 | 520..)) => {
                (ErrorKind::Connection, format!("{name} cannot reach {to}: status {status}"))
            }
            Some(status) => {
                (ErrorKind::Proxy, format!("{name} refused a tunnel to {to}: status {status}"))
            }
            None => (ErrorKind::Proxy, format!("{name} does not answer in HTTP")),
        };
        Error::new(kind, message)
    }

    /// Some proxies hang up when the site is down, so this may be the site's failure.
    pub(crate) fn hung_up(&self) -> Error {
        Error::new(ErrorKind::Connection, format!("{} hung up without an answer", self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gateways_failure_is_the_sites() {
        let proxy = ProxyName::new("proxy.test", 3128);
        let site = Uri::from_static("https://site.test");
        let kind = |status| proxy.no_tunnel(&site, StatusCode::from_u16(status).ok()).kind;
        assert_eq!([302, 403, 407, 501, 511].map(kind), [ErrorKind::Proxy; 5]);
        assert_eq!([500, 502, 503, 504].map(kind), [ErrorKind::Connection; 4]);
    }
}
