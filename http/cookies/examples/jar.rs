//! Starts a jar from a `cookies.txt`, and lets a site add to it.

use std::time::SystemTime;

use http::{HeaderMap, header};
use scrapekit_cookies::{CookieFile, Jar};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = CookieFile::parse(b".example.com\tTRUE\t/\tTRUE\t0\tlogin\tme\n")?;
    let mut jar = Jar::new(&[file]);
    let (url, now) = ("https://www.example.com/cart".parse()?, SystemTime::now());
    jar.take(&url, &HeaderMap::from_iter([(header::SET_COOKIE, "items=2".parse()?)]), now);

    let cookie = jar.header(&url, &HeaderMap::new(), now).ok_or("no cookie")?;
    println!("Cookie: {}", cookie.to_str()?);
    assert_eq!(cookie, "login=me; items=2");
    Ok(())
}
