//! The crawler's decisions, with no I/O, no clock and no threads.
//!
//! There are two state machines. The [`Scheduler`](scheduler::Scheduler) leases hosts, hands out
//! URLs and ends the run. A [`HostSession`](session::HostSession) fetches the URLs of one leased host. Each
//! is given events and the time through `handle`, returns what to do through `poll_action`, and
//! says through `poll_timeout` when it must be woken. The runtime drives them on tokio, and the
//! simulation on virtual time.

mod budget;
mod call;
mod hook_jobs;
mod last_origin;
mod leases;
mod loops;
mod message;
mod pace;
pub(crate) mod scheduler;
pub(crate) mod session;
mod settings;
mod sharing;
mod supply;
mod time;
mod work;

pub(crate) use call::{Call, Draft, Reply};
pub(crate) use message::{Assignment, Message, Order, SessionId, Ticket, Unserved};
pub(crate) use settings::Settings;
pub(crate) use time::Now;
#[cfg(feature = "render")]
pub(crate) use work::with_credentials;
