//! The embedded store: SQLite in a folder.

mod access;
mod backlog;
mod clock;
mod database;
mod domains;
mod edge;
mod entry;
mod frontier;
mod handle;
mod leases;
mod links;
mod mending;
mod queue;
mod reader;
mod requests;
mod sameness;
mod sample;
mod tally;
mod urls;
mod version1;

pub use handle::Folder;
pub use mending::WaitingHost;
pub use reader::{FolderReader, HostSummary, LinkEntry};
pub use requests::LoggedRequest;
pub use tally::AnswerCount;
pub use version1::Upgrade;
