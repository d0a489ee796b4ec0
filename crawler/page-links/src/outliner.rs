//! A page's outline as it is gathered: every occurrence, in order, within the limits.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashSet;

use crate::collect::{Limits, Sink, loads_nothing};
use crate::fault::fault;
use crate::resolve::Base;
use crate::{LinkKind, Outline, Reference};

/// The limits count each URL once, so repeats need a bound of their own.
const MAX_SIZE: usize = 64 << 20;

pub(crate) struct Outliner {
    pub(crate) outline: Outline,
    limits: Limits,
    urls: HashSet<Arc<str>>,
    url_bytes: usize,
    /// What the references would take if each had its own copy of its URL.
    size: usize,
    line: Option<u32>,
    text: Option<String>,
}

impl Outliner {
    pub(crate) fn new(limits: Limits) -> Self {
        let (outline, urls) = Default::default();
        Self { outline, limits, urls, url_bytes: 0, size: 0, line: None, text: None }
    }

    fn share(&mut self, url: &str) -> Arc<str> {
        self.urls.get(url).cloned().unwrap_or_else(|| {
            let shared = Arc::from(url);
            self.url_bytes += url.len();
            self.urls.insert(Arc::clone(&shared));
            shared
        })
    }

    fn push(
        &mut self,
        url: Arc<str>,
        kind: LinkKind,
        fragment: Option<Box<str>>,
        fault: Option<Box<str>>,
    ) {
        let text = self.text.as_deref().map(Box::<str>::from);
        let parts = [&fragment, &fault, &text].into_iter().flatten();
        self.size += size_of::<Reference>() + url.len() + parts.map(|s| s.len()).sum::<usize>();
        self.outline.references.push(Reference {
            url,
            kind,
            fragment,
            fault,
            line: self.line,
            text,
        });
    }
}

impl Sink for Outliner {
    const OUTLINES: bool = true;

    fn reserve(&mut self, links: usize) {
        self.outline.references.reserve(links.min(4096));
    }

    fn add(&mut self, base: &Base<'_>, reference: &str, kind: LinkKind, _rel_nofollow: bool) {
        self.outline.is_cut |= self.size >= MAX_SIZE
            || self.limits.are_reached(self.url_bytes, self.urls.len(), reference);
        if self.outline.is_cut || loads_nothing(reference, kind) {
            return;
        }
        let written = trimmed(reference);
        if let Some(url) = base.resolve(reference) {
            let url = self.share(&url);
            self.push(
                url,
                kind,
                written.split_once('#').map(|(_, fragment)| fragment.into()),
                None,
            );
        } else if let Some(fault) = fault(base.url, &written) {
            self.push(written.into(), kind, None, Some(fault.into()));
        }
    }

    fn set_line(&mut self, line: Option<u32>) {
        self.line = line;
    }

    fn set_text(&mut self, text: Option<String>) {
        self.text = text;
    }

    fn set_anchors(&mut self, anchors: Option<Vec<String>>) {
        self.outline.anchors = anchors;
    }
}

/// Without what the URL parser ignores (WHATWG URL, 4.4).
fn trimmed(reference: &str) -> Cow<'_, str> {
    let reference = reference.trim_matches(|c| c <= ' ');
    match memchr::memchr3(b'\t', b'\n', b'\r', reference.as_bytes()) {
        Some(_) => reference.replace(['\t', '\n', '\r'], "").into(),
        None => reference.into(),
    }
}
