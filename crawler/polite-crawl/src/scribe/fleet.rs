//! What a worker and the shared crawl that it joins must agree on.

use crawl_frontier::Frontier;
use polite_fetch::protocol::Policy;

use crate::{Error, Result};

/// The note that says which frontier a folder belongs to, and its value for the folder itself.
pub(super) const CRAWL: &str = "crawl";
pub(super) const OWN: &str = "own";
/// One note, so that two workers who start at once cannot each win a part.
const MANNERS: &str = "manners";

fn manners(policy: &Policy) -> [(&'static str, String); 3] {
    [
        (
            "product token (the user-agent's first word)",
            policy.product_token().to_ascii_lowercase(),
        ),
        ("delay", policy.delay().as_secs_f64().to_string()),
        ("per-host limit", policy.per_host().to_string()),
    ]
}

/// Refuses a worker whose manners are not the crawl's. It writes nothing.
pub(super) fn check_manners(frontier: &mut dyn Frontier, policy: &Policy) -> Result<()> {
    frontier.note(MANNERS)?.map_or(Ok(()), |theirs| agree(policy, &theirs))
}

fn agree(policy: &Policy, theirs: &str) -> Result<()> {
    let mut pairs = manners(policy).into_iter().zip(theirs.split(' '));
    pairs.find(|((_, ours), theirs)| ours != theirs).map_or(Ok(()), |((name, ours), theirs)| {
        Err(Error::Mismatch(format!(
            "the crawl's {name} is {theirs}, and this worker's is {ours}; all workers must agree"
        )))
    })
}

/// Refuses a folder that belongs to a crawl other than the `wanted` one, which may be yet to begin.
pub(super) fn check_identity(folder: Option<String>, wanted: Option<String>) -> Result<()> {
    let refusal = match folder.as_deref() {
        None => return Ok(()),
        same if same == wanted.as_deref() => return Ok(()),
        Some(OWN) => "the folder holds a crawl of its own; give each worker a new folder",
        Some(_) => {
            "the folder is a worker's in another, shared crawl; join that one, or take a new folder"
        }
    };
    Err(Error::Settings(refusal.into()))
}

/// Begins the shared crawl unless another worker has, and returns its identity.
pub(super) fn join(frontier: &mut dyn Frontier, policy: &Policy) -> Result<String> {
    let ours = manners(policy).map(|(_, value)| value).join(" ");
    agree(policy, &frontier.keep_note(MANNERS, &ours, false)?)?;
    Ok(frontier.keep_note(CRAWL, &uuid::Uuid::new_v4().to_string(), false)?)
}
