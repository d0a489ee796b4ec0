//! The life of a page in a tab: loading it, running its clock, scrolling it, and clearing up after it.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::session::{Session, Stop};
use crate::{Page, Trouble};

/// In characters.
pub(crate) const MAX_DOM: usize = 16_000_000;
/// These are in milliseconds on the page's clock. It is at rest after so long without a request.
const REST: u64 = 5000;
pub(crate) const MAX_CLOCK: u64 = 60_000;
/// The first step of the clock after a request, and each step while there is a worker.
const STEP: u64 = 50;
const MAX_SCROLLS: u32 = 20;
/// A page that changes as it rests is scrolled again, but one with a carousel always does.
const MAX_ROUNDS: u32 = 3;
const LATE_FRAME: Duration = Duration::from_millis(100);
const WIDTH: u32 = 1280;
const HEIGHT: u32 = 2000;
/// A tab is replaced after so many pages, which keeps its memory level.
const MAX_PAGES: u32 = 100;
/// For reading what a bad page has shown, and for clearing up after a good one.
const GRACE: Duration = Duration::from_secs(3);

/// The only one in a browser context of its own.
#[derive(Debug)]
pub(crate) struct Tab {
    context: Value,
    session: String,
    frame: String,
    pages: u32,
}

/// The parameters that call a function of `page.js`.
pub(crate) fn script(call: &str) -> Value {
    let expression = format!("window[Symbol.for('page-render')].{call}");
    json!({"expression": expression, "returnByValue": true, "awaitPromise": true})
}

impl Tab {
    pub(crate) fn open(session: &mut Session<'_>) -> Result<Self, Stop> {
        let mut call = |method, params, field: &str| match session.call_on("", method, params)? {
            Value::Null => Err(Stop::BrowserGone),
            mut result => Ok(result[field].take()),
        };
        // The browser's own session sees the requests of every frame and worker.
        call("Fetch.enable", json!({}), "")?;
        let context = call("Target.createBrowserContext", json!({}), "browserContextId")?;
        let no_downloads = json!({"behavior": "deny", "browserContextId": context});
        call("Browser.setDownloadBehavior", no_downloads, "")?;
        let blank = json!({"url": "about:blank", "browserContextId": context});
        let target = call("Target.createTarget", blank, "targetId")?;
        let attach = json!({"targetId": target, "flatten": true});
        let id = call("Target.attachToTarget", attach, "sessionId")?;
        let [id, frame] = [id, target].map(|id| id.as_str().unwrap_or_default().to_owned());
        session.tab.clone_from(&id);
        session.tell("Page.enable", json!({}));
        session.tell("Inspector.enable", json!({}));
        session.tell(
            "Target.setAutoAttach",
            json!({"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true}),
        );
        session.tell(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": false}),
        );
        session.call("Emulation.setVirtualTimePolicy", json!({"policy": "pause"}))?;
        Ok(Self { context, session: id, frame, pages: 0 })
    }

    /// Runs the page until it is at rest. Its DOM is then with the session.
    pub(crate) fn show(&mut self, session: &mut Session<'_>, page: &Page) -> Result<(), Stop> {
        self.pages += 1;
        session.tab.clone_from(&self.session);
        session.frame.clone_from(&self.frame);
        let mut url = page.url.clone();
        url.set_fragment(None);
        (session.url, session.document) = (Some(url), Some(page.response.clone()));
        session.timeout = page.timeout;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let source = format!("({})({now}, {MAX_DOM})", include_str!("page.js"));
        let added =
            session.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": source}))?;
        let navigated = session.call("Page.navigate", json!({"url": page.url.as_str()}))?;
        if navigated.is_null() || navigated["errorText"].is_string() {
            return Err(Trouble::NotShown.into());
        }
        let mut clock = Clock { session, elapsed: 0 };
        let mut scrolls = 0;
        for _ in 0..MAX_ROUNDS {
            clock.run_until_calm(STEP)?;
            while scrolls < MAX_SCROLLS && clock.scroll()? {
                scrolls += 1;
                clock.run_until_calm(5 * STEP)?;
            }
            if !clock.run_until_calm(REST)? {
                break;
            }
        }
        let last = clock.evaluate("look(true)")?;
        session.tell("Page.removeScriptToEvaluateOnNewDocument", added);
        match last {
            Value::Null => Err(Trouble::NotShown.into()),
            last if last["isTooLarge"] == true => Err(Trouble::TooLarge.into()),
            _ => Ok(()),
        }
    }

    /// Stops a page that is not at rest, and asks for what it has shown.
    pub(crate) fn salvage(session: &mut Session<'_>) -> Result<(), Stop> {
        session.end_page(GRACE);
        session.tell("Emulation.setVirtualTimePolicy", json!({"policy": "pause"}));
        session.call("Runtime.terminateExecution", json!({}))?;
        // If no script was running, the first of these is what gets terminated.
        session.call("Runtime.evaluate", json!({"expression": "0"}))?;
        session.call("Runtime.evaluate", script("look(true)")).map(drop)
    }

    /// Removes all that a page at rest has left. Returns the tab if it can take another.
    pub(crate) fn clear(
        self,
        session: &mut Session<'_>,
        page: &Page,
    ) -> Result<Option<Self>, Stop> {
        session.end_page(GRACE);
        if session.had_guests || self.pages >= MAX_PAGES {
            return self.close(session).map(|()| None);
        }
        session.call("Page.navigate", json!({"url": "about:blank"}))?;
        // The page's last handlers run meanwhile.
        Clock { session, elapsed: 0 }.advance(1)?;
        let origin = page.url.origin().ascii_serialization();
        session.tell("Page.resetNavigationHistory", json!({}));
        session.tell("Network.clearBrowserCookies", json!({}));
        let all = json!({"origin": origin, "storageTypes": "all"});
        match session.call("Storage.clearDataForOrigin", all)? {
            Value::Null => self.close(session).map(|()| None),
            _ => Ok(Some(self)),
        }
    }

    pub(crate) fn close(self, session: &mut Session<'_>) -> Result<(), Stop> {
        session.end_page(GRACE);
        session.tab.clear();
        let context = json!({"browserContextId": self.context});
        session.call_on("", "Target.disposeBrowserContext", context).map(drop)
    }
}

/// The page's clock. It stands still while a request is open, and skips the time in which nothing happens.
struct Clock<'a, 'b> {
    session: &'a mut Session<'b>,
    elapsed: u64,
}

impl Clock<'_, '_> {
    /// Runs until the page has made no request for `wanted`. Returns whether its DOM has changed.
    fn run_until_calm(&mut self, wanted: u64) -> Result<bool, Stop> {
        let (mut calm, mut step, mut has_changed) = (0, STEP.max(wanted / 10), false);
        while calm < wanted {
            let requests = self.session.traffic.count;
            // A worker's timers are missed in a long step.
            let most = if self.session.workers.is_empty() { wanted - calm } else { STEP };
            step = step.min(most);
            self.advance(step)?;
            for worker in self.session.workers.clone() {
                self.session.call_on(&worker, "Runtime.evaluate", json!({"expression": "0"}))?;
            }
            let state = self.evaluate("look()")?;
            has_changed |= state["isNew"] == true;
            (calm, step) = match state["pending"].as_u64() {
                _ if state["isTooLarge"] == true => return Err(Trouble::TooLarge.into()),
                Some(1..) => (0, 1),
                _ if self.session.traffic.count != requests => (0, STEP),
                _ => (calm + step, STEP.max(10 * step)),
            };
            if calm == 0 && self.elapsed > MAX_CLOCK {
                return Err(Trouble::Restless.into());
            }
        }
        Ok(has_changed)
    }

    fn advance(&mut self, budget: u64) -> Result<(), Stop> {
        self.elapsed += budget;
        self.session.has_budget = true;
        // Without the last limit, a page that keeps posting messages to itself would hold the clock.
        let policy = json!({
            "policy": "pauseIfNetworkFetchesPending",
            "budget": budget,
            "maxVirtualTimeTaskStarvationCount": 1000,
        });
        self.session.tell("Emulation.setVirtualTimePolicy", policy);
        while self.session.has_budget || !self.session.traffic.is_idle() {
            self.session.step()?;
        }
        Ok(())
    }

    /// Returns whether the page has moved. That takes real frames, and one may wait for the clock.
    fn scroll(&mut self) -> Result<bool, Stop> {
        let id =
            self.session.begin(&self.session.tab.clone(), "Runtime.evaluate", script("scroll()"));
        let mut since = Instant::now();
        loop {
            if let Some(result) = self.session.result(id) {
                return Ok(result["result"]["value"] == true);
            } else if since.elapsed() < LATE_FRAME {
                self.session.step()?;
            } else {
                self.advance(5 * STEP)?;
                since = Instant::now();
            }
        }
    }

    fn evaluate(&mut self, call: &str) -> Result<Value, Stop> {
        let mut reply = self.session.call("Runtime.evaluate", script(call))?;
        Ok(reply.pointer_mut("/result/value").map(Value::take).unwrap_or_default())
    }
}
