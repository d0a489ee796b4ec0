//! The thread that drives the scheduler, and alone touches the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use polite_fetch::{AsyncFetcher, Clock, SystemClock, Timestamp};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Semaphore, oneshot};

use super::clock::StoreClock;
use super::context::Context;
use super::executor::Executor;
use super::inbox::{Inbox, ToHook};
use super::memory::Memory;
use super::retrying::Retrying;
use super::session_task;
use super::spool::{self, Spool};
use crate::engine::scheduler::{Action, Event, Scheduler};
use crate::engine::{Message, SessionId, Ticket, session};
use crate::page::{Processor, Rendering};
#[cfg(feature = "render")]
use crate::render::step as render_step;
use crate::setup::Setup;
use crate::{End, Error, Result, Summary, store};

/// The scheduler's tick. The store's clock is read and the progress is updated as often.
const TICK: Duration = Duration::from_millis(50);

/// Runs a crawl on a thread of its own, with its sessions on the caller's runtime.
pub(crate) async fn run(setup: Setup, fetcher: AsyncFetcher, inbox: Arc<Inbox>) -> Result<Summary> {
    let runtime = tokio::runtime::Handle::try_current()
        .map_err(|cause| Error::Settings(cause.to_string()))?;
    let (sender, receiver) = oneshot::channel();
    let work = move || {
        let _entered = runtime.enter();
        // A sequel goes on with the same inbox, so that one handle serves both.
        let is_last = !setup.has_sequel;
        let result = Worker::start(setup, fetcher, Arc::clone(&inbox)).and_then(Worker::run);
        if is_last || result.is_err() {
            inbox.close();
        }
        drop(sender.send(result));
    };
    std::thread::Builder::new().name("store".into()).spawn(work).map_err(crate::error::store)?;
    receiver.await.unwrap_or(Err(Error::CutOff))
}

#[cfg(not(feature = "render"))]
fn render_step(
    _: Option<&std::path::Path>,
    _: Arc<crate::engine::Settings>,
    _: Arc<Inbox>,
) -> Result<crate::page::Show> {
    Err(Error::Settings("this crawl renders pages, which needs the feature `render`".into()))
}

struct Worker {
    context: Arc<Context>,
    scheduler: Scheduler,
    executor: Executor,
    sessions: BTreeMap<SessionId, UnboundedSender<session::Event>>,
    hooks: BTreeMap<Ticket, ToHook>,
    tickets: u64,
    started: Timestamp,
    synchronised: Timestamp,
}

impl Worker {
    fn start(mut setup: Setup, fetcher: AsyncFetcher, inbox: Arc<Inbox>) -> Result<Self> {
        let started = SystemClock.now();
        let policy = fetcher.policy().clone();
        let has_sink = setup.sink.is_some();
        let retrying = |frontier| Box::new(Retrying { frontier, inbox: Arc::clone(&inbox) }) as _;
        let opened = store::open(&mut setup, &policy, || SystemClock.now().into(), retrying)?;
        inbox.changed_settings.get_or_init(|| opened.changes.clone());
        inbox.progress().set_aside.clone_from(&opened.set_aside);
        let spool = Spool::new(setup.dir.clone(), spool::IN_MEMORY);
        let hooks = std::mem::take(&mut setup.hooks);
        let browser = setup.browser.take();
        let mut processor = Processor::new(policy.product_token(), &opened.plan, hooks, has_sink);
        let concurrency = fetcher.concurrency();
        // A request that had to wait for a descriptor could outlast its lease, or miss a pause.
        let max_sessions = (4 * concurrency).min(fetcher.capacity()).max(concurrency);
        let (mut executor, settings) =
            Executor::start(opened, setup, policy, (concurrency, max_sessions), TICK)?;

        let clock = StoreClock::default();
        clock.synchronise(executor.store())?;
        let settings = Arc::new(settings);
        if settings.plan.render.is_some() {
            let show = render_step(browser.as_deref(), Arc::clone(&settings), Arc::clone(&inbox))?;
            processor.rendering = Some(Rendering::new(show));
        }
        let slots = Arc::new(Semaphore::new(settings.concurrency));
        let stalled = Arc::new(Semaphore::new(settings.max_sessions - settings.concurrency));
        let memory = Memory::new();
        Ok(Self {
            scheduler: Scheduler::new(Arc::clone(&settings), clock.now()),
            context: Arc::new(Context {
                settings,
                fetcher,
                processor,
                inbox,
                clock,
                slots,
                stalled,
                memory,
                spool,
            }),
            executor,
            sessions: BTreeMap::new(),
            hooks: BTreeMap::new(),
            tickets: 0,
            started,
            synchronised: SystemClock.now(),
        })
    }

    fn run(mut self) -> Result<Summary> {
        loop {
            let end = self.round()?;
            let mut progress = self.scheduler.progress(self.context.clock.now());
            let mut shown = self.context.inbox.progress();
            progress.set_aside = shown.set_aside.take();
            shown.clone_from(&progress);
            drop(shown);
            if let Some(end) = end {
                let remarks = std::mem::take(&mut self.executor.remarks);
                let lost_logins = self.executor.lost_logins()?;
                let waiting_hosts = self.scheduler.waiting_hosts();
                let is_cut_short =
                    self.executor.finish(end, &self.context.settings, &waiting_hosts)?;
                let elapsed = SystemClock.now().since(self.started);
                return Ok(Summary {
                    end,
                    counts: progress.counts,
                    pages: progress.pages,
                    elapsed,
                    is_cut_short,
                    waiting_hosts,
                    missing_logins: self.context.settings.missing.reasons().collect(),
                    lost_logins,
                    remarks,
                    cookie_loops: self.scheduler.cookie_loops(),
                    set_aside: progress.set_aside,
                });
            }
        }
    }

    fn round(&mut self) -> Result<Option<End>> {
        let Context { inbox, clock, .. } = &*self.context;
        let timeout = self.scheduler.poll_timeout();
        let mail = inbox.collect(timeout.map_or(TICK, |at| at.since(SystemClock.now()).min(TICK)));
        mail.failure.map_or(Ok(()), Err)?;
        if self.synchronised + TICK <= SystemClock.now() {
            clock.synchronise(self.executor.store())?;
            self.synchronised = SystemClock.now();
        }

        let now = clock.now();
        for (id, message) in mail.messages {
            if matches!(message, Message::Release(_)) {
                self.sessions.remove(&id);
            }
            self.scheduler.handle(Event::Message(id, message), now);
        }
        for (job, is_for_browser, to_hook) in mail.hook_jobs {
            self.tickets += 1;
            let ticket = Ticket { number: self.tickets, is_for_browser };
            self.hooks.insert(ticket, to_hook);
            self.scheduler.handle(Event::Hook(ticket, Box::new(job)), now);
        }
        if inbox.is_stopping() {
            self.scheduler.handle(Event::Stop, now);
        }
        self.scheduler.handle(Event::Wake, now);

        while let Some(action) = self.scheduler.poll_action() {
            match action {
                Action::Call(call) => {
                    if let Some(reply) = self.executor.call(call)? {
                        self.scheduler.handle(Event::Reply(reply), clock.now());
                    }
                }
                Action::Start(id, mut assignment) => {
                    self.executor.complete(&mut assignment);
                    self.sessions.insert(id, session_task::spawn(&self.context, id, assignment));
                }
                Action::Order(id, order) => {
                    // A session that has just ended needs no order.
                    let order = session::Event::Order(order);
                    let _ = self.sessions.get(&id).map(|to| to.send(order).is_ok());
                }
                Action::Hook(ticket, result) => {
                    // A hook waits until it has its result, so it is still there.
                    let _ = self.hooks.remove(&ticket).map(|to| to.send(result).is_ok());
                }
                Action::End(end) => return Ok(Some(end)),
            }
        }
        Ok(None)
    }
}
