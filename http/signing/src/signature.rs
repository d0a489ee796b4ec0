//! One signature of a message, by RFC 9421.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderName;

use super::key::SigningKey;

pub(super) const SIGNATURE: HeaderName = HeaderName::from_static("signature");
pub(super) const SIGNATURE_INPUT: HeaderName = HeaderName::from_static("signature-input");

/// A member of `Signature-Input`, and the member of `Signature` that goes with it.
pub(super) struct Signature {
    pub(super) input: String,
    pub(super) value: String,
}

impl Signature {
    /// Each of the `covered` is a component's identifier, with its quotes, and its value.
    pub(super) fn new(
        key: &SigningKey,
        label: &str,
        covered: [(&str, &str); 2],
        parameters: &str,
    ) -> Self {
        let input = format!("({});{parameters}", covered.map(|(name, _)| name).join(" "));
        let lines = covered.map(|(name, value)| format!("{name}: {value}\n")).concat();
        // This is the signature base of section 2.5.
        let base = format!("{lines}\"@signature-params\": {input}");
        let value = BASE64_STANDARD.encode(key.sign(base.as_bytes()));
        Self { input: format!("{label}={input}"), value: format!("{label}=:{value}:") }
    }
}

pub(super) fn unix_seconds(time: impl Into<SystemTime>) -> u64 {
    time.into().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
