//! The public keys that a bot publishes, and the signed answer that serves them.

use std::ops::Range;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use ring::digest::{SHA256, digest};

use super::agent;
use super::key::SigningKey;
use super::signature::{SIGNATURE, SIGNATURE_INPUT, Signature, unix_seconds};
use crate::Error;

const MEDIA_TYPE: &str = "application/http-message-signatures-directory+json";
const CONTENT_DIGEST: HeaderName = HeaderName::from_static("content-digest");

/// What to serve at [`PATH`](Self::PATH), so that sites can check a [`Signer`](crate::Signer)'s
/// requests. It has several keys while one replaces another.
#[derive(Clone, Debug)]
pub struct KeySet {
    keys: Vec<SigningKey>,
    body: String,
}

impl KeySet {
    /// Where verifiers look for it, at the agent's origin.
    pub const PATH: &str = "/.well-known/http-message-signatures-directory";

    /// The set of these keys, in this order.
    pub fn new(keys: impl IntoIterator<Item = SigningKey>) -> Self {
        let keys = keys.into_iter().collect::<Vec<_>>();
        let jwks = keys.iter().map(SigningKey::public_jwk).collect::<Vec<_>>();
        Self { keys, body: format!("{{\"keys\":[{}]}}\n", jwks.join(",")) }
    }

    /// The public keys, as one line of JSON. Serve it byte for byte, since the signatures cover it.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The headers to serve it with at the origin of `agent`: its type, its digest, and a signature
    /// by each key. They can be served again for as long as they are `valid`.
    ///
    /// # Errors
    /// If [`Signer::new`](crate::Signer::new) would refuse `agent`, if there is no key, or if the
    /// signatures would expire at once.
    pub fn headers(
        &self,
        agent: &str,
        valid: Range<impl Into<SystemTime>>,
    ) -> Result<HeaderMap, Error> {
        let agent = agent::parse(agent)?;
        let (created, expires) = (unix_seconds(valid.start), unix_seconds(valid.end));
        if expires <= created {
            return Err(Error::new("the signature must be valid for at least a second"));
        }
        if self.keys.is_empty() {
            return Err(Error::new("the key set has no key"));
        }
        let hash = BASE64_STANDARD.encode(digest(&SHA256, self.body.as_bytes()));
        let hash = format!("sha-256=:{hash}:");
        let covered = [(r#""@authority";req"#, agent.authority()), (r#""content-digest""#, &hash)];
        let signatures = self.keys.iter().enumerate().map(|(index, key)| {
            let parameters = format!(
                "created={created};expires={expires};keyid=\"{}\";\
                 tag=\"http-message-signatures-directory\"",
                key.id()
            );
            let signature = Signature::new(key, &format!("sig{}", index + 1), covered, &parameters);
            (signature.input, signature.value)
        });
        let (inputs, values): (Vec<_>, Vec<_>) = signatures.unzip();
        [
            (header::CONTENT_TYPE, MEDIA_TYPE.into()),
            (CONTENT_DIGEST, hash),
            (SIGNATURE_INPUT, inputs.join(", ")),
            (SIGNATURE, values.join(", ")),
        ]
        .into_iter()
        .map(|(name, value)| Ok((name, HeaderValue::try_from(value).map_err(Error::new)?)))
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::key_file::RFC_9421_KEY;

    /// The signed directory of draft-ietf-webbotauth-httpsig-protocol, which has no line end.
    #[test]
    fn the_answer_matches_the_drafts_vector() {
        let mut set = KeySet::new([SigningKey::from_pem(RFC_9421_KEY).unwrap()]);
        assert_eq!(set.body.pop(), Some('\n'));
        let at = |seconds| std::time::UNIX_EPOCH + Duration::from_secs(seconds);
        let headers =
            set.headers("https://signature-agent.test:443/", at(1735689600)..at(4889289600));
        assert_eq!(
            headers.unwrap()["signature"],
            "sig1=:l6P8R67tm3kujAxbHWio7ll01qrEZ0dKD/WWlGhNYEmTnFZM8Wt0VQ9zqGfvo7T/UMkBxsigzChM1Gpz7gOVBg==:"
        );
        assert!(set.headers("https://signature-agent.test", at(1)..at(1)).is_err());
        assert!(KeySet::new([]).headers("https://signature-agent.test", at(1)..at(2)).is_err());
    }
}
