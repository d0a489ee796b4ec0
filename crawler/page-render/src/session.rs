//! Talking to a browser while one page is in it: commands, their replies, and the events between them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};
use url::Url;

use crate::process::{Input, Message, Process};
use crate::traffic::{MAX_BODY, MAX_REQUESTS, Traffic};
use crate::{Kind, Network, Reply, Request, Trouble};

/// How often it looks at the time, and asks whether the page is still wanted.
const TICK: Duration = Duration::from_millis(100);

/// Why a page goes no further.
#[derive(Debug)]
pub(crate) enum Stop {
    Trouble(Trouble),
    /// It has set its `location`.
    Redirect(Url),
    Cancelled,
    BrowserGone,
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

pub(crate) struct Session<'a> {
    pub(crate) process: &'a mut Process,
    network: &'a dyn Network,
    /// Starts to get the reply to a request, which comes back as an [`Input::Reply`].
    ask: &'a dyn Fn(String, Request),
    /// Time does not pass while the caller has a request.
    pub(crate) time_left: Duration,
    /// The ids of the tab's session and of its main frame.
    pub(crate) tab: String,
    pub(crate) frame: String,
    /// The page's URL without its fragment. While there is none, every request fails.
    pub(crate) url: Option<Url>,
    /// The page's answer, until the browser has asked for it.
    pub(crate) document: Option<Response<Bytes>>,
    /// What the page may take from then on. Until then, the browser may still be starting.
    pub(crate) timeout: Duration,
    pub(crate) traffic: Traffic,
    assets: usize,
    /// Their sessions.
    pub(crate) workers: BTreeSet<String>,
    /// It has had a frame or a worker, which may keep state of its own.
    pub(crate) had_guests: bool,
    pub(crate) has_budget: bool,
    /// The last that the page has reported.
    pub(crate) dom: Option<String>,
    /// The commands whose replies someone waits for, by their ids, with those that have come.
    awaited: BTreeMap<u64, Option<Value>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        process: &'a mut Process,
        network: &'a dyn Network,
        ask: &'a dyn Fn(String, Request),
        time_left: Duration,
    ) -> Self {
        Self {
            process,
            network,
            ask,
            time_left,
            tab: String::new(),
            frame: String::new(),
            url: None,
            document: None,
            timeout: time_left,
            traffic: Traffic::default(),
            assets: 0,
            workers: BTreeSet::new(),
            had_guests: false,
            has_budget: false,
            dom: None,
            awaited: BTreeMap::new(),
        }
    }

    /// From now on nothing is sent for the page, and the browser has so much time for what remains.
    pub(crate) fn end_page(&mut self, time_left: Duration) {
        (self.url, self.traffic, self.time_left) = (None, Traffic::default(), time_left);
    }

    /// Sends a command to the tab, and does not wait for its reply.
    pub(crate) fn tell(&mut self, method: &str, params: Value) {
        self.process.send(&self.tab, method, params);
    }

    pub(crate) fn call(&mut self, method: &str, params: Value) -> Result<Value, Stop> {
        self.call_on(&self.tab.clone(), method, params)
    }

    /// The result of a command. It is null after an error, or if the session's worker has ended.
    pub(crate) fn call_on(&mut self, on: &str, method: &str, params: Value) -> Result<Value, Stop> {
        let id = self.begin(on, method, params);
        while on.is_empty() || on == self.tab || self.workers.contains(on) {
            self.step()?;
            if let Some(result) = self.result(id) {
                return Ok(result);
            }
        }
        Ok(Value::Null)
    }

    /// Sends a command, and returns the id for its [`result`](Self::result).
    pub(crate) fn begin(&mut self, on: &str, method: &str, params: Value) -> u64 {
        let id = self.process.send(on, method, params);
        self.awaited.insert(id, None);
        id
    }

    pub(crate) fn result(&mut self, id: u64) -> Option<Value> {
        self.awaited.get(&id)?.as_ref()?;
        self.awaited.remove(&id)?
    }

    /// Acts on the next input, if one comes soon.
    pub(crate) fn step(&mut self) -> Result<(), Stop> {
        if self.network.is_cancelled() {
            return Err(Stop::Cancelled);
        } else if self.time_left.is_zero() {
            return Err(Trouble::TimedOut.into());
        }
        let began = Instant::now();
        let input = self.process.receive(TICK);
        if self.traffic.is_idle() {
            self.time_left = self.time_left.saturating_sub(began.elapsed());
        }
        match input {
            Some(Input::Message(Message { id: Some(id), mut result, .. })) => {
                if let Some(Value::String(dom)) = result.pointer_mut("/result/value/dom") {
                    self.dom = Some(std::mem::take(dom));
                }
                self.awaited.entry(id).and_modify(|place| *place = Some(result));
            }
            Some(Input::Message(event)) => self.handle(&event)?,
            Some(Input::Reply(id, reply)) => {
                let kind = self.traffic.finish(&id);
                self.reply(&id, kind, reply);
            }
            Some(Input::Closed) => return Err(Stop::BrowserGone),
            None => {}
        }
        while let Some((id, request)) = self.traffic.take() {
            (self.ask)(id, request);
        }
        Ok(())
    }

    fn handle(&mut self, event: &Message) -> Result<(), Stop> {
        let session = || event.params["sessionId"].as_str().unwrap_or_default();
        match event.method.as_str() {
            "Fetch.requestPaused" => self.intercept(&event.params)?,
            _ if event.session_id != self.tab || self.tab.is_empty() => {}
            "Emulation.virtualTimeBudgetExpired" => self.has_budget = false,
            "Inspector.targetCrashed" => return Err(Trouble::Crashed.into()),
            "Page.javascriptDialogOpening" => {
                self.tell("Page.handleJavaScriptDialog", json!({"accept": false}));
            }
            "Target.attachedToTarget" => {
                self.had_guests = true;
                self.workers.insert(session().into());
            }
            "Target.detachedFromTarget" => drop(self.workers.remove(session())),
            _ => {}
        }
        Ok(())
    }

    fn intercept(&mut self, event: &Value) -> Result<(), Stop> {
        let id = event["requestId"].as_str().unwrap_or_default();
        let request = Request::read(event).filter(|it| it.body.len() <= MAX_BODY);
        let Some(request) = request.filter(|_| self.url.is_some()) else {
            self.reply(id, None, Reply::Failure);
            return Ok(());
        };
        let is_asset = request.kind.is_asset();
        self.assets += usize::from(is_asset);
        if request.kind == Kind::Frame && event["frameId"] == *self.frame {
            return self.navigate(id, request.url, event["request"]["urlFragment"].as_str());
        } else if is_asset && self.assets > 10 * MAX_REQUESTS {
            self.reply(id, Some(request.kind), Reply::Omitted);
            return Ok(());
        } else if request.kind == Kind::Data && self.traffic.is_idle() {
            // The answer may be the end of the page.
            self.tell("Runtime.evaluate", crate::tab::script("look()"));
        }
        self.had_guests |= request.kind == Kind::Frame;
        self.traffic.add(id.into(), request).map_err(|trouble| {
            self.reply(id, None, Reply::Failure);
            trouble.into()
        })
    }

    /// The main frame gets the page's document once. A page that loads itself again stays as it is.
    fn navigate(&mut self, id: &str, mut url: Url, fragment: Option<&str>) -> Result<(), Stop> {
        let document = self.document.take();
        if document.is_some() {
            self.time_left = self.timeout;
        }
        let stays = document.is_some() || self.url.as_ref() == Some(&url);
        self.reply(id, Some(Kind::Frame), document.map_or(Reply::Failure, Reply::Answer));
        url.set_fragment(fragment.and_then(|fragment| fragment.strip_prefix('#')));
        if stays { Ok(()) } else { Err(Stop::Redirect(url)) }
    }

    fn reply(&mut self, id: &str, kind: Option<Kind>, reply: Reply) {
        let (method, params) = reply.command(id, kind);
        self.process.send("", method, params);
    }
}
