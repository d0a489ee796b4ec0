//! What a worker and the shared crawl that it joins must agree on.

use std::time::Duration;

use crawl_frontier::{Folder, Frontier};
use polite_fetch::protocol::Policy;

use super::notes;
use crate::error::damaged;
use crate::plan::Plan;
use crate::{Error, Result};

/// The note that says which frontier a folder belongs to, and its value for the folder itself.
const CRAWL: &str = "crawl";
const OWN: &str = "own";
/// One note, so that two workers who start at once cannot each win a part. It holds the token, the
/// delay, the per-host limit and the user agent.
const MANNERS: &str = "manners";

/// How the workers of a shared crawl fetch. One that joins can build its fetcher from this.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FleetManners {
    /// That of the worker that began the crawl. A crawl need not have stored it.
    pub user_agent: Option<String>,
    /// The least time between two requests to a host.
    pub delay: Duration,
    /// The most requests in flight to one host.
    pub per_host: u32,
}

impl FleetManners {
    /// The manners of the crawl in `frontier`, if it has begun. It writes nothing.
    ///
    /// # Errors
    /// If the frontier cannot be read.
    pub fn read(frontier: &mut dyn Frontier) -> Result<Option<Self>> {
        let parse = |note: String| {
            Self::parse(&note).ok_or_else(|| damaged("the crawl's note of its manners is damaged"))
        };
        frontier.note(MANNERS)?.map(parse).transpose()
    }

    fn parse(note: &str) -> Option<Self> {
        let mut parts = note.splitn(4, ' ').skip(1);
        let seconds: f64 = parts.next()?.parse().ok()?;
        let delay = Duration::try_from_secs_f64(seconds).ok()?;
        let per_host = parts.next()?.parse().ok()?;
        Some(Self { user_agent: parts.next().map(String::from), delay, per_host })
    }
}

fn manners(policy: &Policy) -> [(&'static str, String); 3] {
    let token = policy.product_token().to_ascii_lowercase();
    [
        ("product token (the user-agent's first word)", token),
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
    let plan: Option<Plan> = notes::read(frontier, notes::PLAN)?;
    let ours = policy.host_pacing();
    if plan.as_ref().is_some_and(|plan| !ours.is_empty() && plan.host_pacing.as_ref() != Some(ours))
    {
        let why =
            "the crawl has other paces for single hosts than this worker; all workers must agree";
        return Err(Error::Mismatch(why.into()));
    }
    Ok(plan)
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
    let ours = format!("{ours} {}", policy.user_agent());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manners_are_read_with_and_without_a_user_agent() {
        let released =
            FleetManners { user_agent: None, delay: Duration::from_millis(5), per_host: 2 };
        assert_eq!(FleetManners::parse("bot 0.005 2"), Some(released));
        let manners = FleetManners::parse("bot 1 1 Bot/2 (a b)").unwrap();
        assert_eq!(manners.user_agent.as_deref(), Some("Bot/2 (a b)"));
        assert_eq!(FleetManners::parse("bot -1 1"), None);
    }
}
