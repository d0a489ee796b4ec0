//! What a session is told, and what it asks for.

use std::time::Duration;

use polite_fetch::{Error, Request, Response};

use crate::engine::message::{Message, Order};
use crate::page::Answer;

/// Later requests have greater numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RequestId(pub(super) u64);

#[derive(Debug)]
pub(crate) enum Event {
    Order(Order),
    /// The driver has one of the slots for requests in flight. An [`Action::Send`] uses it up.
    Slot,
    /// The head of an answer asks for this pause. Its body may take much longer.
    Paused(RequestId, Duration),
    /// A request brings next to nothing, and has given its slot back.
    Stalled(RequestId),
    /// A request has ended. It comes back with its result.
    Ended(RequestId, Box<Ended>),
    /// The output of an [`Action::Process`] is on its way to the scheduler.
    Processed,
    Timeout,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Send this at once. Whoever waits for a reply may hold memory already, so a reply must not wait
    /// for the same.
    Send {
        id: RequestId,
        request: Request,
        is_for_reply: bool,
    },
    /// Turn this into an output, and give that to the scheduler.
    Process(Box<Answer>),
    Message(Message),
}

/// A request, and what came of it.
#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) request: Request,
    pub(crate) result: Result<Response, Error>,
}
