//! A folder with a file for each document.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use polite_crawl::Reader;
use scrapekit_body::PartialFile;
use serde_json::Value;
use url::Url;

use super::selection::Selection;
use crate::failure::Failure;
use crate::file_name;
use crate::output::{clean, clean_lines, counted, say};

pub(super) struct Corpus<'a> {
    dir: &'a Path,
    extension: &'a str,
    removed: Cell<u64>,
}

impl<'a> Corpus<'a> {
    pub(super) fn open(dir: &'a Path, extension: &'a str) -> Result<Self, Failure> {
        fs::create_dir_all(dir).map_err(|cause| Failure::uncreatable(dir, cause))?;
        Ok(Self { dir, extension, removed: Cell::new(0) })
    }

    /// The front matter has the fields of `head`, of which `url` is the first.
    pub(super) fn write(&self, url: &str, head: &Value, content: &str) -> Result<PathBuf, Failure> {
        let fields = head.as_object().into_iter().flatten();
        let front: String =
            fields.map(|(name, value)| format!("{name}: {}\n", yaml(value))).collect();
        let file = self.file(url)?;
        let text = format!("---\n{front}---\n\n{}\n", clean_lines(content.trim_end()));
        let written = PartialFile::replacing(&file).and_then(|it| it.fill(text.as_bytes()));
        written.map_err(|cause| Failure::unwritable(&file, cause))?;
        Ok(file)
    }

    /// Removes the file of a page, if its start shows that an export wrote it.
    pub(super) fn remove(&self, url: &str) -> Result<(), Failure> {
        let file = self.file(url)?;
        let ours = format!("---\nurl: {}\n", yaml(&url.into()));
        let mut start = vec![0; ours.len()];
        let is_read = file.is_file()
            && File::open(&file).and_then(|mut it| it.read_exact(&mut start)).is_ok();
        if is_read && start == ours.as_bytes() {
            fs::remove_file(&file).map_err(|cause| {
                Failure::Fatal(format!("cannot remove {}: {cause}", file.display()))
            })?;
            self.removed.set(self.removed.get() + 1);
        }
        Ok(())
    }

    /// Removes the files of the pages that are gone, have moved or are reserved, and says how many went in all.
    pub(super) fn remove_gone(self, reader: &Reader, selection: &Selection) -> Result<(), Failure> {
        for page in reader.pages() {
            let page = page?;
            let is_gone = matches!(page.status, Some(301 | 308 | 404 | 410));
            if (is_gone || selection.is_reserved(&page)) && selection.has(&page.url) {
                self.remove(&page.url)?;
            }
        }
        if self.removed.get() > 0 {
            let files = counted(self.removed.get(), "file");
            say(format_args!(
                "note: removed {files} of an earlier export, for pages that are now gone or left out"
            ));
        }
        Ok(())
    }

    fn file(&self, url: &str) -> Result<PathBuf, Failure> {
        let url = Url::parse(url).map_err(Failure::fatal)?;
        Ok(self.dir.join(file_name::for_url(&url)).with_extension(self.extension))
    }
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
