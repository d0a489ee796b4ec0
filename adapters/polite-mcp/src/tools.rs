//! The tools, as a model sees them.

use std::ops::RangeInclusive;

use polite_fetch::Url;
use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::trouble::Trouble;

/// These two are the reference fetch server's.
const USUAL_LENGTH: usize = 5000;
const MAX_LENGTH: usize = 999_999;

/// What is wanted of a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Markdown,
    Raw,
    Links,
}

/// A call of either tool.
pub(crate) struct Call {
    pub(crate) url: Url,
    pub(crate) view: View,
    pub(crate) start: usize,
    pub(crate) length: usize,
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    max_length: Option<Value>,
    start_index: Option<Value>,
    raw: Option<bool>,
}

impl Call {
    /// `None` if there is no such tool.
    pub(crate) fn of(tool: &str, arguments: JsonObject) -> Option<Result<Self, Trouble>> {
        matches!(tool, "fetch" | "links").then(|| {
            let Arguments { url, max_length, start_index, raw } =
                serde_json::from_value(arguments.into()).map_err(Trouble::Arguments)?;
            let view = match raw {
                _ if tool == "links" => View::Links,
                Some(true) => View::Raw,
                _ => View::Markdown,
            };
            let length = number("max_length", max_length, 1..=MAX_LENGTH)?.unwrap_or(USUAL_LENGTH);
            let start = number("start_index", start_index, 0..=i32::MAX as usize)?.unwrap_or(0);
            let url = Url::parse(&url).map_err(|why| Trouble::NoUrl(why.to_string()))?;
            Ok(Self { url: page_of(url), view, start, length })
        })
    }
}

/// Models also write 100 as `100.0` or `"100"`, and the reference server takes those.
fn number(
    name: &'static str,
    value: Option<Value>,
    range: RangeInclusive<usize>,
) -> Result<Option<usize>, Trouble> {
    let Some(value) = value else { return Ok(None) };
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let whole = number.filter(|it| it.fract() == 0.0 && *it >= 0.0).map(|it| it as usize);
    whole.filter(|it| range.contains(it)).map(Some).ok_or(Trouble::Number(name, range))
}

/// A fragment makes another page only if it is a route of an app.
pub(crate) fn page_of(mut url: Url) -> Url {
    if !url.fragment().is_some_and(|it| it.starts_with(['/', '!'])) {
        url.set_fragment(None);
    }
    url
}

pub(crate) fn all() -> Vec<Tool> {
    let raw = json!({
        "type": "boolean",
        "default": false,
        "description": "Give the page's HTML as it is. Use it only if the Markdown lacks something.",
    });
    vec![
        tool(
            "fetch",
            "Reads a web page, a PDF or a text file from the internet, and gives its main content as \
             Markdown. A long one comes in slices: the answer then says which start_index to ask for next.",
            [("raw".into(), raw)],
        ),
        tool(
            "links",
            "Lists the links of a web page with their text, menus too, or the URLs of a sitemap or a feed. \
             Use it to find the page that you need, in place of guessing a URL. A long list comes in slices.",
            [],
        ),
    ]
}

fn tool(
    name: &'static str,
    description: &'static str,
    more: impl IntoIterator<Item = (String, Value)>,
) -> Tool {
    let mut properties = object(json!({
        "url": { "type": "string", "description": "The http or https URL." },
        "max_length": {
            "type": "integer",
            "minimum": 1,
            "maximum": MAX_LENGTH,
            "default": USUAL_LENGTH,
            "description": "The most characters to give.",
        },
        "start_index": {
            "type": "integer",
            "minimum": 0,
            "default": 0,
            "description": "The character to start at. From 0, the URL is fetched anew.",
        },
    }));
    properties.extend(more);
    let schema = object(json!({ "type": "object", "properties": properties, "required": ["url"] }));
    Tool::new(name, description, schema)
        .annotate(ToolAnnotations::new().read_only(true).open_world(true))
}
