//! From a page's markup to what its reader sees. Nothing that is shown is left out here.

mod callout;
mod code;
mod image;
mod list;
mod mathml;
mod maths;
mod page;
mod panels;
mod table;
mod visibility;

use ego_tree::NodeRef;
use scraper::ElementRef;

pub(crate) use self::page::{Reading, elements, page};
use self::panels::Panels;
use crate::element::{Layout, Markup};
use crate::tree::{Emphasis, Kind, Node};

/// What a node stands in.
#[derive(Clone, Copy, Default)]
struct Place {
    shows_noscript: bool,
    /// Its text may hold TeX, which a script would set.
    has_tex: bool,
    /// A line break in its text is one on the page.
    keeps_lines: bool,
    in_heading: bool,
    in_code: bool,
    in_item: bool,
    in_callout: bool,
}

struct Reader<'a> {
    panels: Panels<'a>,
}

impl<'a> Reader<'a> {
    fn children(&self, parent: NodeRef<'a, scraper::Node>, place: Place) -> Vec<Node> {
        let mut nodes = Vec::new();
        self.add_children(parent, place, &mut nodes);
        nodes
    }

    fn add_children(&self, parent: NodeRef<'a, scraper::Node>, place: Place, out: &mut Vec<Node>) {
        for child in parent.children() {
            if let Some(element) = ElementRef::wrap(child) {
                self.add(element, place, out);
            } else if let Some(text) = child.value().as_text() {
                add_text(text, place, out);
            }
        }
    }

    fn add(&self, element: ElementRef<'a>, mut place: Place, out: &mut Vec<Node>) {
        if let Some(formula) = maths::formula(element).filter(|_| !place.in_code) {
            return out.push(formula);
        }
        if !self.shows(element, place) {
            return;
        }
        if !place.in_heading
            && let Some(tab) = self.panels.take_tab(element)
        {
            out.push(Node::new(
                Kind::Term,
                self.children(*tab, Place { in_heading: true, ..place }),
            ));
        }
        if let Some(listing) = code::listing(element, place.keeps_lines) {
            return out.push(listing);
        }
        place.has_tex |= maths::is_named(element);
        if let Some(value) = element.style("white-space") {
            place.keeps_lines = value.starts_with("pre") || value == "break-spaces";
        }
        match element.layout() {
            Layout::Block if element.name() == "br" => out.push(Node::leaf(Kind::Break)),
            Layout::Block => {
                out.push(Node { source: Some(element.id()), ..self.block(element, place) })
            }
            _ => self.add_inline(element, place, out),
        }
    }

    fn shows(&self, element: ElementRef<'a>, place: Place) -> bool {
        match element.name() {
            "noscript" => place.shows_noscript,
            _ if element.layout() == Layout::None || self.panels.is_moved(element) => false,
            _ => self.panels.is_panel(element) || visibility::is_shown(element),
        }
    }

    fn block(&self, element: ElementRef<'a>, mut place: Place) -> Node {
        if element.name() == "table" {
            return self.table(element, place);
        }
        let level = element.heading_level();
        place.in_heading |= level.is_some();
        place.in_item |= element.name() == "li";
        let is_callout = callout::is_callout(element);
        place.in_callout |= is_callout;
        let children = self.children(*element, place);
        if let Some(level) = level {
            return Node::new(Kind::Heading(level), children);
        }
        match element.name() {
            "hr" => Node::leaf(Kind::Rule),
            "ul" | "ol" | "menu" | "dir" => list::list(element, children),
            "li" => list::item(element, children),
            "dt" | "summary" | "caption" | "legend" => Node::new(Kind::Term, children),
            _ if is_callout => callout::callout(element, children),
            "blockquote" => Node::of_blocks(Kind::Quote, children),
            _ => Node::of_blocks(Kind::Group, children),
        }
    }

    fn add_inline(&self, element: ElementRef<'a>, mut place: Place, out: &mut Vec<Node>) {
        let kind = match element.name() {
            "img" | "amp-img" => return out.extend(image::image(element)),
            "svg" if place.in_heading => return,
            "svg" => return out.extend(image::drawing(element)),
            "i" if place.in_item
                && let Some(is_checked) = image::checkbox(element) =>
            {
                return out.push(Node::leaf(Kind::Checkbox(is_checked)));
            }
            "input" => return out.extend(input(element, place)),
            "select" => return out.push(options(element)),
            "rt" => return self.add_between(element, place, ["(", ")"], out),
            "q" => return self.add_between(element, place, ["“", "”"], out),
            _ if self.panels.is_title(element) && !place.in_heading => Kind::Term,
            "button" if !place.in_heading => Kind::Control,
            "a" if element.get("href").is_some() => {
                Kind::Link(element.get("href").unwrap_or_default().into())
            }
            _ if !place.in_heading
                && let Some(icon) = image::icon(element) =>
            {
                return out.push(icon);
            }
            "code" | "kbd" | "samp" | "tt" => Kind::Code,
            "b" | "strong" => Kind::Emphasis(Emphasis::Bold),
            "em" | "i" => Kind::Emphasis(Emphasis::Italic),
            "del" | "s" | "strike" => Kind::Emphasis(Emphasis::Strike),
            _ if let Some(sign) = element.script_sign() => Kind::Script(sign),
            _ => return self.add_transparent(element, place, out),
        };
        place.in_code |= kind == Kind::Code;
        let mut children = self.children(*element, place);
        let has_blocks = children.iter().any(|child| child.amount.has_block);
        match kind {
            Kind::Code | Kind::Script(_) if has_blocks => out.extend(children),
            Kind::Code => out.push(code::inline(children)),
            Kind::Link(_) | Kind::Control | Kind::Term => {
                // Beside words, an icon only says that the link leads away or that a panel opens.
                if children.iter().flat_map(Node::texts).any(|text| !text.trim().is_empty()) {
                    children.retain(|child| !matches!(child.kind, Kind::Icon(_)));
                }
                let is_blank = kind == Kind::Control && !children.iter().any(|it| it.amount.shows);
                let label = element.get("aria-label").filter(|_| is_blank);
                children.extend(label.map(|label| Node::leaf(Kind::Icon(label.into()))));
                out.push(Node::around(kind, children));
            }
            _ => out.push(Node::around(kind, children)),
        }
    }

    /// An inline element that changes nothing, unless it stands around blocks, as custom ones do.
    fn add_transparent(&self, element: ElementRef<'a>, place: Place, out: &mut Vec<Node>) {
        let start = out.len();
        self.add_children(*element, place, out);
        let is_custom = element.name().contains('-');
        // Style sheets put such a caption on a line of its own.
        let is_caption = element
            .get("class")
            .is_some_and(|class| class.contains("caption") || class.contains("Caption"))
            && element.outer().is_some_and(|outer| outer.name() == "div");
        if is_caption || is_custom && out[start..].iter().any(|node| node.amount.has_block) {
            let group = Node::of_blocks(Kind::Group, out.split_off(start));
            out.push(Node { source: Some(element.id()), ..group });
        }
    }

    fn add_between(
        &self,
        element: ElementRef<'a>,
        place: Place,
        signs: [&str; 2],
        out: &mut Vec<Node>,
    ) {
        let children = self.children(*element, place);
        if children.iter().any(|child| child.amount.shows) {
            let [before, after] = signs.map(Node::text);
            out.extend([before].into_iter().chain(children).chain([after]));
        }
    }
}

fn add_text(text: &str, place: Place, out: &mut Vec<Node>) {
    if place.keeps_lines && text.contains('\n') {
        for (number, line) in text.split('\n').enumerate() {
            out.extend((number > 0).then(|| Node::leaf(Kind::Break)));
            add_text(line, place, out);
        }
    } else if place.in_code {
        out.push(Node::text(text));
    } else {
        maths::add_text(text, place.has_tex, out);
    }
}

fn input(element: ElementRef<'_>, place: Place) -> Option<Node> {
    match element.get("type")?.to_ascii_lowercase().as_str() {
        // Elsewhere a checkbox is part of a form, or the switch of a menu.
        "checkbox" if place.in_item => {
            Some(Node::leaf(Kind::Checkbox(element.get("checked").is_some())))
        }
        "button" | "submit" | "reset" => {
            Some(Node::new(Kind::Control, vec![Node::text(element.get("value")?)]))
        }
        _ => None,
    }
}

fn options(select: ElementRef<'_>) -> Node {
    let options = select.descendent_elements().filter(|element| element.name() == "option");
    let options: Vec<_> = options.map(Markup::line).filter(|text| !text.is_empty()).collect();
    Node::new(Kind::Control, vec![Node::text(options.join(" / "))])
}
