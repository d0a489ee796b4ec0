//! The flags that sign requests, and the reading of a key.

use std::path::{Path, PathBuf};

use polite_fetch::{Signer, SigningKey};

use crate::failure::Failure;
use crate::small_file;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Signing {
    /// Sign each request with this Ed25519 key (Web Bot Auth); `keygen` makes one
    #[arg(long, value_name = "FILE", requires = "sign_agent", allow_hyphen_values = true)]
    sign_key: Option<PathBuf>,
    /// The https origin where the key's key set is published
    #[arg(long, value_name = "URL", requires = "sign_key")]
    sign_agent: Option<String>,
    /// Send Signature-Agent as a dictionary, as the newer drafts do
    #[arg(long, requires = "sign_key")]
    sign_dictionary: bool,
}

impl Signing {
    pub(crate) fn signer(&self) -> Result<Option<Signer>, Failure> {
        let (Some(path), Some(agent)) = (&self.sign_key, &self.sign_agent) else { return Ok(None) };
        let signer = Signer::new(read_key(path)?, agent).map_err(Failure::usage)?;
        Ok(Some(signer.agent_as_dictionary(self.sign_dictionary)))
    }
}

pub(crate) fn read_key(path: &Path) -> Result<SigningKey, Failure> {
    // The error for a missing file shows its name, which here would be the secret.
    if path.to_string_lossy().contains("PRIVATE KEY-") {
        return Err(Failure::usage("give the name of the key's file, not the key itself"));
    }
    let bytes = small_file::read(path, SigningKey::MAX_SIZE)?;
    SigningKey::from_pem(bytes).map_err(|cause| Failure::unreadable(path, cause))
}
