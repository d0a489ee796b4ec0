//! A key as a PKCS#8 PEM file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::signature::Ed25519KeyPair;
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;

pub(super) const MAX_SIZE: usize = 64 << 10;

const BEGIN: &str = "-----BEGIN PRIVATE KEY-----";
const END: &str = "-----END PRIVATE KEY-----";

/// What comes before the seed in PKCS#8 version 1 (RFC 8410, section 7). ring writes only version
/// 2, which OpenSSL 3.0 cannot read.
const BEFORE_SEED: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

const DAMAGED: &str = "the key is damaged or cut short";
const RSA: &str = "it holds an RSA key, and signing takes an Ed25519 key";
const ELLIPTIC: &str = "it holds an ECDSA key, and signing takes an Ed25519 key";
const OPENSSH: &str = "it holds an OpenSSH key, and signing takes an Ed25519 key in PKCS#8 PEM";
const PUBLIC: &str = "it holds a public key, and signing takes the private one";

/// The text that gives away another kind of file. The first match counts.
const OTHER_FILES: [(&str, &str); 10] = [
    ("ENCRYPTED", "the key is encrypted; `openssl pkey -in FILE -out NEW` decrypts it"),
    ("BEGIN OPENSSH", OPENSSH),
    ("BEGIN RSA PRIVATE", RSA),
    ("BEGIN EC PRIVATE", ELLIPTIC),
    ("PUBLIC KEY-", PUBLIC),
    ("ssh-ed25519", OPENSSH),
    ("ssh-rsa", OPENSSH),
    ("BEGIN CERTIFICATE", "it holds a certificate, and signing takes a private key"),
    ("\"kty\"", "it holds a JSON Web Key or a key set, and signing takes a private key in PEM"),
    ("PRIVATE KEY-", DAMAGED),
];

/// The object identifiers of other algorithms, in DER.
const OTHER_ALGORITHMS: [(&[u8], &str); 4] = [
    (b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01", RSA),
    (b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01", ELLIPTIC),
    (b"\x06\x03\x2b\x65\x6e", "it holds an X25519 key, and signing takes an Ed25519 key"),
    (b"\x06\x03\x2b\x65\x71", "it holds an Ed448 key, and signing takes an Ed25519 key"),
];

pub(super) fn write(seed: [u8; 32]) -> String {
    format!("{BEGIN}\n{}\n{END}\n", BASE64_STANDARD.encode([BEFORE_SEED, &seed].concat()))
}

/// The errors are constants, so that none can quote the file.
pub(super) fn read(file: &[u8]) -> Result<Ed25519KeyPair, &'static str> {
    if file.len() > MAX_SIZE {
        return Err("it is over 64 KiB, which is too large for a key");
    }
    // A byte-order mark selects UTF-16, which PowerShell writes.
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    if text.trim().is_empty() {
        return Err("it is empty");
    }
    let lines = text.split(['\r', '\n']).map(str::trim).collect::<Vec<_>>();
    let mut starts = (0..lines.len()).filter(|at| lines[*at] == BEGIN);
    let Some(start) = starts.next() else {
        let other = OTHER_FILES.iter().find(|(sign, _)| text.contains(sign));
        return Err(other.map_or("it holds no PEM block named PRIVATE KEY", |(_, cause)| cause));
    };
    if starts.next().is_some() {
        return Err("it holds several private keys; keep each in a file of its own");
    }
    let der = PrivatePkcs8KeyDer::from_pem_slice(lines[start..].join("\n").as_bytes());
    let der = der.map_err(|_| DAMAGED)?;
    let der = der.secret_pkcs8_der();
    Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).map_err(|_| {
        let has = |id: &[u8]| der.windows(id.len()).take(16).any(|bytes| bytes == id);
        OTHER_ALGORITHMS.iter().find(|(id, _)| has(id)).map_or(DAMAGED, |(_, cause)| cause)
    })
}

/// The public test key of RFC 9421, appendix B.1.4.
#[cfg(test)]
pub(super) const RFC_9421_KEY: &str = "-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEIJ+DYvh6SEqVTm50DFtMDoQikTmiCqirVv9mWG9qfSnF
-----END PRIVATE KEY-----
";

#[cfg(test)]
mod tests {
    use ring::signature::KeyPair;

    use super::*;

    const KEY: &str = RFC_9421_KEY;

    fn block(label: &str, der: &[u8]) -> String {
        let body = BASE64_STANDARD.encode(der);
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
    }

    #[test]
    fn a_key_is_written_as_the_rfc_has_it() {
        let der = BASE64_STANDARD.decode(KEY.lines().nth(1).unwrap()).unwrap();
        assert_eq!(write(der[16..].try_into().unwrap()), KEY);
    }

    #[test]
    fn keys_load_as_people_keep_them() {
        let public = |file: &[u8]| read(file).map(|pair| pair.public_key().as_ref().to_vec());
        let expected = public(KEY.as_bytes());
        assert!(expected.is_ok());
        for file in [
            KEY.replace('\n', "\r\n"),
            KEY.replace('\n', "\r"),
            KEY.replace('\n', " \n\n    "),
            KEY.trim().into(),
            format!("\u{feff}{KEY}"),
            format!("Bag Attributes\n  not ENCRYPTED\n{KEY}ED25519 Private-Key:\n"),
            block("PUBLIC KEY", b"other") + KEY + &block("CERTIFICATE", b"other"),
        ] {
            assert_eq!(public(file.as_bytes()), expected, "{file:?}");
        }
        let utf16 = format!("\u{feff}{KEY}");
        let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        assert_eq!(public(&utf16), expected);

        let version_2 = Ed25519KeyPair::generate_pkcs8(&ring::rand::SystemRandom::new()).unwrap();
        assert!(read(block("PRIVATE KEY", version_2.as_ref()).as_bytes()).is_ok());
    }

    #[test]
    fn other_files_are_named() {
        let rsa = b"\x30\x12\x02\x01\x00\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\0";
        for (file, cause) in [
            (" \n".into(), "empty"),
            ("x".repeat(MAX_SIZE + 1), "too large"),
            ("hello".into(), "no PEM"),
            (block("PUBLIC KEY", b"1"), "public key"),
            (block("ENCRYPTED PRIVATE KEY", b"1"), "encrypted"),
            (block("OPENSSH PRIVATE KEY", b"1"), "OpenSSH"),
            (block("RSA PRIVATE KEY", b"1"), "RSA"),
            (block("PRIVATE KEY", rsa), "RSA"),
            (KEY.replace("K2Vw", "K2Vu"), "X25519"),
            (r#"{"keys":[{"kty":"OKP"}]}"#.into(), "key set"),
            (KEY.repeat(2), "several"),
            (KEY.replace("fSnF", ""), "damaged"),
            (KEY[..60].into(), "cut short"),
        ] {
            let error = read(file.as_bytes()).unwrap_err();
            assert!(error.contains(cause), "{cause}: {error}");
        }
    }
}
