//! A view as GitHub's Markdown.
//!
//! htmd writes and escapes it, from a plain form of the HTML that has only what Markdown can say.

mod code;
mod escape;
mod grid;
mod plain;
mod table;

use std::sync::LazyLock;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BrStyle, BulletListMarker, HrStyle, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use crate::view::View;

static CONVERTER: LazyLock<HtmlToMarkdown> = LazyLock::new(|| {
    let options = Options {
        br_style: BrStyle::TwoSpaces,
        bullet_list_marker: BulletListMarker::Dash,
        hr_style: HrStyle::Asterisks,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["table"], table::write)
        .add_handler(vec!["del"], strike)
        .build()
});

fn strike(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = handlers.walk_children(element.node, element.context).content;
    Some(content.replacen(content.trim(), &format!("~~{}~~", content.trim()), 1).into())
}

pub(crate) fn write(view: &View<'_>, base: &Url) -> String {
    // Only reading can fail, and a string is read without fail.
    let mut markdown =
        escape::restore(&CONVERTER.convert(&*plain::html(view, base)).unwrap_or_default());
    if !markdown.is_empty() {
        markdown.push('\n');
    }
    markdown
}
