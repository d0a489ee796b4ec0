//! No header causes a panic, and a further one never takes a reservation back.

#![no_main]

use http::{HeaderMap, HeaderValue};
use libfuzzer_sys::fuzz_target;
use polite_fetch::Reservations;

fuzz_target!(|bytes: &[u8]| {
    let Ok(value) = HeaderValue::from_bytes(bytes) else { return };
    let reserved =
        |headers: &HeaderMap| Reservations::default().with_headers(headers, "mybot").purposes();
    let mut headers = HeaderMap::new();
    for name in ["content-usage", "tdm-reservation", "x-robots-tag"] {
        let before = reserved(&headers);
        headers.append(name, value.clone());
        assert_eq!(reserved(&headers) & before, before);
    }
});
