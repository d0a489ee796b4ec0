//! `export content`.

use std::fs;
use std::path::Path;

use page_content::{Document, Part};
use serde_json::{Value, json};
use url::Url;

use super::digests::Digests;
use super::{Export, documents};
use crate::failure::Failure;
use crate::file_name;
use crate::output::clean;

/// The fields before the content, which are also a file's front matter.
const HEAD: [&str; 4] = ["url", "title", "language", "time"];

#[derive(Debug, clap::Args)]
#[group(id = "content")]
pub(super) struct Args {
    /// Give plain text in place of Markdown
    #[arg(long, help_heading = "For content")]
    pub(super) text: bool,
    /// Keep navigation, banners and footers
    #[arg(long, help_heading = "For content")]
    pub(super) whole_page: bool,
    /// Keep the pages that repeat an earlier one
    #[arg(long, help_heading = "For content")]
    pub(super) all: bool,
}

/// Returns whether every page could be read.
pub(super) fn run(export: Export<'_>, args: &Args, dir: Option<&Path>) -> Result<bool, Failure> {
    let mut seen = Digests::new()?;
    let bodies = documents::only_html(export.selection.bodies(export.reader)?).filter_map(|body| {
        body.and_then(|body| Ok((args.all || seen.insert(body.digest())?).then_some(body)))
            .transpose()
    });
    if let Some(dir) = dir {
        fs::create_dir_all(dir).map_err(|cause| Failure::uncreatable(dir, cause))?;
    }
    let (name, extension) = if args.text { ("text", "txt") } else { ("markdown", "md") };
    let last = if dir.is_some() { "file" } else { name };
    let mut out = export.format.start(export.out, &[&HEAD[..], &[last]].concat())?.keep_lines();

    let part = if args.whole_page { Part::Whole } else { Part::Main };
    let extract = |document: &Document| {
        let content = if args.text { document.text(part) } else { document.markdown(part) };
        (document.title(), document.language(), content)
    };
    let is_whole = documents::extract(bodies, extract, |page, (title, language, content)| {
        let time = page.time.map(|time| humantime::format_rfc3339_millis(time).to_string());
        let mut record =
            json!({"url": page.url, "title": title, "language": language, "time": time});
        record[last] = match dir {
            Some(dir) => {
                let url = Url::parse(&page.url).map_err(Failure::fatal)?;
                let file = dir.join(file_name::for_url(&url)).with_extension(extension);
                let text = format!("{}\n{}\n", front_matter(&record), content.trim_end());
                fs::write(&file, text).map_err(|cause| Failure::unwritable(&file, cause))?;
                file.display().to_string().into()
            }
            None => content.into(),
        };
        out.record(&record)
    })?;
    out.finish().map(|()| is_whole)
}

fn front_matter(record: &Value) -> String {
    let lines = HEAD.map(|name| format!("{name}: {}\n", yaml(&record[name])));
    format!("---\n{}---\n", lines.concat())
}

/// A JSON string is a YAML string, once it has nothing that YAML forbids or takes for a line break.
fn yaml(value: &Value) -> String {
    let json = clean(&value.to_string()).into_owned();
    let special = ['\u{2028}', '\u{2029}', '\u{FEFF}', '\u{FFFE}', '\u{FFFF}'];
    special.into_iter().fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_title_is_one_yaml_string() {
        let title = "a: \"b\" \\ #c\n---\u{85}\u{7f}\u{2028}\u{FFFF}é";
        assert_eq!(super::yaml(&title.into()), r#""a: \"b\" \\ #c\n---\u0085\u007f\u2028\uffffé""#);
    }
}
