//! How a browser shows an element, when no style sheet is read (HTML, 15.3).

use scraper::node::Element;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// What it holds is no text for a reader.
    None,
    Inline,
    Cell,
    Block,
    Preformatted,
}

impl Layout {
    pub(crate) fn of(element: &Element) -> Self {
        match element.name() {
            "script" | "style" | "template" | "noembed" | "noframes" | "iframe" | "datalist"
            | "rp" | "audio" | "video" | "canvas" | "desc" | "metadata" | "title"
            | "annotation" => Self::None,
            "pre" | "listing" | "plaintext" | "xmp" | "textarea" => Self::Preformatted,
            "td" | "th" => Self::Cell,
            "address" | "article" | "aside" | "blockquote" | "body" | "br" | "caption"
            | "center" | "dd" | "details" | "dialog" | "dir" | "div" | "dl" | "dt" | "fieldset"
            | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5"
            | "h6" | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "menu" | "nav"
            | "ol" | "option" | "p" | "search" | "section" | "summary" | "table" | "text"
            | "tr" | "ul" => Self::Block,
            _ => Self::Inline,
        }
    }
}

pub(crate) fn is_heading(element: &Element) -> bool {
    matches!(element.name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

/// Whether an element is out of sight until a script shows it, or once scripts run.
pub(crate) fn is_hidden(element: &Element) -> bool {
    let hides = |declaration: &str| {
        let mut compact = declaration.to_ascii_lowercase();
        compact.retain(|c| !c.is_ascii_whitespace());
        matches!(compact.trim_end_matches("!important"), "display:none" | "visibility:hidden")
    };
    match element.name() {
        // A page that hides all of itself does so only until its script has run.
        "html" | "body" => false,
        "noscript" => true,
        "dialog" if element.attr("open").is_none() => true,
        _ => element.attrs().any(|(name, value)| match name {
            "hidden" => !value.eq_ignore_ascii_case("until-found"),
            "style" => value.split(';').any(hides),
            _ => false,
        }),
    }
}
