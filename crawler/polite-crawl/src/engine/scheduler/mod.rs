//! Leases hosts to sessions, hands out URLs, and decides when the run ends.
//!
//! It works in rounds. Between rounds it collects the sessions' messages. A round then goes through
//! the [phases](state::Phase) in order, each a call to the store, and passes over those that have nothing to ask.

mod events;
mod hooks;
mod messages;
mod rounds;
mod state;

pub(crate) use events::{Action, Event};
pub(crate) use state::Scheduler;
