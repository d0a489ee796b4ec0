//! What can go wrong with a browser, and with a page in it.

use std::path::PathBuf;

use crate::tab::{MAX_CLOCK, MAX_DOM};
use crate::traffic::{MAX_REPEATS, MAX_REQUESTS};

const ADVICE: &str =
    "install Chromium or Chrome (on Debian, the package chromium-headless-shell is the fastest)";

/// Why nothing was rendered. No page is to blame.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is none on the `PATH` or in the usual places.
    #[error("rendering needs a browser: {ADVICE}")]
    NoBrowser,
    /// The one that was named is not there.
    #[error("{} is no program that can be run: {ADVICE}", .0.display())]
    NotAProgram(PathBuf),
    /// With its own last words, if it had any.
    #[error("the browser does not start: {0}")]
    Start(String),
    /// The [caller](crate::Network::is_cancelled) no longer wants the page.
    #[error("rendering was cancelled")]
    Cancelled,
}

/// Why a page was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each has its sentence")]
pub enum Trouble {
    #[error("its scripts were still running at the time-out")]
    TimedOut,
    #[error("it still made requests after {} s on its own clock", MAX_CLOCK / 1000)]
    Restless,
    #[error("it polls: it made one request over {MAX_REPEATS} times")]
    Polls,
    #[error("it makes over {MAX_REQUESTS} requests")]
    TooManyRequests,
    #[error("its tab crashed, as it does when a page takes too much memory")]
    Crashed,
    #[error("its DOM has over {} million characters", MAX_DOM / 1_000_000)]
    TooLarge,
    #[error("the browser does not show it as a page")]
    NotShown,
}
