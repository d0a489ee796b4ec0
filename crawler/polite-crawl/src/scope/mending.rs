//! Going back to pages that have ended: to try failures and traps again, to disown answers, and to find assets.

use std::path::Path;

use crawl_frontier::{Entry, Folder, Link, Outcome, host_of};
use page_links::Document;
use polite_fetch::http::header;
use polite_fetch::protocol::Answered;
use polite_fetch::{Url, is_private};

use super::rules::Rules;
use crate::page::{Change, Class, Details, extractor};
use crate::store::{Store, notes};
use crate::tag::{self, Kind, Tag};
use crate::{Reason, Result, archive};

/// Which of a folder's URLs, a batch at a time.
type List = fn(&Folder, Option<&Entry>) -> crawl_frontier::Result<Vec<Entry>>;

fn for_batches(
    store: &mut dyn Store,
    list: List,
    mut each: impl FnMut(&mut dyn Store, Vec<Entry>) -> Result<()>,
) -> Result<()> {
    let mut last = None;
    loop {
        let batch = list(store.folder(), last.as_ref())?;
        last = batch.last().cloned();
        if last.is_none() {
            return Ok(());
        }
        each(store, batch)?;
    }
}

/// Queues those URLs of a list again that are `chosen`, and that the rules want.
fn retake(
    store: &mut dyn Store,
    rules: &mut Rules,
    list: List,
    chosen: fn(&Entry) -> bool,
) -> Result<()> {
    for_batches(store, list, |store, mut batch| {
        batch.retain(|it| {
            chosen(it) && rules.objection(&Tag::from(it.tag).link(&it.url, it.depth)).is_none()
        });
        store.reopen(&batch)
    })
}

/// Queues again what failed or ended in a transient status.
pub(super) fn retry_failed(store: &mut dyn Store, rules: &mut Rules) -> Result<()> {
    retake(store, rules, Folder::pages, is_worth_a_retry)
}

/// Queues again what the patterns ruled out in its turn, as they do in a fleet.
pub(super) fn retake_excluded(store: &mut dyn Store, rules: &mut Rules) -> Result<()> {
    retake(store, rules, Folder::passed_over, |url| {
        matches!(
            url.reason.clone().map(Reason::restore),
            Some(Reason::Excluded | Reason::NotIncluded | Reason::Harmful)
        )
    })
}

/// Queues again what was left as a trap, if `limit` is wider than the one that it was left under.
pub(super) fn retake_traps(store: &mut dyn Store, rules: &mut Rules, limit: u32) -> Result<()> {
    let left_under: Option<u32> = notes::read(store.folder(), notes::LEFT_UNDER)?;
    if left_under.is_none_or(|before| before == 0 || (1..=before).contains(&limit)) {
        return Ok(());
    }
    retake(store, rules, Folder::left, |_| true)?;
    notes::write(store.folder(), notes::LEFT_UNDER, &limit)
}

/// Queues again what was blocked, if that was decided for a crawler of another name.
pub(super) fn retake_blocked(
    store: &mut dyn Store,
    rules: &mut Rules,
    product_token: &str,
) -> Result<()> {
    let name = product_token.to_ascii_lowercase();
    let before: Option<String> = notes::read(store.folder(), notes::JUDGED_AS)?;
    if before.is_some_and(|before| before != name) {
        retake(store, rules, Folder::blocked, |_| true)?;
    }
    notes::write(store.folder(), notes::JUDGED_AS, &name)
}

fn is_worth_a_retry(page: &Entry) -> bool {
    page.outcome == Outcome::Failed
        || page.status.is_some_and(polite_fetch::protocol::is_transient)
        || matches!(
            page.class.into(),
            Class { is_stale: true, .. } | Class { is_incomplete: true, .. }
        )
}

/// Queues a URL again whose answer has turned out not to be its own. The answer before it comes
/// back. The archive cannot drop a record, so a note says that this one is no version.
pub(crate) fn disown(store: &mut dyn Store, answered: &Answered) -> Result<()> {
    let Some(entry) = store.folder().entry(&answered.url)?.filter(|it| it.outcome.is_page()) else {
        // Another worker may have it. Its next answer will be the later one, and so will stand.
        let mut entry = Entry::default();
        (entry.url, entry.outcome) = (answered.url.clone(), Outcome::Fetched);
        (entry.depth, entry.tag) = tag::of_label(answered.label);
        return Ok(store.frontier().reopen(&[entry])?);
    };
    store.reopen(std::slice::from_ref(&entry))?;
    let is_own = entry.outcome == Outcome::Fetched && !Class::from(entry.class).is_stale;
    let is_news = |details: &Details| details.change == Change::New || details.replaced.is_some();
    let Some(details) = Details::from_bytes(&entry.details)?.filter(|it| is_own && is_news(it))
    else {
        return Ok(());
    };
    let folder = store.folder();
    details.location.map(|location| notes::disown(folder, location)).transpose()?;
    let status = details.replaced.as_ref().map(|before| before.status);
    let before = details.replaced.map(|before| before.to_bytes()).unwrap_or_default();
    Ok(folder.replace_answer(&entry.url, status, &before)?)
}

/// Queues the assets of the archived pages. Returns how many pages the archive does not have.
pub(super) fn find_assets(
    store: &mut dyn Store,
    rules: &mut Rules,
    dir: &Path,
    product_token: &str,
) -> Result<u64> {
    let extractor = extractor(product_token).assets(true);
    let mut unread = 0;
    for_batches(store, Folder::pages, |store, pages| {
        for page in pages.iter().filter(|page| page.outcome == Outcome::Fetched) {
            let Some(details) = Details::from_bytes(&page.details)?.filter(may_have_assets) else {
                continue;
            };
            let (Some(location), Ok(url)) = (details.location, Url::parse(&page.url)) else {
                unread += 1;
                continue;
            };
            let mut body = Vec::new();
            let headers = archive::read_body(dir, location, &mut body)?;
            let document = Document::new(&url, &body).content_type(details.content_type.as_deref());
            let in_headers = headers.get_all(header::LINK).iter().map(|value| value.as_bytes());
            let found = extractor.read(&in_headers.fold(document, Document::link_header));
            let mut links: Vec<_> =
                found.into_links().into_iter().filter_map(|link| asset(page, link)).collect();
            links.iter_mut().for_each(|link| link.skip = rules.objection(link));
            store.folder().add_links_of(page, &links)?;
            store.add(&links)?;
        }
        store.commit()
    })?;
    Ok(unread)
}

fn may_have_assets(details: &Details) -> bool {
    let is_media = |kind: &str| {
        ["image/", "audio/", "video/", "font/", "application/pdf"]
            .iter()
            .any(|start| kind.starts_with(start))
    };
    (200..300).contains(&details.status)
        && !details.nofollow
        && !details.content_type.as_deref().is_some_and(is_media)
}

fn asset(page: &Entry, found: page_links::Link) -> Option<Link> {
    let kind = Some(Kind::from(found.kind())).filter(|kind| *kind != Kind::Page)?;
    let url = found.into_url();
    // The address that the page came from is no longer at hand, so only its URL can show that it
    // was a private one.
    let (from, host) = (Tag::from(page.tag), host_of(&page.url));
    let was_private = host.trim_matches(['[', ']']).parse().is_ok_and(is_private);
    let private = from.private && (was_private || host_of(&url) == host);
    Some(from.hop(kind, private).link(url, page.depth))
}
