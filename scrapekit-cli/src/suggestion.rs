//! What a newcomer may have meant, where no spelling is close enough for clap to tell.

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ContextValue, Error};

use crate::args::Cli;
use crate::list;
use crate::output::{clean, quoted};

/// Parses the words, or ends the process with the help or an error.
pub(crate) fn parse_or_exit(words: Vec<OsString>) -> Cli {
    Cli::try_parse_from(words).unwrap_or_else(|mut error| {
        if let Some(tip) = tip(&error) {
            let tips = vec![clean(&tip).into_owned().into()];
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
        }
        error.exit()
    })
}

fn tip(error: &Error) -> Option<String> {
    let text = |kind| error.get(kind).map(ToString::to_string);
    if let Some(word) = text(ContextKind::InvalidSubcommand) {
        let url = quoted(&word);
        return (word.contains(['.', ':']) && list::url(&word).is_ok()).then(|| {
            format!(
                "for that page, run `scrapekit fetch {url}`; for its whole site, `scrapekit crawl {url} --dir my-crawl`"
            )
        });
    }
    text(ContextKind::InvalidArg).filter(|arg| arg == "<WHAT>")?;
    let meant = match &*text(ContextKind::InvalidValue)? {
        "markdown" | "md" => "content".into(),
        "text" | "txt" => "content --text".into(),
        "html" => "files --output-dir DIR".into(),
        "warc" => "wacz --output FILE".into(),
        format @ ("csv" | "jsonl") => format!("pages --format {format}"),
        _ => return None,
    };
    Some(format!("run `scrapekit export {meant}`"))
}
