//! Values that CSS selectors pick out of a page, or that its JSON-LD states.

mod selector;
mod states;

use std::cell::{Cell, LazyCell};
use std::str::FromStr;

use scraper::ElementRef;
use serde_json::Value;
use url::Url;

pub use self::selector::{Selector, SelectorError};
use crate::element::Markup;
use crate::error::Error;
use crate::json_ld::{JsonLd, each, types};

/// What to take from the first element that matches. Make one with `parse`:
///
/// | Text | Value |
/// |---|---|
/// | `SELECTOR` | its text, trimmed, with one space for each run of white space |
/// | `SELECTOR@NAME` | that attribute; `href` and `src` are made absolute |
/// | `:scope`, `@NAME` | the same, from the record's own element |
/// | `ld:TYPE.PATH` | that property of the page's JSON-LD item of that type, as it is |
#[derive(Clone, Debug)]
pub struct Field {
    source: Source,
    is_list: bool,
}

#[derive(Clone, Debug)]
enum Source {
    /// Without a selector, the record's own element.
    Element {
        selector: Option<Selector>,
        attribute: Option<String>,
    },
    JsonLd {
        kind: String,
        path: Vec<String>,
    },
}

impl FromStr for Field {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if let Some(path) = text.trim().strip_prefix("ld:") {
            let mut path: Vec<_> = path.split('.').map(String::from).collect();
            if path.iter().any(|step| step.is_empty() || step.contains(['[', ' '])) {
                return Err(SelectorError::JsonLdPath(text.into()));
            }
            return Ok(Self {
                source: Source::JsonLd { kind: path.remove(0), path },
                is_list: false,
            });
        }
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
        Ok(Self {
            source: Source::Element { selector, attribute: attribute.map(Into::into) },
            is_list: false,
        })
    }
}

impl Field {
    /// Takes all matches as a list, in place of the first.
    #[must_use]
    pub fn all(self) -> Self {
        Self { is_list: true, ..self }
    }

    /// Its value for each item, or for the page.
    fn column<'a>(
        &self,
        root: ElementRef<'a>,
        base: &Url,
        json_ld: &LazyCell<JsonLd, impl FnOnce() -> JsonLd>,
        items: Option<&[ElementRef<'a>]>,
        room: &Room,
    ) -> Vec<Option<Value>> {
        let scopes = items.unwrap_or(std::slice::from_ref(&root));
        match &self.source {
            Source::JsonLd { kind, path } => {
                let value = self.in_json_ld(json_ld, kind, path, room);
                let size = value.as_ref().map_or(0, weight);
                scopes.iter().map(|_| room.take(size).then(|| value.clone())?).collect()
            }
            Source::Element { selector, attribute } => {
                let read = |found: &mut dyn Iterator<Item = ElementRef<'a>>| {
                    self.pick(
                        found
                            .take_while(|_| room.take(0))
                            .filter_map(|element| value(element, attribute.as_deref(), base))
                            .map(Value::from)
                            .take_while(|value| room.take(weight(value))),
                    )
                };
                match (selector, items) {
                    (None, _) => scopes.iter().map(|own| read(&mut [*own].into_iter())).collect(),
                    (Some(selector), None) => vec![read(&mut selector.in_page(root))],
                    (Some(selector), Some(items)) => selector.in_items(root, items, read),
                }
            }
        }
    }

    fn in_json_ld(
        &self,
        json_ld: &JsonLd,
        kind: &str,
        path: &[String],
        room: &Room,
    ) -> Option<Value> {
        let graph = json_ld.graph();
        let is_wanted = |item: &&Value| types(item).any(|name| name == kind);
        // A related product is no stand-in for the page's own.
        let mut items: Vec<_> = json_ld.items().filter(is_wanted).collect();
        if items.is_empty() {
            items = json_ld.objects().into_iter().filter(is_wanted).collect();
        }
        let name = items.first().and_then(|first| first.get("name"));
        items.retain(|item| self.is_list || item.get("name").is_none_or(|own| Some(own) == name));
        let found = items.into_iter().flat_map(|item| graph.follow(item, path));
        let found = found
            .flat_map(|value| if self.is_list { each(value) } else { std::slice::from_ref(value) });
        let found = found.filter(|value| !value.is_null()).map(|value| graph.resolve(value));
        self.pick(found.take_while(|value| room.take(weight(value))).cloned())
    }

    fn pick(&self, mut values: impl Iterator<Item = Value>) -> Option<Value> {
        if self.is_list { Some(values.collect()) } else { values.next() }
    }
}

pub(crate) fn records(
    root: ElementRef<'_>,
    base: &Url,
    each: Option<&Selector>,
    fields: &[Field],
    bytes: usize,
) -> Result<Vec<Vec<Option<Value>>>, Error> {
    let items = each.map(|each| each.in_page(root).collect::<Vec<_>>());
    let json_ld = LazyCell::new(|| JsonLd::of(root));
    let (room, count) = (Room(Cell::new(Some(bytes))), items.as_ref().map_or(1, Vec::len));
    if !room.take(count * fields.len() * size_of::<Value>()) {
        return Err(Error::FieldsTooLarge);
    }
    let mut records: Vec<_> = (0..count).map(|_| Vec::with_capacity(fields.len())).collect();
    for field in fields {
        records
            .iter_mut()
            .zip(field.column(root, base, &json_ld, items.as_deref(), &room))
            .for_each(|(record, value)| record.push(value));
    }
    let is_found = |value: &Value| value.as_array().is_none_or(|list| !list.is_empty());
    records.retain(|record| each.is_some() || record.iter().flatten().any(is_found));
    room.take(0).then_some(records).ok_or(Error::FieldsTooLarge)
}

/// The bytes that values may still take. `None` once they have asked for more.
struct Room(Cell<Option<usize>>);

impl Room {
    fn take(&self, bytes: usize) -> bool {
        self.0.update(|left| left?.checked_sub(bytes));
        self.0.get().is_some()
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(entries) => {
                entries.iter().map(|(name, value)| 64 + name.len() + weight(value)).sum()
            }
            _ => 0,
        }
}

/// `None` if the element lacks the attribute.
fn value(element: ElementRef<'_>, attribute: Option<&str>, base: &Url) -> Option<String> {
    let Some(wanted) = attribute else {
        return Some(element.line());
    };
    let (name, value) =
        element.value().attrs().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
    let url = matches!(name, "href" | "src").then(|| base.join(value).ok()).flatten();
    Some(url.map_or_else(|| value.into(), Into::into))
}
