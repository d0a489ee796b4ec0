//! The root certificates: Mozilla's, the system's, those in `SSL_CERT_FILE` and the user's.

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::error::is_shortage;
use crate::{Error, ErrorKind, InvalidNetwork};

const FILE_VARIABLE: &str = "SSL_CERT_FILE";

pub(crate) struct Trust {
    files: Vec<Vec<u8>>,
    roots: OnceLock<Vec<CertificateDer<'static>>>,
}

impl Trust {
    /// Checks what the user named. The rest waits for the first use of TLS.
    pub(super) fn new(mut files: Vec<Vec<u8>>) -> Result<Self, InvalidNetwork> {
        if files.iter().any(|pem| certificates(pem).next().is_none()) {
            let why = "the root certificates hold no certificate in PEM form";
            return Err(InvalidNetwork(why.into()));
        }
        if let Some(path) = env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty()) {
            files.push(read_named_file(path.as_ref())?);
        }
        Ok(Self { files, roots: OnceLock::new() })
    }

    /// The first call blocks, to read the system's roots.
    pub(crate) fn roots(&self) -> Result<&[CertificateDer<'static>], Error> {
        if let Some(roots) = self.roots.get() {
            return Ok(roots);
        }
        let mut roots = system_roots()?;
        roots.extend_from_slice(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
        roots.extend(self.files.iter().flat_map(|pem| certificates(pem)));
        roots.sort_unstable_by(|a, b| a[..].cmp(&b[..]));
        roots.dedup();
        Ok(self.roots.get_or_init(|| roots))
    }
}

fn certificates(pem: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem)
        .map_while(Result::ok)
        .filter(|root| RootCertStore::empty().add(root.clone()).is_ok())
}

fn read_named_file(path: &Path) -> Result<Vec<u8>, InvalidNetwork> {
    let wrong =
        |why| InvalidNetwork(format!("{FILE_VARIABLE} names {}, which {why}", path.display()));
    let pem = fs::read(path).map_err(|cause| wrong(format!("cannot be read: {cause}")))?;
    if certificates(&pem).next().is_none() {
        return Err(wrong("holds no certificate in PEM form".into()));
    }
    Ok(pem)
}

/// A system need not have roots. Only a shortage is an error, since a later try may do better.
fn system_roots() -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = std::iter::once(rustls_native_certs::load_native_certs());
    // With the variable set, that call reads the file in place of the system's folders.
    #[cfg(all(unix, not(target_os = "macos")))]
    let found = found.chain(
        openssl_probe::candidate_cert_dirs()
            .filter(|_| env::var_os(FILE_VARIABLE).is_some())
            .map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(folder))),
    );
    let mut roots = Vec::new();
    for loaded in found {
        for error in &loaded.errors {
            if let rustls_native_certs::ErrorKind::Io { inner, .. } = &error.kind
                && is_shortage(inner)
            {
                let message = format!("cannot read the system's root certificates: {inner}");
                return Err(Error::new(ErrorKind::Resources, message));
            }
        }
        roots.extend(loaded.certs);
    }
    Ok(roots)
}
