//! What sites reserved, for the pages of the first release, which did not record it.
//!
//! It is worked out from the host's last robots.txt and from the archived answer.

use std::path::Path;

use crawl_frontier::{Entry, FolderReader, Outcome, host_of};
use foldhash::HashMap;
use polite_fetch::protocol::{Host, Policy};
use polite_fetch::{AsyncFetcher, Purposes, Url};

use crate::Result;
use crate::archive::{self, Location};
use crate::error::damaged;
use crate::page::Details;
use crate::store::notes;

/// The hosts' rules are forgotten once they take so much memory.
const MAX_WEIGHT: usize = 16 << 20;

/// What one folder knows.
#[derive(Debug, Default)]
pub(super) struct Earlier {
    /// That of the crawler which made the folder.
    policy: Option<Policy>,
    hosts: HashMap<String, Host>,
    weight: usize,
}

impl Earlier {
    /// What the entry's own record lacks.
    pub(super) fn reserved(
        &mut self,
        dir: &Path,
        folder: &FolderReader,
        entry: &Entry,
    ) -> Result<Purposes> {
        let has_answer = entry.status.is_some() && entry.outcome != Outcome::Blocked;
        let details = Details::from_bytes(&entry.details)?
            .filter(|details| has_answer && details.reserved.in_copy.is_none());
        let Some((details, url)) =
            details.and_then(|details| Some((details, Url::parse(&entry.url).ok()?)))
        else {
            return Ok(Purposes::default());
        };
        let policy = match &self.policy {
            Some(policy) => policy.clone(),
            None => self.policy.insert(policy(dir, folder, details.location)?).clone(),
        };
        let mut found = match details.reserved.latest {
            Some(_) => Default::default(),
            None => self.host(folder, &policy, host_of(&entry.url))?.reservations(&url),
        };
        let mut body = Vec::new();
        // A page whose record is lost is still listed. Whoever asks for its body gets the error.
        if let Some(Ok(headers)) = details.location.map(|at| archive::read_body(dir, at, &mut body))
        {
            let token = policy.product_token();
            let tags = page_links::reservations(token, details.content_type.as_deref(), &body);
            found = found.with_headers(&headers, token).with_meta_tags(tags);
        }
        Ok(found.purposes())
    }

    fn host(&mut self, folder: &FolderReader, policy: &Policy, name: &str) -> Result<&Host> {
        if !self.hosts.contains_key(name) {
            let state = folder.host_state(name)?.filter(|state| !state.is_empty());
            let host = state.map(|state| policy.restore(&state)).transpose();
            let host = host
                .map_err(|cause| damaged(format!("the record of {name}: {cause}")))?
                .unwrap_or_default();
            if self.weight > MAX_WEIGHT {
                self.hosts.clear();
                self.weight = 0;
            }
            self.weight += host.weight();
            self.hosts.insert(name.into(), host);
        }
        Ok(self.hosts.entry(name.into()).or_default())
    }
}

/// The user agent selects the group of robots.txt. Without an archive, only the command's memo may
/// have it.
fn policy(dir: &Path, folder: &FolderReader, page: Option<Location>) -> Result<Policy> {
    let memo = folder
        .note(notes::MEMO)?
        .and_then(|memo| serde_json::from_str::<serde_json::Value>(&memo).ok());
    let in_memo = memo.and_then(|memo| Some(memo["user_agent"].as_str()?.to_owned()));
    let sent = page.and_then(|location| archive::read_user_agent(dir, location).ok());
    let user_agent = sent.or(in_memo).unwrap_or_else(|| "scrapekit".into());
    AsyncFetcher::builder(user_agent).build_policy().map_err(|cause| damaged(cause.to_string()))
}
