//! What the store's thread and all the tasks of a run share.

use std::sync::Arc;

use polite_fetch::AsyncFetcher;
use tokio::sync::Semaphore;

use super::clock::StoreClock;
use super::inbox::Inbox;
use super::memory::Memory;
use super::spool::Spool;
use crate::engine::Settings;
use crate::page::Processor;

pub(super) struct Context {
    pub(super) settings: Arc<Settings>,
    pub(super) fetcher: AsyncFetcher,
    pub(super) processor: Processor,
    pub(super) inbox: Arc<Inbox>,
    pub(super) clock: StoreClock,
    /// One for each request that may be in flight.
    pub(super) slots: Arc<Semaphore>,
    /// One for each request that may be stalled, and so be in flight without a slot.
    pub(super) stalled: Arc<Semaphore>,
    pub(super) memory: Memory,
    pub(super) spool: Spool,
}
