//! Which proxy serves a URL. The environment is read as curl reads it, with `HTTP_PROXY` added.

use std::env::VarError;
use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::InvalidNetwork;

/// The port that curl assumes for an http proxy.
const CURL_PORT: u16 = 1080;

#[derive(Clone)]
pub(crate) struct Proxy {
    /// Its scheme, host and port.
    pub(crate) uri: Uri,
    /// The user name and the password, decoded.
    pub(crate) credentials: Option<(String, String)>,
}

impl Proxy {
    /// No message quotes the text, since it may hold a password.
    fn parse(text: &str, source: &str, http_port: u16) -> Result<Self, InvalidNetwork> {
        let wrong = |why: String| InvalidNetwork(format!("{source} {why}"));
        let text = text.trim();
        let (scheme, rest) = text
            .split_once("://")
            .filter(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            .unwrap_or(("http", text));
        let default_port = match &*scheme.to_ascii_lowercase() {
            "http" => http_port,
            "https" => 443,
            other => return Err(wrong(format!("must be http or https, not {other}"))),
        };
        // People do not escape their passwords, so all before the last `@` is taken as it is.
        let (user, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let url = Url::parse(&format!("{scheme}://{place}"))
            .map_err(|cause| wrong(format!("is not a URL: {cause}")))?;
        // `Url` forgets a port that is its scheme's default.
        let authority = place.split(['/', '?', '#']).next().unwrap_or_default();
        let port = authority.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        let port = url.port().or(port).unwrap_or(default_port);
        let uri = format!("{}://{}:{port}", url.scheme(), url.host_str().unwrap_or_default())
            .parse()
            .map_err(|cause| wrong(format!("is not a URL: {cause}")))?;

        let decode = |part| match percent_decode_str(part).decode_utf8() {
            Ok(decoded) => Ok(decoded.into_owned()),
            Err(_) => Err(wrong("has a user name or password that is not UTF-8".into())),
        };
        let (name, password) = user.split_once(':').unwrap_or((user, ""));
        let credentials = (!user.is_empty()).then_some((decode(name)?, decode(password)?));
        Ok(Self { uri, credentials })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Proxies {
    http: Option<Proxy>,
    https: Option<Proxy>,
    direct_names: Vec<String>,
    direct_networks: Vec<IpNet>,
}

impl Proxies {
    pub(crate) fn is_empty(&self) -> bool {
        self.http.is_none() && self.https.is_none()
    }

    pub(super) fn given(url: &str) -> Result<Self, InvalidNetwork> {
        let proxy = Some(Proxy::parse(url, "the proxy", 80)?);
        Ok(Self { http: proxy.clone(), https: proxy, ..Self::default() })
    }

    pub(super) fn from_variables(
        variable: impl Fn(&str) -> Result<String, VarError>,
    ) -> Result<Self, InvalidNetwork> {
        let first_set = |names: &[&'static str]| {
            for name in names {
                match variable(name) {
                    Ok(value) if !value.trim().is_empty() => return Ok(Some((*name, value))),
                    Ok(_) | Err(VarError::NotPresent) => {}
                    Err(_) => return Err(InvalidNetwork(format!("{name} is not UTF-8"))),
                }
            }
            Ok(None)
        };
        let direct = first_set(&["no_proxy", "NO_PROXY"])?.unwrap_or_default().1;
        if direct.trim() == "*" {
            return Ok(Self::default());
        }
        let proxy = |lower, upper| {
            first_set(&[lower, upper, "all_proxy", "ALL_PROXY"])?
                .map(|(name, url)| Proxy::parse(&url, &format!("the proxy in {name}"), CURL_PORT))
                .transpose()
        };
        let mut proxies = Self {
            http: proxy("http_proxy", "HTTP_PROXY")?,
            https: proxy("https_proxy", "HTTPS_PROXY")?,
            ..Self::default()
        };
        for entry in direct.split([',', ' ', '\t']).filter(|entry| !entry.is_empty()) {
            let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
            match address.map(IpNet::from).or_else(|_| entry.parse()) {
                Ok(network) => proxies.direct_networks.push(network),
                Err(_) => proxies.direct_names.push(entry.trim_matches('.').to_ascii_lowercase()),
            }
        }
        Ok(proxies)
    }

    pub(crate) fn serving(&self, url: &Url) -> Option<&Proxy> {
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http }.as_ref()?;
        let listed = |address: IpAddr| self.direct_networks.iter().any(|n| n.contains(&address));
        let is_direct = match url.host()? {
            Host::Ipv4(address) => listed(address.into()),
            Host::Ipv6(address) => listed(address.into()),
            Host::Domain(host) => self.direct_names.iter().any(|name| {
                let before = host.trim_end_matches('.').strip_suffix(name);
                before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
            }),
        };
        (!is_direct).then_some(proxy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy for a URL, or the error. Variables are separated by `;`.
    fn choice(variables: &str, url: &str) -> String {
        let variable = |name: &str| {
            let mut pairs = variables.split(';').filter_map(|pair| pair.split_once('='));
            let found = pairs.find(|(key, _)| *key == name);
            found.map(|(_, value)| value.to_owned()).ok_or(VarError::NotPresent)
        };
        match Proxies::from_variables(variable) {
            Ok(proxies) => proxies
                .serving(&url.parse().unwrap())
                .map_or("direct".into(), |proxy| proxy.uri.to_string()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn variables_are_read_in_curls_order() {
        for (variables, scheme, wanted) in [
            ("http_proxy=a:1;HTTP_PROXY=b:1", "http", "http://a:1/"),
            ("http_proxy=a:1;HTTP_PROXY=", "http", "http://a:1/"),
            ("HTTP_PROXY=b:80;all_proxy=c:1", "http", "http://b:80/"),
            ("http_proxy=a:1", "https", "direct"),
            ("https_proxy=;ALL_PROXY=c", "https", "http://c:1080/"),
            ("HTTPS_PROXY=HTTPS://[::1]/", "https", "https://[::1]:443/"),
            ("http_proxy=a:1;https_proxy=a:1;all_proxy=socks5://c", "http", "http://a:1/"),
            ("all_proxy=socks5://c;no_proxy=*", "http", "direct"),
            ("all_proxy=ftp://c", "http", "the proxy in all_proxy must be http or https, not ftp"),
            (
                "http_proxy=u:pw",
                "http",
                "the proxy in http_proxy is not a URL: invalid port number",
            ),
        ] {
            assert_eq!(choice(variables, &format!("{scheme}://x.test")), wanted, "{variables}");
        }
    }

    #[test]
    fn no_proxy_lists_domains_and_networks() {
        let variables = "all_proxy=p:1;no_proxy=.A.test, b.test. 127.1.0.0/16,::1,0.1;NO_PROXY=*";
        let is_direct = |host| choice(variables, &format!("http://{host}")) == "direct";
        let direct = ["a.test", "x.a.test:81", "b.test.", "127.1.2.3", "[::1]"];
        assert_eq!(direct.map(is_direct), [true; 5]);
        assert_eq!(["xa.test", "test", "127.0.0.1"].map(is_direct), [false; 3]);
    }

    #[test]
    fn a_password_need_not_be_escaped() {
        let proxy = Proxy::parse(r"CORP\jo:p^w/#@:%40@p:1", "", 80).unwrap();
        assert_eq!(proxy.credentials, Some((r"CORP\jo".into(), "p^w/#@:@".into())));
        assert_eq!(proxy.uri, "http://p:1/");
    }
}
