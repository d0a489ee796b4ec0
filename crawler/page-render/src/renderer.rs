//! A few browsers, each with one page at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use url::Url;

use crate::process::{Input, Process};
use crate::session::{Session, Stop};
use crate::tab::Tab;
use crate::{Error, Program, Reply, Request, Trouble};

/// How many pages are rendered at once.
const BROWSERS: usize = 4;
const TIME_TO_START: Duration = Duration::from_secs(60);

/// What answers a page's requests.
pub trait Network: Sync {
    /// It may block for as long as it likes, and is called on several threads at once.
    fn load(&self, request: &Request) -> Reply;

    /// Whether to give the page up. It is asked several times a second.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl<F: Fn(&Request) -> Reply + Sync> Network for F {
    fn load(&self, request: &Request) -> Reply {
        self(request)
    }
}

/// A page that has been fetched.
#[derive(Clone, Debug)]
pub struct Page {
    /// Its scripts see the fragment too.
    pub url: Url,
    /// With its body decoded.
    pub response: Response<Bytes>,
    /// The time that the browser may take. The time that [`Network::load`] takes does not count.
    pub timeout: Duration,
}

/// What became of a page.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rendered {
    /// As HTML, with each open shadow root in place of its host's children. If there is `trouble` it
    /// is what had been shown by then, if anything is known of that.
    pub dom: Option<String>,
    /// Where it went on to. That was not asked for.
    pub redirect: Option<Url>,
    /// Why it was cut short.
    pub trouble: Option<Trouble>,
}

/// One page at a time is in a browser, so each request is known to be that page's, and a crash ends
/// no other.
struct Browser {
    process: Process,
    tab: Option<Tab>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Browser>,
    busy: usize,
}

/// Renders up to four pages at once. Each browser starts when it is first needed, and ends with this.
pub struct Renderer {
    program: Program,
    user_agent: String,
    pool: Mutex<Pool>,
    freed: Condvar,
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Renderer").field(&self.program).finish()
    }
}

impl Renderer {
    /// Scripts find `user_agent` in `navigator`.
    pub fn new(program: Program, user_agent: impl Into<String>) -> Self {
        Self {
            program,
            user_agent: user_agent.into(),
            pool: Mutex::default(),
            freed: Condvar::new(),
        }
    }

    /// Runs a page's scripts until it is at rest. It blocks.
    ///
    /// # Errors
    /// If no browser starts, or the page is cancelled.
    pub fn render(&self, page: &Page, network: &dyn Network) -> Result<Rendered, Error> {
        let mut browser = self.take(network)?;
        let mut result = self.render_in(&mut browser, page, network);
        if matches!(result, Ok(None)) {
            result = self.render_in(&mut browser, page, network);
        }
        let mut pool = self.pool();
        pool.busy -= 1;
        pool.idle.extend(browser);
        self.freed.notify_one();
        result?.ok_or_else(|| Error::Start("it has ended".into()))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a turn. It comes with a browser, if one is running.
    fn take(&self, network: &dyn Network) -> Result<Option<Browser>, Error> {
        let mut pool = self.pool();
        loop {
            if network.is_cancelled() {
                self.freed.notify_one();
                return Err(Error::Cancelled);
            } else if pool.busy < BROWSERS {
                pool.busy += 1;
                return Ok(pool.idle.pop());
            }
            pool = self.freed.wait(pool).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Leaves a browser in `place` only if that is fit for another page. `None` if the one that was
    /// there had died before the page came to it.
    fn render_in(
        &self,
        place: &mut Option<Browser>,
        page: &Page,
        network: &dyn Network,
    ) -> Result<Option<Rendered>, Error> {
        let is_new = place.is_none();
        let Browser { mut process, tab } = place.take().map_or_else(|| self.start(), Ok)?;
        let replies = process.to_inputs.clone();
        let (result, kept) = thread::scope(|scope| {
            let ask = |id: String, request: Request| {
                let (to_session, own_id) = (replies.clone(), id.clone());
                let load = move || {
                    let reply = catch_unwind(AssertUnwindSafe(|| network.load(&request)));
                    drop(to_session.send(Input::Reply(own_id, reply.unwrap_or(Reply::Failure))));
                };
                if thread::Builder::new().spawn_scoped(scope, load).is_err() {
                    drop(replies.send(Input::Reply(id, Reply::Failure)));
                }
            };
            visit(Session::new(&mut process, network, &ask, TIME_TO_START), tab, page)
        });
        match result {
            Ok(rendered) => {
                *place = kept.map(|tab| Browser { process, tab });
                Ok(Some(rendered))
            }
            Err(Stop::Cancelled) => Err(Error::Cancelled),
            Err(_) if is_new => Err(Error::Start(process.last_words())),
            Err(_) => Ok(None),
        }
    }

    fn start(&self) -> Result<Browser, Error> {
        let process = Process::start(&self.program, &self.user_agent);
        Ok(Browser {
            process: process.map_err(|cause| Error::Start(cause.to_string()))?,
            tab: None,
        })
    }
}

/// An error means that the page was cancelled, or never reached the browser. It also returns whether the
/// browser is fit for another page, and then its tab, if it still has one.
fn visit(
    mut session: Session<'_>,
    tab: Option<Tab>,
    page: &Page,
) -> (Result<Rendered, Stop>, Option<Option<Tab>>) {
    let mut tab = match tab.map_or_else(|| Tab::open(&mut session), Ok) {
        Ok(tab) => tab,
        Err(stop) => return (Err(stop), None),
    };
    let (redirect, trouble) = match tab.show(&mut session, page) {
        Ok(()) => (None, None),
        Err(stop)
            if session.document.is_some() && !matches!(stop, Stop::Trouble(Trouble::NotShown)) =>
        {
            return (Err(stop), None);
        }
        Err(Stop::Cancelled) => return (Err(Stop::Cancelled), None),
        Err(Stop::Redirect(url)) => (Some(url), None),
        Err(Stop::Trouble(trouble)) => (None, Some(trouble)),
        Err(Stop::BrowserGone) => (None, Some(Trouble::Crashed)),
    };
    let has_crashed = trouble == Some(Trouble::Crashed);
    let is_at_rest = redirect.is_none() && trouble.is_none();
    if !is_at_rest && !has_crashed {
        let _ = Tab::salvage(&mut session);
    }
    let dom = session.dom.take();
    let kept = match trouble {
        None if is_at_rest => tab.clear(&mut session, page).ok(),
        None => tab.close(&mut session).ok().map(|()| None),
        // Only the end of its process is sure to end a bad page.
        Some(_) => None,
    };
    (Ok(Rendered { dom, redirect, trouble }), kept)
}
