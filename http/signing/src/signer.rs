//! Signs requests.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use url::Url;

use super::agent;
use super::key::SigningKey;
use super::signature::{SIGNATURE, SIGNATURE_INPUT, Signature, unix_seconds};
use crate::Error;

const SIGNATURE_AGENT: HeaderName = HeaderName::from_static("signature-agent");

const LABEL: &str = "sig1";

/// A request may wait for a connection until its time-out. Its signature lasts this much longer,
/// for a driver's own delay and a verifier whose clock is ahead.
const MARGIN: Duration = Duration::from_secs(60);

/// The longest lifetime that the Web Bot Auth draft recommends.
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Who is asking, by Web Bot Auth: a key, and the URL under which its [key set](crate::KeySet) is
/// published.
#[derive(Clone, Debug)]
#[must_use]
pub struct Signer {
    key: SigningKey,
    /// The URL, in quotes.
    agent: String,
    as_dictionary: bool,
}

impl Signer {
    /// The headers that it sets.
    pub const HEADERS: [HeaderName; 3] = [SIGNATURE_AGENT, SIGNATURE_INPUT, SIGNATURE];

    /// `agent` is sent exactly as given, in `Signature-Agent`.
    ///
    /// # Errors
    /// If it is no https URL in ASCII, or holds credentials. On loopback, http will do.
    pub fn new(key: SigningKey, agent: &str) -> Result<Self, Error> {
        agent::parse(agent)?;
        Ok(Self { key, agent: format!("\"{agent}\""), as_dictionary: false })
    }

    /// Whether `Signature-Agent` is a dictionary, as in the newer drafts. By default it is a
    /// string, which is the form that Cloudflare documents.
    pub fn agent_as_dictionary(self, as_dictionary: bool) -> Self {
        Self { as_dictionary, ..self }
    }

    /// Signs a request for `url` that may be sent up to `timeout` after `now`. The headers that it
    /// sets are marked as sensitive, and replace any of the same name.
    pub fn sign(&self, url: &Url, headers: &mut HeaderMap, now: SystemTime, timeout: Duration) {
        let lifetime = timeout.saturating_add(MARGIN).min(MAX_LIFETIME);
        let valid = now..now.checked_add(lifetime).unwrap_or(now);
        let nonce = BASE64_STANDARD.encode(rand::random::<[u8; 64]>());
        let values = self.values(LABEL, &authority(url, headers), valid, &nonce);
        for (name, value) in Self::HEADERS.into_iter().zip(values) {
            // Each is printable ASCII, so none is refused.
            if let Ok(mut value) = HeaderValue::try_from(value) {
                // Whoever has them can pass for us at that site until they expire.
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
    }

    /// The values of [`Self::HEADERS`].
    fn values(
        &self,
        label: &str,
        authority: &str,
        valid: Range<SystemTime>,
        nonce: &str,
    ) -> [String; 3] {
        let (component, agent) = if self.as_dictionary {
            (format!(r#""signature-agent";key="{label}""#), format!("{label}={}", self.agent))
        } else {
            (r#""signature-agent""#.into(), self.agent.clone())
        };
        let (created, expires) = (unix_seconds(valid.start), unix_seconds(valid.end));
        let parameters = format!(
            "created={created};keyid=\"{}\";alg=\"ed25519\";expires={expires};\
             nonce=\"{nonce}\";tag=\"web-bot-auth\"",
            self.key.id()
        );
        let covered = [(r#""@authority""#, authority), (&component, &self.agent)];
        let signature = Signature::new(&self.key, label, covered, &parameters);
        [agent, signature.input, signature.value]
    }
}

/// The authority as the site sees it: in lower case, and without a default port (RFC 9421, section
/// 2.2.3). A `Host` header of the user's takes the place of the URL's.
fn authority(url: &Url, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let named = host.and_then(|host| Url::parse(&format!("{}://{host}", url.scheme())).ok());
    named.as_ref().unwrap_or(url).authority().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key_file::RFC_9421_KEY;

    /// The Ed25519 test vectors of draft-ietf-webbotauth-httpsig-protocol.
    #[test]
    fn both_forms_match_the_drafts_vectors() {
        let key = SigningKey::from_pem(RFC_9421_KEY).unwrap();
        let signer = Signer::new(key, "https://signature-agent.test").unwrap();
        let at = |seconds| std::time::UNIX_EPOCH + Duration::from_secs(seconds);

        let nonce = "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==";
        let [agent, _, signature] =
            signer.values("sig2", "example.com", at(1735689600)..at(1735693200), nonce);
        assert_eq!(agent, r#""https://signature-agent.test""#);
        assert_eq!(
            signature,
            "sig2=:jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==:"
        );

        let signer = signer.agent_as_dictionary(true);
        let nonce = "n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==";
        let [agent, _, signature] =
            signer.values("agent2", "example.com", at(1735689600)..at(4889289600), nonce);
        assert_eq!(agent, r#"agent2="https://signature-agent.test""#);
        assert_eq!(
            signature,
            "agent2=:RdNFx5Bj6au3YgAMQL/RzmUlZE8QZLIaXGRpw985hWnwPfMxT228NMk6ehRS1PSl4e8PhbNZACSanGdhEwYCCg==:"
        );
    }
}
