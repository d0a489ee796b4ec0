//! Archives a page twice, and finds that its body was stored once.

use std::time::SystemTime;

use http::{HeaderMap, Method, StatusCode, Version};
use warc_archive::{Archive, Exchange, Location, Scan, read_response};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let mut archive = Archive::open(dir.path(), Location::default(), "software: mybot/2.1\r\n")?;
    let exchange = Exchange {
        method: &Method::GET,
        url: &"https://example.com/".parse()?,
        request_headers: &HeaderMap::new(),
        version: Version::HTTP_11,
        status: StatusCode::OK,
        headers: &HeaderMap::new(),
        body: b"<p>Hello",
        is_compressed: false,
        truncated: None,
        has_login: false,
        peer: None,
        time: SystemTime::now(),
    };
    let (records, original) = exchange.records(None);
    let place = archive.append(&records, exchange.time)?;
    archive.append(&exchange.records(original.as_ref()).0, exchange.time)?;
    let end = archive.sync()?.unwrap_or_default();

    let mut scan = Scan::new(dir.path(), end);
    while let Some(capture) = scan.find(|_| true)? {
        println!("{}: {}", capture.url, capture.response.map_or("revisit", |_| "response"));
    }
    assert_eq!(read_response(dir.path(), place)?.1, exchange.body);
    Ok(())
}
