//! The URL under which a bot publishes its keys.

use url::{Host, Url};

use crate::Error;

const MAX_LENGTH: usize = 2048;

/// Checks a URL that is to be sent as it was typed. No error shows it, as it may hold a password.
pub(super) fn parse(text: &str) -> Result<Url, Error> {
    let refuse = |why| Err(Error::new(format!("the signature agent {why}")));
    if text.len() > MAX_LENGTH {
        return refuse("may have at most 2048 characters");
    }
    if !text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte)) {
        return refuse("must be ASCII, without spaces, quotes or backslashes");
    }
    let url = Url::parse(text).ok().filter(|url| {
        // The parser mends a URL with too few or too many slashes, and a verifier may not.
        let rest = text.get(url.scheme().len()..).and_then(|rest| rest.strip_prefix("://"));
        rest.is_some_and(|rest| !rest.starts_with('/'))
            && (url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
    });
    match url {
        None => refuse("must be an https URL, such as https://bot.example"),
        Some(url) if url.authority().contains('@') => {
            refuse("is sent to every site, so it may hold no user name or password")
        }
        Some(url) => Ok(url),
    }
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_plain_https_url_is_an_agent() {
        for good in ["https://bot.example", "HTTPS://Bot.example:8443/a?b", "http://127.0.0.1:1"] {
            assert!(super::parse(good).is_ok(), "{good}");
        }
        for (bad, cause) in [
            ("", "https URL"),
            ("bot.example", "https URL"),
            ("http://bot.example", "https URL"),
            ("https:bot.example", "https URL"),
            ("https:///bot.example", "https URL"),
            ("\"https://bot.example\"", "quotes"),
            ("https://bot.example\r\nX: 1", "ASCII"),
            ("https://bücher.example", "ASCII"),
            ("https://me:secret@bot.example", "password"),
            (&format!("https://bot.example/{}", "a".repeat(2048)), "at most"),
        ] {
            let error = super::parse(bad).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("secret"), "{bad}: {error}");
        }
    }
}
