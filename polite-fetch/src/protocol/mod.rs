//! The order of operations, written once, without I/O.
//!
//! The fetchers only carry out the [`Step`]s that a [`Policy`] returns. Use this module if you
//! keep hosts and queues yourself, as a crawler does. It needs no fetcher and no runtime:
//!
//! ```
//! use polite_fetch::protocol::{Host, Step};
//! use polite_fetch::{Fetcher, Job, Timestamp, http};
//!
//! let policy = Fetcher::builder("mybot/2.1").build_policy()?;
//! let mut job = Job::get("http://site.test/".parse()?);
//! let (mut host, mut now) = (Host::default(), Timestamp::from_micros(1));
//! let mut step = Step::Continue;
//! let fetched = loop {
//!     match step {
//!         Step::Done(fetched) => break fetched,
//!         Step::Send(_request) => {
//!             let answer = http::Response::new("hello"); // from your own client
//!             step = policy.settle(&mut job, &mut host, now, Ok(answer.into())).step;
//!             continue;
//!         }
//!         Step::Wait(until, _) | Step::Retry(until) => now = until,
//!         Step::Busy | Step::Continue => {}
//!     }
//!     step = policy.next(&mut job, &mut host, now);
//! };
//! assert_eq!(fetched.into_result()?.text(), "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The order itself is the file `order.rs`: the URL, its robots.txt, its own retry time, its host,
//! the request, and then what the answer means for the host and for the job.

mod answer;
mod assess;
mod belief;
#[cfg(feature = "cookies")]
mod cookies;
mod diagnosis;
mod domain;
mod gate;
mod health;
mod host;
pub(crate) mod job;
mod line;
mod login;
mod look;
mod options;
mod order;
mod origin;
mod outage;
mod policy;
mod probe;
mod redirect;
mod refusals;
mod repeat;
mod robots;
mod spell;
mod step;
mod stored;
mod version1;
mod waiting;
mod witness;

pub use answer::is_transient;
pub(crate) use answer::pause_in;
pub use diagnosis::{Answered, Background, Diagnosis, Doubt};
pub use domain::Domain;
pub use host::Host;
pub(crate) use line::{Asker, Line, PLACE_LASTS, RENEW_AFTER, Turn};
pub use look::{Look, Sight};
pub use origin::KnownRules;
pub use policy::Policy;
pub(crate) use policy::{Observer, Settings, SharedThrottle};
pub use probe::{Backlog, Inquiry};
pub use redirect::MAX_REDIRECTS;
pub use step::{Settled, Step, TimeRange};
