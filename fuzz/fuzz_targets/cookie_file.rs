//! Any bytes are a cookie file or an error, and never a panic.

#![no_main]

use polite_fetch::{CookieFile, Fetcher, Url};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = CookieFile::parse(bytes) else { return };
    let url = Url::parse("https://www.example.com/").unwrap();
    file.has_cookies_for(&url, std::time::UNIX_EPOCH);
    assert!(file.skipped().len() <= bytes.len());
    Fetcher::builder("fuzz").cookie_file(file).build_policy().unwrap();
});
