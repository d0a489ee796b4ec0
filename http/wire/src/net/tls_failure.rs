//! Why TLS failed, in plain words.

use rustls::{CertificateError, InvalidMessage};

use crate::{Error, ErrorKind};

pub(crate) fn tls_failure(error: &rustls::Error) -> Error {
    use rustls::Error::{InvalidCertificate, InvalidMessage as Garbled};
    let why = match error {
        InvalidCertificate(fault) => format!("the server's certificate {}", certificate(fault)),
        Garbled(InvalidMessage::InvalidContentType) => {
            "the server does not answer in TLS; if this port is for plain HTTP, use http://".into()
        }
        other => other.to_string(),
    };
    let is_unknown = matches!(error, InvalidCertificate(CertificateError::UnknownIssuer));
    let kind = if is_unknown { ErrorKind::UnknownIssuer } else { ErrorKind::Tls };
    Error::new(kind, format!("TLS failed: {why}"))
}

fn certificate(fault: &CertificateError) -> String {
    use CertificateError::*;
    let why = match fault {
        UnknownIssuer => return "is self-signed, or its issuer is unknown or was not sent".into(),
        BadSignature => {
            return "is not signed by the trusted issuer of that name; trust its own".into();
        }
        Other(other)
            if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
        {
            return "is an authority's own (CA:TRUE); the server needs one with CA:FALSE, whose issuer you trust".into();
        }
        Expired | ExpiredContext { .. } => "has expired, or this machine's clock is wrong",
        NotValidYet | NotValidYetContext { .. } => {
            "is not valid yet, or this machine's clock is wrong"
        }
        NotValidForName | NotValidForNameContext { .. } => "is for another host name",
        InvalidPurpose | InvalidPurposeContext { .. } => "is not meant for a server",
        other => &format!("is malformed or of an unsupported kind ({other})"),
    };
    format!("{why}; trusting its issuer does not help")
}
