//! The jar. `cookie_store` parses and matches cookies, but its own store has no bounds, reads the
//! real clock and logs values.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use http::{HeaderMap, HeaderValue, header};
use url::Url;

use super::entry::{Entry, site};
use super::file::CookieFile;

/// The most memory for the cookies of one site, and of all. The user's own are not counted.
const MAX_SITE_WEIGHT: usize = 96 << 10;
const MAX_WEIGHT: usize = 32 << 20;

#[derive(Default)]
struct Site {
    /// Oldest first.
    entries: Vec<Entry>,
    /// Its key in [`Jar::by_use`].
    used: u64,
}

impl Site {
    fn evictable(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_pinned)
    }

    fn weight(&self) -> usize {
        self.evictable().map(|entry| entry.weight).sum()
    }

    fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| entry.replaces(old)) {
            Some(old) => *old = Entry { is_pinned: old.is_pinned, ..entry },
            None => self.entries.push(entry),
        }
    }

    /// Drops the oldest cookies of the heaviest domain, so that a flood from one subdomain spares
    /// the others.
    fn trim(&mut self) {
        while self.weight() > MAX_SITE_WEIGHT {
            let mut domains = BTreeMap::new();
            for (place, entry) in self.entries.iter().enumerate().filter(|(_, e)| !e.is_pinned) {
                domains.entry(&entry.cookie.domain).or_insert((0, place)).0 += entry.weight;
            }
            let Some((_, oldest)) = domains.into_values().max() else { return };
            self.entries.remove(oldest);
        }
    }
}

/// Cookies by RFC 6265, in memory: at most 96 KiB for a site, and 32 MiB in all.
#[derive(Default, derive_more::Debug)]
#[debug("Jar {{ sites: {} }}", sites.len())]
pub struct Jar {
    sites: HashMap<String, Site>,
    /// The sites that have something to evict, the least recently used first.
    by_use: BTreeMap<u64, String>,
    uses: u64,
    weight: usize,
}

impl Jar {
    /// A jar that starts with the cookies of `files`, which are never evicted.
    pub fn new(files: &[CookieFile]) -> Self {
        let mut jar = Self::default();
        for (site, entry) in files.iter().flat_map(|file| file.entries.iter()) {
            jar.sites.entry(site.clone()).or_default().put(entry.clone());
        }
        jar
    }

    /// Takes in the `Set-Cookie` headers of an answer from `url`.
    pub fn take(&mut self, url: &Url, headers: &HeaderMap, now: SystemTime) {
        if !headers.contains_key(header::SET_COOKIE) {
            return;
        }
        let name = site(url);
        let site = self.sites.entry(name.into()).or_default();
        self.weight -= site.weight();
        for header in headers.get_all(header::SET_COOKIE) {
            // A page that may not read a secure cookie may not set one either.
            let entry = Entry::parse(header.as_bytes(), url, now);
            if let Some(entry) = entry
                .filter(|entry| entry.cookie.secure() != Some(true) || entry.is_for_origin(url))
            {
                site.put(entry);
                site.entries.retain(|entry| entry.is_alive(now));
                site.trim();
            }
        }
        self.weight += site.weight();
        self.touch(name);
        while self.weight > MAX_WEIGHT
            && let Some((_, name)) = self.by_use.pop_first()
        {
            if let Some(site) = self.sites.get_mut(&name) {
                self.weight -= site.weight();
                site.entries.retain(|entry| entry.is_pinned);
            }
            self.touch(&name);
        }
    }

    /// The `Cookie` header for `url`, with the user's `own` headers, if the jar has any to add. Of
    /// two cookies with one name, the site's goes before the header's, and that before the file's.
    pub fn header(&mut self, url: &Url, own: &HeaderMap, now: SystemTime) -> Option<HeaderValue> {
        self.touch(site(url));
        let entries = self.sites.get(site(url))?.entries.iter();
        let mut entries: Vec<_> =
            entries.filter(|entry| entry.is_alive(now) && entry.cookie.matches(url)).collect();
        entries.sort_by_key(|entry| Reverse(entry.cookie.path.len()));

        let own = own.get_all(header::COOKIE).iter();
        let own = own.flat_map(|value| value.as_bytes().split(|byte| *byte == b';'));
        let mut own: Vec<_> = own.map(<[u8]>::trim_ascii).filter(|it| !it.is_empty()).collect();
        let is_named = |pair: &[u8], entry: &Entry| {
            pair.split(|byte| *byte == b'=').next() == Some(entry.cookie.name().as_bytes())
        };
        own.retain(|pair| !entries.iter().any(|it| !it.is_from_file && is_named(pair, it)));
        entries.retain(|entry| !own.iter().any(|pair| is_named(pair, entry)));
        if entries.is_empty() {
            return None;
        }
        let pairs: Vec<_> = own
            .into_iter()
            .map(<[u8]>::to_vec)
            .chain(entries.into_iter().map(Entry::pair))
            .collect();
        let mut value = HeaderValue::from_bytes(&pairs.join(&b"; "[..])).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    /// Notes that a site was used, and forgets it if it has no cookies left.
    fn touch(&mut self, name: &str) {
        let Some(site) = self.sites.get_mut(name) else { return };
        let known = self.by_use.remove(&site.used);
        if site.entries.is_empty() {
            self.sites.remove(name);
        } else if site.evictable().next().is_some() {
            self.uses += 1;
            site.used = self.uses;
            self.by_use.insert(self.uses, known.unwrap_or_else(|| name.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn now() -> SystemTime {
        std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000)
    }

    fn set(jar: &mut Jar, url: &str, cookie: &str) {
        let headers = HeaderMap::from_iter([(header::SET_COOKIE, cookie.parse().unwrap())]);
        jar.take(&url.parse().unwrap(), &headers, now());
    }

    fn sent(jar: &mut Jar, url: &str) -> String {
        let value = jar.header(&url.parse().unwrap(), &HeaderMap::new(), now());
        value.map(|value| value.to_str().unwrap().into()).unwrap_or_default()
    }

    #[test]
    fn a_cookie_goes_only_where_it_may() {
        for (from, attributes, to, is_sent) in [
            ("http://a.test/", "", "http://a.test:81/x", true),
            ("http://a.test/", "", "http://w.a.test/", false),
            ("http://w.a.test/", "Domain=.a.test", "http://x.a.test/", true),
            ("http://a.test/", "Domain=test", "http://a.test/", false),
            ("http://a.co.uk/", "Domain=co.uk", "http://a.co.uk/", false),
            ("http://a.test/", "Domain=b.test", "http://b.test/", false),
            ("http://intranet/", "Domain=intranet", "http://intranet/", true),
            ("http://a.test/x/y", "", "http://a.test/xy", false),
            ("https://a.test/", "Secure", "http://a.test/", false),
            ("http://a.test/", "Secure", "https://a.test/", false),
            ("http://a.test/", "Max-Age=0", "http://a.test/", false),
            ("http://a.test/", "Max-Age=99999999999999999999", "http://a.test/", true),
            ("http://a.test/", "Expires=Mon, 01 Jan 2024 00:00:00 GMT", "http://a.test/", true),
            ("http://a.test/", "Expires=Thu, 01-Jan-1970 00:00:01 GMT", "http://a.test/", false),
        ] {
            let mut jar = Jar::default();
            set(&mut jar, from, &format!("n=v; {attributes}"));
            assert_eq!(sent(&mut jar, to) == "n=v", is_sent, "{from} {attributes} {to}");
        }
    }

    #[test]
    fn the_users_header_joins_the_jar() {
        let file = CookieFile::parse(b"a.test FALSE / FALSE 0 a file").unwrap();
        let mut jar = Jar::new(&[file]);
        set(&mut jar, "http://a.test/", "b=site");
        let own = HeaderMap::from_iter([(header::COOKIE, "a=own; b=own".parse().unwrap())]);
        let value = jar.header(&"http://a.test/".parse().unwrap(), &own, now()).unwrap();
        assert!(value == "a=own; b=site" && value.is_sensitive());
    }

    #[test]
    fn a_flood_evicts_no_login() {
        let file = CookieFile::parse(b"file.test FALSE / FALSE 0 id 1").unwrap();
        let mut jar = Jar::new(&[file]);
        set(&mut jar, "http://w.a.test/", "id=2");
        let value = "x".repeat(4000);
        for n in 0..200 {
            set(&mut jar, "http://flood.a.test/", &format!("c{n}={value}"));
        }
        assert!(jar.weight <= MAX_SITE_WEIGHT);
        for n in 0..5000 {
            assert_eq!(sent(&mut jar, "http://w.a.test/"), "id=2");
            set(&mut jar, &format!("http://s{n}.test/"), &format!("c={value}"));
        }
        assert!(jar.weight <= MAX_WEIGHT && jar.sites.len() < 5000);
        assert_eq!(sent(&mut jar, "http://file.test/"), "id=1");
    }
}
