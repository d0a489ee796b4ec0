//! Why TLS failed, in plain words.
//!
//! A crawl stores only the text of an error, so the advice names the command's flag as well.

use rustls::{CertificateError, Error, InvalidMessage};

const TO_TRUST: &str = "name the issuer's certificate with --cacert, SSL_CERT_FILE or \
                        `Builder::root_certificates`";
const NO_ROOT_HELPS: &str = "trusting it with --cacert does not help";

pub(crate) fn describe(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(fault) => {
            format!("TLS failed: the server's certificate {}", certificate(fault))
        }
        Error::InvalidMessage(InvalidMessage::InvalidContentType) => {
            "TLS failed: the server does not answer in TLS; if this port is for plain HTTP, use \
             http://"
                .into()
        }
        other => format!("TLS failed: {other}"),
    }
}

fn certificate(fault: &CertificateError) -> String {
    use CertificateError::*;
    match fault {
        UnknownIssuer => format!(
            "is self-signed, or its issuer is unknown or was not sent; to trust it, {TO_TRUST}"
        ),
        Expired | ExpiredContext { .. } => {
            format!("has expired, or this machine's clock is wrong; {NO_ROOT_HELPS}")
        }
        NotValidYet | NotValidYetContext { .. } => {
            format!("is not valid yet, or this machine's clock is wrong; {NO_ROOT_HELPS}")
        }
        NotValidForName | NotValidForNameContext { .. } => {
            format!("is for another host name; {NO_ROOT_HELPS}")
        }
        InvalidPurpose | InvalidPurposeContext { .. } => {
            format!("is not meant for a server; {NO_ROOT_HELPS}")
        }
        BadSignature => format!("has a signature that does not match its issuer's key; {TO_TRUST}"),
        Other(other)
            if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
        {
            format!(
                "is an authority's own (CA:TRUE); the server needs one with CA:FALSE, and then \
                 {TO_TRUST}"
            )
        }
        other => format!("is malformed or of an unsupported kind ({other}); {NO_ROOT_HELPS}"),
    }
}
