//! One page, one URL: which URLs differ only in a session id, or a parameter that changes nothing.

use std::borrow::Cow;

use crawl_frontier::{Frontier, Link, Outcome, Visit};
use foldhash::HashMap;
use polite_fetch::CleanParams;

use super::rules::origin_of;
use crate::plan::Plan;
use crate::tag::Tag;
use crate::{Error, Result};

/// In any case of letters.
const SESSION_IDS: [&str; 6] =
    ["jsessionid", "phpsessid", "aspsessionid*", "cftoken", "oscsid", "zenid"];
#[rustfmt::skip]
const TRACKING: [&str; 21] = [
    "utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "_ga", "_gl", "fbclid",
    "igshid", "msclkid", "yclid", "twclid", "ttclid", "mc_cid", "mc_eid", "_hsenc", "_hsmi", "mkt_tok",
];

/// Gives each URL a *key*, which is the URL without such parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    /// The user's own.
    ignored: Vec<String>,
}

/// A link that is to be queued, with its key if that is not its URL.
pub(super) type Keyed<'a> = (&'a mut Link, Option<String>);

fn fits(pattern: &str, name: &str, is_same: fn(&str, &str) -> bool) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.get(..start.len()).is_some_and(|name| is_same(name, start)),
        None => is_same(name, pattern),
    }
}

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| fits(known, name, str::eq_ignore_ascii_case))
}

impl Identity {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { ignored: plan.ignore_params.clone().unwrap_or_default() }
    }

    pub(crate) fn check(plan: &Plan) -> Result<()> {
        let is_wrong = |name: &&String| {
            name.is_empty()
                || name.trim_end_matches('*').contains(['=', '&', ';', '?', '*', ',', ' '])
        };
        plan.ignore_params.iter().flatten().find(is_wrong).map_or(Ok(()), |name| {
            Err(Error::Settings(format!(
                "a parameter to ignore is one name, such as sort or filter_*, and not '{name}'"
            )))
        })
    }

    /// It is borrowed if it is the URL. `clean` is from the robots.txt of its origin, if that is known.
    pub(crate) fn key<'a>(&self, url: &'a str, clean: Option<&CleanParams>) -> Cow<'a, str> {
        if memchr::memchr2(b'?', b';', url.as_bytes()).is_none() {
            return url.into();
        }
        let is_ignored = |param: &str| {
            let name = param.split('=').next().unwrap_or(param);
            // Alone, this name has other uses as well.
            let is_cfid =
                name.eq_ignore_ascii_case("cfid") && url.to_ascii_lowercase().contains("cftoken=");
            let decoded = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
            is_cfid
                || is_among(&SESSION_IDS, name)
                || is_among(&TRACKING, name)
                || self
                    .ignored
                    .iter()
                    .any(|own| fits(own, name, str::eq) || fits(own, &decoded, str::eq))
                || clean.is_some_and(|clean| clean.names(name, url))
        };
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let mut is_changed = false;
        let mut key = String::with_capacity(url.len());
        for (place, part) in path.split(';').enumerate() {
            let (param, rest) = part.split_at(part.find('/').unwrap_or(part.len()));
            match place > 0 && is_among(&SESSION_IDS, param.split('=').next().unwrap_or_default()) {
                true => is_changed = true,
                false => key.extend([if place > 0 { ";" } else { "" }, param]),
            }
            key.push_str(rest);
        }
        key.push('?');
        for param in query.split_inclusive(['&', ';']) {
            match is_ignored(param.trim_end_matches(['&', ';'])) {
                true => is_changed = true,
                false => key.push_str(param),
            }
        }
        key.truncate(key.trim_end_matches(['?', '&', ';']).len());
        if is_changed { key.into() } else { url.into() }
    }

    /// The links of a visit that are to be queued, unless another URL stands for their page.
    pub(super) fn keyed<'a>(
        &self,
        visit: &'a mut Visit,
        clean: &CleanParams,
        into: &mut Vec<Keyed<'a>>,
    ) {
        let Visit { queued, links, status, .. } = visit;
        // A page with one link may well be a redirect by other means.
        let is_redirect = matches!(status, Some(300..400)) || links.len() == 1;
        for link in links.iter_mut().filter(|link| link.skip.is_none() && link.forbidden.is_none())
        {
            let applies = !clean.is_empty() && origin_of(&link.url) == origin_of(&queued.url);
            let key = self.key(&link.url, applies.then_some(clean));
            let tag = Tag::from(link.tag);
            // A longer chain of redirects may have begun at the same page too. Only a hop, or the key
            // itself, is exempt, or each new session id could lead to the next without end.
            let is_same = || key == self.key(&queued.url, Some(clean));
            if is_redirect && (tag.hops > 1 || (tag.hops == 1 || key == link.url) && is_same()) {
                link.tag = Tag { is_own_page: true, ..tag }.into();
            } else if !tag.seed {
                let key = if let Cow::Owned(key) = key { Some(key) } else { None };
                into.push((link, key));
            }
        }
    }

    /// The link to the key of a URL that has given no page. The fault may lie with its parameter.
    pub(super) fn instead_of(&self, visit: &Visit, clean: &CleanParams) -> Option<Link> {
        let queued = Some(&visit.queued).filter(|_| gave_no_page(visit.outcome, visit.status))?;
        let key = Some(self.key(&queued.url, Some(clean))).filter(|key| *key != queued.url)?;
        let tag = Tag::from(queued.tag);
        // A redirect to the same page is followed as it is.
        let goes_on = visit.links.iter().any(|link| self.key(&link.url, Some(clean)) == key);
        let link =
            Tag { is_own_page: true, ..tag.hop(tag.kind, tag.private) }.link(key, queued.depth);
        Some(link).filter(|_| !goes_on)
    }
}

pub(super) fn gave_no_page(outcome: Outcome, status: Option<u16>) -> bool {
    outcome == Outcome::Blocked || outcome == Outcome::Fetched && matches!(status, Some(300..500))
}

/// For each link, the URL that stands for its page, if that is another.
pub(super) fn firsts(
    frontier: &mut dyn Frontier,
    links: &[Keyed<'_>],
) -> Result<Vec<Option<String>>> {
    let mut pairs: Vec<(&str, &str)> =
        links.iter().map(|(link, key)| (key.as_deref().unwrap_or(&link.url), &*link.url)).collect();
    // None of them is queued yet, so the frontier would not know that a plain one came first.
    if links.iter().any(|(_, key)| key.is_some()) {
        let mut earliest = HashMap::default();
        pairs.iter_mut().for_each(|(key, url)| *url = *earliest.entry(*key).or_insert(*url));
    }
    let answers = frontier.first_urls(&pairs)?.into_iter().zip(pairs).zip(links);
    let other = |((first, (_, earliest)), (link, _)): ((Option<String>, (_, &str)), &Keyed<'_>)| {
        let first = first.or_else(|| (earliest != link.url).then(|| earliest.into()));
        first.filter(|first| *first != link.url)
    };
    Ok(answers.map(other).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_lacks_what_changes_nothing() {
        let identity = Identity { ignored: vec!["sort".into(), "f[*".into()] };
        for (url, key) in [
            ("/a;jsessionid=1.node2", "/a"),
            ("/a;JSESSIONID=1;v=2/b;jsessionid=3/c?x", "/a;v=2/b/c?x"),
            ("/?PHPSESSID=1;topic=5", "/?topic=5"),
            ("/?a=1&utm_source=x&b=2&gclid", "/?a=1&b=2"),
            ("/?CFID=1&CFTOKEN=2", "/"),
            ("/?sort=up&f%5B0%5D=red&page=2", "/?page=2"),
        ] {
            assert_eq!(identity.key(url, None), key);
        }
        for url in [
            "/?",
            "/a;b?c&&d;",
            "/?sid=12",
            "/?cfid=1",
            "/?Sort=1&resort=2",
            "/?q=utm_source",
            "/utm_a;é",
        ] {
            assert_eq!(identity.key(url, None), url);
        }
    }
}
