//! No page, PDF or selector causes a panic.

#![no_main]

use page_content::{Content, Document, Field, Part};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let url = url::Url::parse("https://www.example.com/").unwrap();
    for kind in ["text/html", "application/xhtml+xml", "application/pdf"] {
        if let Ok(content) = Content::read(bytes, Some(kind), &url, Part::Main) {
            assert!(content.text().is_empty() || !content.markdown().is_empty());
        }
    }
    let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if let Ok(field) = String::from_utf8_lossy(first_line).parse::<Field>()
        && let Ok(document) = Document::parse(bytes, Some("text/html"), &url)
    {
        document.records(None, &[field.clone(), field.all()]);
    }
});
