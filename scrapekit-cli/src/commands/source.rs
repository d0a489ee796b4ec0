//! A robots.txt from a file or from a site.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use polite_fetch::{Bytes, Cause, Fault, Job};
use robots_rfc9309::{Access, MAX_SIZE};
use url::Url;

use crate::failure::Failure;
use crate::progress::Progress;
use crate::settings::Settings;
use crate::sharing::Sharing;
use crate::{advice, list, runtime};

pub(super) enum Content {
    File(Bytes),
    /// The site answered with this status, which means that it has no rules.
    Missing(u16),
    Unreachable {
        error: String,
        cause: Cause,
    },
}

/// The content, and the URL if `source` is one.
pub(super) fn load(
    source: &str,
    settings: &Settings,
    sharing: &Sharing,
) -> Result<(Content, Option<Url>), Failure> {
    let path = Path::new(source);
    // "robots.txt" and "nowhere.txt" would pass for hosts.
    let like_a_file = source.split('/').next().is_some_and(|first| first.ends_with(".txt"));
    let like_a_site =
        !like_a_file && (source.starts_with("www.") || source.ends_with("/robots.txt"));
    let url = match list::url(source) {
        url if source.contains("://") => url.map_err(Failure::Usage)?,
        Ok(url) if like_a_site && !path.exists() => url,
        _ => {
            let advice = |cause| format!("{cause}; for a site, start with https://");
            let bytes = read(path).map_err(|cause| Failure::unreadable(path, advice(cause)))?;
            return Ok((Content::File(bytes), None));
        }
    };
    Ok((runtime::block_on(fetch(url.clone(), settings, sharing))?, Some(url)))
}

fn read(path: &Path) -> io::Result<Bytes> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_SIZE as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

async fn fetch(url: Url, settings: &Settings, sharing: &Sharing) -> Result<Content, Failure> {
    let progress = Progress::start();
    // The file is read to be obeyed or checked, whatever the pages are for.
    let mut settings = settings.clone();
    settings.purpose.clear();
    let builder = sharing.apply(settings.builder(&progress)?, &progress);
    let fetcher = builder.build_async().map_err(Failure::usage)?;
    // Any URL of a site stands for its robots.txt, except one that names a draft of that file.
    let draft = url.path() != "/robots.txt" && url.path().ends_with(".txt");
    let outcome =
        fetcher.fetch(if draft { Job::get(url) } else { Job::robots(url) }).await.into_result();
    progress.finish();
    let response = match outcome {
        Ok(response) => response,
        Err(why) => {
            return Ok(Content::Unreachable { error: advice::refusal(&why), cause: why.cause() });
        }
    };
    let status = response.status().as_u16();
    Ok(match Access::after(Some(status)) {
        Access::Obey => Content::File(response.body().clone()),
        Access::AllowAll => Content::Missing(status),
        _ => {
            let error = Fault::of_status(status).makes_unreachable("robots.txt");
            Content::Unreachable { error, cause: Cause::RobotsUnreachable }
        }
    })
}
