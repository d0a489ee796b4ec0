//! How a command ends early.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use polite_crawl::{Error, crawl_frontier};

use crate::output::say;

/// The exit status when a site has cut a run short, and the same command goes on later.
pub(crate) const CUT_SHORT: u8 = 3;
/// The exit status after Ctrl-C.
pub(crate) const INTERRUPTED: u8 = 130;

#[derive(Debug, derive_more::Display)]
pub(crate) enum Failure {
    /// The call is wrong, and nothing was done.
    Usage(String),
    /// The work cannot go on.
    Fatal(String),
    /// Whoever read the output has had enough.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn usage(cause: impl Display) -> Self {
        Self::Usage(cause.to_string())
    }

    pub(crate) fn fatal(cause: impl Display) -> Self {
        Self::Fatal(cause.to_string())
    }

    /// A file that the user named cannot be read.
    pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::Usage(format!("cannot read {}: {cause}", path.display()))
    }

    pub(crate) fn uncreatable(path: &Path, cause: io::Error) -> Self {
        Self::Usage(format!("cannot create {}: {cause}", path.display()))
    }

    pub(crate) fn unwritable(path: &Path, cause: io::Error) -> Self {
        Self::Fatal(format!("cannot write {}: {cause}", path.display()))
    }

    pub(crate) fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::Usage(message) => (message, 2),
            Self::Fatal(message) => (message, 1),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        say(format_args!("error: {message}"));
        ExitCode::from(status)
    }
}

/// An error in writing the output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Fatal(format!("cannot write the output: {error}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Settings(message) | Error::Mismatch(message) => Self::Usage(message),
            Error::MissingLogin(reason) => Self::Usage(crate::advice::reason(&reason)),
            Error::Store(error) => error.into(),
            Error::Output(error) => error.into(),
            other => Self::fatal(other),
        }
    }
}

impl From<crawl_frontier::Error> for Failure {
    fn from(error: crawl_frontier::Error) -> Self {
        match error.kind() {
            crawl_frontier::ErrorKind::Invalid => Self::usage(error),
            _ => Self::fatal(error),
        }
    }
}

pub(crate) fn success_if(good: bool) -> ExitCode {
    if good { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
