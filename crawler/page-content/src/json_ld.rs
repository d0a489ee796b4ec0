//! The items that a page describes in JSON-LD.

use foldhash::HashMap;
use scraper::ElementRef;
use serde_json::{Deserializer, Value};

use crate::element::Markup;

pub(crate) struct JsonLd(Vec<Value>);

impl JsonLd {
    /// A script that is no JSON describes nothing.
    pub(crate) fn of(root: ElementRef<'_>) -> Self {
        let is_json_ld =
            |kind: &str| kind.trim().to_ascii_lowercase().starts_with("application/ld+json");
        let scripts = root
            .descendent_elements()
            .filter(|it| it.name() == "script" && it.get("type").is_some_and(is_json_ld));
        Self(scripts.flat_map(|script| values(&script.text().collect::<String>())).collect())
    }

    /// Those that are no part of another.
    pub(crate) fn items(&self) -> impl Iterator<Item = &Value> {
        let items = self.0.iter().flat_map(each);
        items.flat_map(|item| {
            [item].into_iter().chain(item.get("@graph").into_iter().flat_map(each))
        })
    }

    /// The items, and what each says that it is mainly about.
    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Value> {
        self.items().flat_map(|item| [Some(item), item.get("mainEntity")]).flatten()
    }

    /// All objects, the outer ones first.
    pub(crate) fn objects(&self) -> Vec<&Value> {
        let mut all: Vec<_> = self.0.iter().flat_map(each).collect();
        let mut next = 0;
        while let Some(value) = all.get(next) {
            let inner = value.as_object().into_iter().flat_map(|object| object.values());
            all.extend(inner.flat_map(each).filter(|value| value.is_object()));
            next += 1;
        }
        all
    }

    pub(crate) fn graph(&self) -> Graph<'_> {
        let described = self.objects().into_iter().rev().filter(|object| !is_reference(object));
        Graph(described.filter_map(|object| Some((object.get("@id")?.as_str()?, object))).collect())
    }
}

/// The objects by their `@id`.
pub(crate) struct Graph<'a>(HashMap<&'a str, &'a Value>);

impl<'a> Graph<'a> {
    /// What `path` leads to from an item: through each entry of a list, or the one that a number
    /// names, and through references.
    pub(crate) fn follow(&self, item: &'a Value, path: &[impl AsRef<str>]) -> Vec<&'a Value> {
        let mut found = vec![item];
        for step in path.iter().map(AsRef::as_ref) {
            found = match step.parse::<usize>() {
                Ok(number) => {
                    found.into_iter().filter_map(|value| each(value).get(number)).collect()
                }
                Err(_) => found
                    .into_iter()
                    .flat_map(each)
                    .filter_map(|value| self.resolve(value).get(step))
                    .collect(),
            };
            // References may lead to one value by ever more ways.
            let mut seen = foldhash::HashSet::default();
            found.retain(|value| seen.insert(std::ptr::from_ref(*value)));
        }
        found
    }

    pub(crate) fn resolve(&self, value: &'a Value) -> &'a Value {
        let id = value.get("@id").and_then(Value::as_str).filter(|_| is_reference(value));
        id.and_then(|id| self.0.get(id).copied()).unwrap_or(value)
    }
}

fn is_reference(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.keys().all(|key| key == "@id" || key == "@type"))
}

/// The entries of a list, or the one value.
pub(crate) fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Without `https://schema.org/` or `schema:`.
pub(crate) fn types(item: &Value) -> impl Iterator<Item = &str> {
    let types = item.get("@type").into_iter().flat_map(each).filter_map(Value::as_str);
    types.filter_map(|name| name.rsplit(['/', ':', '#']).next())
}

/// Pages put a comment or a CDATA section around their JSON, and line breaks into its strings.
fn values(script: &str) -> Vec<Value> {
    let script = script
        .split_once("<![CDATA[")
        .filter(|(before, _)| !before.contains('{'))
        .map_or(script, |(_, json)| json);
    let json =
        script[script.find(['{', '[']).unwrap_or_default()..].replace(['\n', '\r', '\t'], " ");
    Deserializer::from_str(&json).into_iter().map_while(Result::ok).collect()
}
