//! From a URL to its text.

use std::sync::Arc;

use polite_crawl::{Browser, Reason, RenderedPage};
use polite_fetch::{AsyncFetcher, ContentType, Destination, Job, Refusal, Response, Url};
use robots_rfc9309::Robots;
use tokio::sync::{Semaphore, oneshot};

use crate::reading::{Body, Reading};
use crate::tools::View;
use crate::trouble::{Advice, Trouble};

/// The extractor walks a page's tree by recursion.
const STACK_SIZE: usize = 16 << 20;
/// The megabytes of input that are read at once. A page's tree can be a hundred times its size.
const ROOM: u32 = 4;
/// Some sites name thousands.
const MAX_SITEMAPS: usize = 5;

pub(crate) struct Reader {
    fetcher: AsyncFetcher,
    pub(crate) browser: Option<Browser>,
    pub(crate) advice: Advice,
    room: Arc<Semaphore>,
}

impl Reader {
    pub(crate) fn new(fetcher: AsyncFetcher) -> Self {
        let room = Arc::new(Semaphore::new(ROOM as usize));
        Self { fetcher, browser: None, advice: |_| None, room }
    }

    pub(crate) async fn read(&self, url: &Url, view: View) -> Result<Reading, Trouble> {
        let destination =
            if view == View::Markdown { Destination::Text } else { Destination::Document };
        let job = Job::get(url.clone()).destination(destination).read_body_if(may_have_text);
        let fetched = self.fetch(job.spool_body()).await;
        let (fetched, dom, lack) = match &self.browser {
            Some(browser) => {
                let page = browser.render(url, fetched).await;
                let RenderedPage { fetched, dom, error, .. } =
                    page.map_err(|why| Trouble::unreadable(url.as_str(), why))?;
                (fetched, dom, error)
            }
            None => (fetched, None, None),
        };
        let final_url = fetched.final_url().to_owned();
        let result = match &lack {
            Some(Reason::Blocked(rule)) => Err(Refusal::Blocked(rule.clone())),
            _ => fetched.into_result(),
        };
        let response = result.map_err(|why| Trouble::refused(&final_url, why, self.advice))?;
        if !response.status().is_success() {
            return Err(Trouble::Status { url: final_url, status: response.status() });
        }

        let base = Url::parse(&final_url).map_err(|why| Trouble::unreadable(&final_url, why))?;
        let is_rendered = dom.is_some();
        let mut reading = self.convert(base.clone(), response, dom, view).await?;
        if reading.needs_script && !is_rendered {
            let advice =
                self.browser.is_none().then_some(": the user can start this server with --render");
            let why =
                format!("it shows its content only with JavaScript{}", advice.unwrap_or_default());
            if reading.text.trim().is_empty() {
                return Err(Trouble::unreadable(&final_url, why));
            }
            reading.notes.push(format!("Note: {why}."));
        }
        reading.notes.extend(lack.map(|why| format!("Note: something may be missing ({why}).")));
        if view == View::Links {
            reading
                .notes
                .extend(self.sitemaps(&base).await.iter().map(|url| format!("Sitemap: {url}")));
        }
        if reading.text.trim().is_empty() {
            let what =
                if view == View::Links { "links" } else { "text. It may lead on, so call links" };
            reading.notes.push(format!("Note: it has no {what}."));
        }
        let mut page = base;
        page.set_fragment(url.fragment().filter(|_| is_rendered));
        Ok(Reading { url: page.into(), ..reading })
    }

    /// A client gives up on a call long before a site's waits may be over.
    async fn fetch(&self, job: Job) -> polite_fetch::Fetched {
        self.fetcher.fetch(job.patience(self.fetcher.policy().max_wait())).await
    }

    /// Those that the site's robots.txt names. The fetcher has that file already.
    async fn sitemaps(&self, url: &Url) -> Vec<Url> {
        let Ok(file) = self.fetch(Job::robots(url.clone())).await.into_result() else {
            return Vec::new();
        };
        let robots = Robots::parse(file.body());
        let all = robots.sitemaps().filter_map(|sitemap| sitemap.resolve(url).ok());
        all.filter(|sitemap| sitemap != url).take(MAX_SITEMAPS).collect()
    }

    /// Does the work on a thread of its own, where a panic fails only this call.
    async fn convert(
        &self,
        url: Url,
        response: Response,
        dom: Option<String>,
        view: View,
    ) -> Result<Reading, Trouble> {
        let size = dom.as_ref().map_or(response.size(), |dom| dom.len() as u64);
        let megabytes = size.div_ceil(1 << 20).clamp(1, ROOM.into()) as u32;
        let room = Arc::clone(&self.room).acquire_many_owned(megabytes).await;
        let name = url.to_string();
        let work = move || {
            let _room = room;
            let (content_type, bytes) = match dom {
                Some(dom) => (Some("text/html; charset=utf-8".into()), dom.into()),
                None => (
                    response.content_type().map(|it| it.to_string()),
                    response.read_body().map_err(|why| Trouble::unreadable(url.as_str(), why))?,
                ),
            };
            let body = Body { url: &url, content_type: content_type.as_deref(), bytes: &bytes };
            match view {
                View::Markdown => body.markdown(),
                View::Raw => body.raw(),
                View::Links => body.links(),
            }
        };
        let (sender, result) = oneshot::channel();
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        thread
            .spawn(move || drop(sender.send(work())))
            .map_err(|why| Trouble::unreadable(&name, why))?;
        result.await.map_err(|_| Trouble::unreadable(&name, "its reader has failed"))?
    }
}

/// A picture, a film or a sound is not downloaded only to be refused.
fn may_have_text(content_type: Option<&ContentType>) -> bool {
    let essence = content_type.map(ContentType::essence).unwrap_or_default();
    essence.ends_with("+xml")
        || !matches!(essence.split('/').next(), Some("image" | "video" | "audio"))
}
