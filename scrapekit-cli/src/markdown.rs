//! The Markdown of a fetched document.

use std::path::PathBuf;

use page_content::{Content, Error, Part};
use polite_fetch::Fetched;
use url::Url;

use crate::files;
use crate::output::clean_lines;

/// Where the Markdown of a URL is saved.
pub(crate) enum Target {
    File(PathBuf),
    /// The name of its body in a folder. What is no document is saved there as it is.
    InFolder(PathBuf),
}

#[derive(Default)]
pub(crate) struct Converted {
    /// `None` for all but a document with a 2xx.
    pub(crate) markdown: Option<String>,
    pub(crate) file: Option<PathBuf>,
    pub(crate) needs_script: bool,
}

/// The `dom` of a page that was rendered stands for its body.
pub(crate) fn convert(
    fetched: &Fetched,
    dom: Option<&str>,
    target: Option<Target>,
) -> Result<Converted, String> {
    let Some(response) = fetched.response().filter(|it| it.status().is_success()) else {
        return Ok(Converted::default());
    };
    let content_type = response.content_type().map(|found| found.to_string());
    let url = Url::parse(fetched.final_url()).map_err(|cause| cause.to_string())?;
    let body = response.read_body().map_err(|cause| cause.to_string())?;
    let (shown, content_type) = match dom {
        Some(dom) => (dom.as_bytes(), Some("text/html; charset=utf-8")),
        None => (&*body, content_type.as_deref()),
    };
    let content = match Content::read(shown, content_type, &url, Part::Main) {
        Err(Error::NotDocument) if !matches!(target, Some(Target::File(_))) => None,
        // There is no title beside it, as there is in an export.
        result => Some(result.map_err(|cause| cause.to_string())?.with_headline()),
    };
    let markdown = content.as_ref().map(Content::markdown);
    let file = target.map(|target| match target {
        Target::InFolder(file) if markdown.is_some() => file.with_extension("md"),
        Target::File(file) | Target::InFolder(file) => file,
    });
    if let Some(file) = &file {
        let text = markdown.as_deref().map(clean_lines);
        files::write(file, text.as_deref().map_or(&body, str::as_bytes))
            .map_err(|it| it.to_string())?;
    }
    Ok(Converted { markdown, file, needs_script: content.is_some_and(|it| it.needs_script()) })
}
