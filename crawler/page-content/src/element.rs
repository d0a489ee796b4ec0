//! What an element's tag and attributes say of it.

use ego_tree::iter::Edge;
use scraper::{ElementRef, Node};

/// How a browser shows an element, when no style sheet is read (HTML, 15.3).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// What it holds is no text for a reader.
    None,
    Inline,
    Block,
}

pub(crate) trait Markup<'a>: Copy {
    fn name(self) -> &'a str;
    /// An attribute. Unlike `attr`, this interns no name, which takes a global lock.
    fn get(self, name: &str) -> Option<&'a str>;
    fn outer(self) -> Option<ElementRef<'a>>;
    /// The siblings after it that are elements.
    fn following(self) -> impl Iterator<Item = ElementRef<'a>>;
    /// Its text, also what is hidden: trimmed, with one space for each run of white space.
    fn line(self) -> String;

    fn class_names(self) -> impl Iterator<Item = &'a str> {
        self.get("class").unwrap_or_default().split_ascii_whitespace()
    }

    fn has_class(self, any: &[&str]) -> bool {
        self.class_names().any(|class| any.contains(&class))
    }

    fn has_role(self, any: &[&str]) -> bool {
        self.get("role").is_some_and(|role| any.contains(&role))
    }

    /// The value of a property in its own `style`, in lower case.
    fn style(self, property: &str) -> Option<String> {
        let declarations = self.get("style")?.rsplit(';').filter_map(|part| part.split_once(':'));
        let mut values =
            declarations.filter(|(name, _)| name.trim().eq_ignore_ascii_case(property));
        let value = values.next()?.1.split('!').next()?;
        Some(value.trim().to_ascii_lowercase())
    }

    fn heading_level(self) -> Option<u8> {
        match self.name().as_bytes() {
            [b'h', digit @ b'1'..=b'6'] => Some(digit - b'0'),
            _ => None,
        }
    }

    /// `^` if it is raised, and `_` if it is lowered.
    fn script_sign(self) -> Option<char> {
        match (self.name(), self.style("vertical-align").as_deref()) {
            ("sup", _) | ("span", Some("super")) => Some('^'),
            ("sub", _) | ("span", Some("sub")) => Some('_'),
            _ => None,
        }
    }

    fn layout(self) -> Layout {
        match self.name() {
            "span" if self.style("display").is_some_and(|it| it == "block") => Layout::Block,
            "script" | "style" | "template" | "noembed" | "noframes" | "iframe" | "datalist"
            | "rp" | "audio" | "video" | "canvas" | "desc" | "metadata" | "title"
            | "annotation" | "annotation-xml" => Layout::None,
            "address" | "article" | "aside" | "blockquote" | "body" | "br" | "caption"
            | "center" | "dd" | "details" | "dialog" | "dir" | "div" | "dl" | "dt" | "fieldset"
            | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5"
            | "h6" | "header" | "hgroup" | "hr" | "legend" | "li" | "listing" | "main" | "menu"
            | "nav" | "ol" | "option" | "p" | "plaintext" | "pre" | "search" | "section"
            | "summary" | "table" | "td" | "text" | "textarea" | "th" | "tr" | "ul" | "xmp" => {
                Layout::Block
            }
            _ => Layout::Inline,
        }
    }
}

impl<'a> Markup<'a> for ElementRef<'a> {
    fn name(self) -> &'a str {
        // Publishers leave the prefix of MathML in their HTML.
        self.value().name().trim_start_matches("mml:")
    }

    fn get(self, name: &str) -> Option<&'a str> {
        self.value().attrs().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    fn outer(self) -> Option<Self> {
        self.parent().and_then(Self::wrap)
    }

    fn following(self) -> impl Iterator<Item = Self> {
        self.next_siblings().filter_map(Self::wrap)
    }

    fn line(self) -> String {
        let mut text = String::new();
        let mut unshown = 0_usize;
        for edge in self.traverse() {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            let opens = matches!(edge, Edge::Open(_));
            match (node.value(), Self::wrap(node).filter(|inner| *inner != self).map(Self::layout))
            {
                (Node::Text(own), _) if opens && unshown == 0 => text.push_str(own),
                (_, Some(Layout::None)) => unshown = if opens { unshown + 1 } else { unshown - 1 },
                (_, Some(Layout::Block)) => text.push(' '),
                (_, Some(Layout::Inline)) if opens && unshown == 0 => {
                    text.extend(Self::wrap(node).and_then(|inner| sign_after(&text, inner)));
                }
                _ => {}
            }
        }
        collapse(&text)
    }
}

/// The sign of a raised or lowered element that would else run into the number before it.
pub(crate) fn sign_after(text: &str, element: ElementRef<'_>) -> Option<char> {
    let sign = element.script_sign().filter(|_| text.ends_with(char::is_numeric))?;
    element.text().next()?.starts_with(|c: char| c.is_numeric() || c == '-').then_some(sign)
}

/// Trimmed, with one space for each run of white space, and without soft hyphens.
pub(crate) fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('\u{AD}', "")
}
