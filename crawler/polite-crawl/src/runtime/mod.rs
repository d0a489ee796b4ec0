//! All the threads, tasks, channels and clocks. They carry out what the engine decides.
//!
//! The scheduler has a thread of its own, because the store blocks. Each session is a tokio task.

mod clock;
mod context;
mod exchange;
mod executor;
mod handle;
mod hook_fetcher;
mod inbox;
mod memory;
mod retrying;
mod session_task;
mod spool;
mod store_thread;
mod transfers;

#[cfg(test)]
pub(crate) use executor::Executor;
pub use handle::Handle;
pub use hook_fetcher::HookFetcher;
pub(crate) use inbox::Inbox;
pub(crate) use store_thread::run;
