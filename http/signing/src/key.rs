//! An Ed25519 key, and its public names.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{Ed25519KeyPair, KeyPair, Signature};

use super::key_file;
use crate::Error;

/// A private Ed25519 key. It cannot be read back, and `Debug` shows only its [id](Self::id).
#[derive(Clone, derive_more::Debug)]
pub struct SigningKey {
    #[debug(skip)]
    pair: Arc<Ed25519KeyPair>,
    id: String,
}

impl SigningKey {
    /// The largest file that is read, in bytes.
    pub const MAX_SIZE: usize = key_file::MAX_SIZE;

    /// Makes a new key, as the text of a PKCS#8 PEM file. Keep that secret.
    ///
    /// # Errors
    /// If the system gives no random numbers.
    pub fn generate_pem() -> Result<String, Error> {
        let seed = ring::rand::generate(&SystemRandom::new())
            .map_err(|_| Error::new("the system gives no random numbers"))?;
        Ok(key_file::write(seed.expose()))
    }

    /// Reads a PKCS#8 PEM file that is not encrypted, such as `openssl genpkey -algorithm ed25519`
    /// writes. Text around the key is passed over.
    ///
    /// # Errors
    /// If the file does not hold exactly one such key. The error says what it holds instead, and
    /// quotes nothing from it.
    pub fn from_pem(file: impl AsRef<[u8]>) -> Result<Self, Error> {
        let pair = key_file::read(file.as_ref()).map_err(Error::new)?;
        // RFC 7638 hashes the required members, in alphabetical order and without white space.
        let jwk = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{}"}}"#, public(&pair));
        let id = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, jwk.as_bytes()));
        Ok(Self { pair: Arc::new(pair), id })
    }

    /// The thumbprint of its public JSON Web Key, which signatures give as their `keyid`.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn public_jwk(&self) -> String {
        let (id, x) = (&self.id, public(&self.pair));
        format!(r#"{{"kty":"OKP","crv":"Ed25519","kid":"{id}","x":"{x}","use":"sig"}}"#)
    }

    pub(super) fn sign(&self, message: &[u8]) -> Signature {
        self.pair.sign(message)
    }
}

fn public(pair: &Ed25519KeyPair) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(pair.public_key())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_shows_only_the_thumbprint() {
        let key = SigningKey::from_pem(key_file::RFC_9421_KEY).unwrap();
        let shown = r#"SigningKey { id: "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U", .. }"#;
        assert_eq!(format!("{key:?}"), shown);
    }

    #[test]
    fn each_new_key_is_another() {
        let new = || SigningKey::from_pem(SigningKey::generate_pem().unwrap()).unwrap();
        assert_ne!(new().id(), new().id());
    }
}
