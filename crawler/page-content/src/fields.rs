//! Values that CSS selectors pick out of a page.

use std::str::FromStr;

use scraper::ElementRef;
use url::Url;

use crate::text;

/// The selector parser recurses for each bracket, and the matcher for each combinator.
const MAX_LENGTH: usize = 4096;
const MAX_BRACKETS: usize = 64;

/// A text that is no [`Selector`] or [`Field`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a CSS selector: {0}")]
pub struct SelectorError(String);

/// A CSS selector, or a list of them. Make one with `parse`.
#[derive(Clone, Debug)]
pub struct Selector(scraper::Selector);

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if text.len() > MAX_LENGTH || text.matches('(').count() > MAX_BRACKETS {
            let limits = format!("it has over {MAX_LENGTH} bytes or {MAX_BRACKETS} brackets");
            return Err(SelectorError(limits));
        }
        // CSS closes what is left open, so that "a[href" would pass for "a[href]". A list cannot go
        // on after such a selector.
        let parse = |text: &str| scraper::Selector::parse(text).ok();
        let parsed = parse(&format!("{text},a")).and(parse(text));
        let hint = match text {
            _ if text.contains("::text") || text.contains("::attr") => {
                "; write SELECTOR for the text, and SELECTOR@NAME for an attribute"
            }
            _ if text.trim_start().starts_with('/') => "; XPath is not supported",
            _ => "",
        };
        parsed.map(Self).ok_or_else(|| SelectorError(format!("'{text}'{hint}")))
    }
}

impl Selector {
    /// The matches in a whole page, which may be its root.
    pub(crate) fn in_page<'a>(&self, root: ElementRef<'a>) -> impl Iterator<Item = ElementRef<'a>> {
        self.0.matches(&root).then_some(root).into_iter().chain(root.select(&self.0))
    }
}

/// What to take from the first element that matches. Make one with `parse`:
///
/// | Text | Value |
/// |---|---|
/// | `SELECTOR` | its text, trimmed, with one space for each run of white space |
/// | `SELECTOR@NAME` | that attribute; `href` and `src` are made absolute |
/// | `:scope`, `@NAME` | the same, from the record's own element |
#[derive(Clone, Debug)]
pub struct Field {
    /// `None` for the record's own element.
    selector: Option<Selector>,
    attribute: Option<String>,
}

impl FromStr for Field {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | ':' | '.');
        let split = text.trim().rsplit_once('@').filter(|(selector, name)| {
            !selector.ends_with('\\') && !name.is_empty() && name.chars().all(in_name)
        });
        let (selector, attribute) =
            split.map_or((text, None), |(selector, name)| (selector, Some(name)));
        let selector = match (selector.trim(), attribute) {
            (":scope", _) | ("", Some(_)) => None,
            (selector, _) => Some(selector.parse()?),
        };
        Ok(Self { selector, attribute: attribute.map(Into::into) })
    }
}

impl Field {
    pub(crate) fn in_page(&self, root: ElementRef<'_>, base: &Url) -> Option<String> {
        match &self.selector {
            Some(selector) => selector.in_page(root).find_map(|found| self.value(found, base)),
            None => self.value(root, base),
        }
    }

    pub(crate) fn in_item(&self, item: ElementRef<'_>, base: &Url) -> Option<String> {
        match &self.selector {
            Some(selector) => item.select(&selector.0).find_map(|found| self.value(found, base)),
            None => self.value(item, base),
        }
    }

    /// `None` if the element lacks the attribute.
    fn value(&self, element: ElementRef<'_>, base: &Url) -> Option<String> {
        let Some(wanted) = &self.attribute else {
            return Some(text::line(element));
        };
        let (name, value) =
            element.value().attrs().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        let url = matches!(name, "href" | "src").then(|| base.join(value).ok()).flatten();
        Some(url.map_or_else(|| value.into(), Into::into))
    }
}
