//! Decodes a gzipped page in Latin-1.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use http::{HeaderMap, header};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let headers = HeaderMap::from_iter([
        (header::CONTENT_ENCODING, "gzip".parse()?),
        (header::CONTENT_TYPE, "text/html; charset=ISO-8859-1".parse()?),
    ]);
    let mut sent = GzEncoder::new(Vec::new(), Compression::default());
    sent.write_all(b"<p>Caf\xE9")?;

    let mut body = Vec::new();
    scrapekit_body::decode(&headers, &sent.finish()?, &mut body)?;
    let text = scrapekit_body::text(&headers, &body);
    println!("{text}");
    assert_eq!(text, "<p>Café");
    Ok(())
}
