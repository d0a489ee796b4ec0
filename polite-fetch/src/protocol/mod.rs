//! The order of operations, written once, without I/O.
//!
//! The fetchers only carry out the [`Step`]s that a [`Policy`] returns. Use this module if you
//! keep hosts and queues yourself, as a crawler does.
//!
//! The order itself is the file `order.rs`: the URL, its robots.txt, its own retry time, its host,
//! the request, and then what the answer means for the host and for the job.

mod answer;
#[cfg(feature = "cookies")]
mod cookies;
mod health;
mod host;
pub(crate) mod job;
mod leased;
mod order;
mod origin;
mod outage;
mod policy;
mod redirect;
mod repeat;
mod robots;
mod step;
mod stored;
mod waiting;

pub use crate::address::{host_name, keeps_credentials};
pub use crate::decode::decode_body;
pub use answer::is_transient;
pub(crate) use answer::pause_in;
pub use host::Host;
pub use leased::Settled;
pub use policy::Policy;
pub(crate) use policy::{MAX_BACKOFF, Observer, Settings};
pub use redirect::MAX_REDIRECTS;
pub use step::{Finding, Step};
