//! What a worker and the shared crawl that it joins must agree on.

use crawl_frontier::{Folder, Frontier};
use polite_fetch::protocol::Policy;

use super::notes;
use crate::plan::Plan;
use crate::{Error, Result};

/// The note that says which frontier a folder belongs to, and its value for the folder itself.
const CRAWL: &str = "crawl";
const OWN: &str = "own";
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

/// The shared crawl's plan, if it has begun. It refuses a worker whose manners are not the crawl's,
/// and writes nothing.
pub(super) fn plan(frontier: &mut dyn Frontier, policy: &Policy) -> Result<Option<Plan>> {
    if let Some(theirs) = frontier.note(MANNERS)? {
        agree(policy, &theirs)?;
    }
    notes::read(frontier, notes::PLAN)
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
fn check_identity(folder: Option<String>, wanted: Option<String>) -> Result<()> {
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

/// Ties the folder to the shared crawl, which it begins unless another worker has.
pub(super) fn join(
    folder: &mut Folder,
    frontier: &mut dyn Frontier,
    policy: &Policy,
) -> Result<()> {
    folder.sync_each_commit()?;
    check_identity(folder.note(CRAWL)?, frontier.note(CRAWL)?)?;
    let ours = manners(policy).map(|(_, value)| value).join(" ");
    agree(policy, &frontier.keep_note(MANNERS, &ours, false)?)?;
    tie(folder, frontier.keep_note(CRAWL, &uuid::Uuid::new_v4().to_string(), false)?)
}

/// Marks the folder as a crawl of its own.
pub(super) fn stay_alone(folder: &mut Folder) -> Result<()> {
    tie(folder, OWN.into())
}

fn tie(folder: &mut Folder, identity: String) -> Result<()> {
    check_identity(Some(folder.keep_note(CRAWL, &identity, false)?), Some(identity))
}
