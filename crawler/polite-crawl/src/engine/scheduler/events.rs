//! What the scheduler is told, and what it asks for.

use polite_fetch::{Fetched, Job};

use crate::End;
use crate::engine::call::{Call, Reply};
use crate::engine::message::{Assignment, Message, Order, SessionId, Ticket, Unserved};

#[derive(Debug)]
pub(crate) enum Event {
    Message(SessionId, Message),
    /// A hook asks for a URL.
    Hook(Ticket, Box<Job>),
    /// The user asks the run to stop.
    Stop,
    /// Begins a round. It is due after an urgent message, a stop, or the time-out.
    Wake,
    Reply(Reply),
}

#[derive(Debug)]
pub(crate) enum Action {
    Call(Call),
    Start(SessionId, Box<Assignment>),
    Order(SessionId, Order),
    /// The result for a hook.
    Hook(Ticket, Result<Box<Fetched>, Unserved>),
    End(End),
}
