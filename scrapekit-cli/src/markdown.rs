//! The Markdown of a fetched document.

use std::path::PathBuf;

use page_content::{Content, Error, Part};
use polite_fetch::Fetched;
use scrapekit_body::PartialFile;
use url::Url;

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

/// Takes a body that is in memory.
pub(crate) fn convert(fetched: &Fetched, target: Option<Target>) -> Result<Converted, String> {
    let Some(response) = fetched.response().filter(|it| it.status().is_success()) else {
        return Ok(Converted::default());
    };
    let content_type = response.content_type().map(|found| found.to_string());
    let url = Url::parse(fetched.final_url()).map_err(|cause| cause.to_string())?;
    let content = match Content::read(response.body(), content_type.as_deref(), &url, Part::Main) {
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
        let bytes = markdown.as_ref().map_or(&response.body()[..], String::as_bytes);
        PartialFile::create(file)
            .and_then(|mut part| part.write(bytes).and_then(|()| part.keep()))
            .map_err(|cause| format!("cannot write {}: {cause}", file.display()))?;
    }
    Ok(Converted { markdown, file, needs_script: content.is_some_and(|it| it.needs_script()) })
}
