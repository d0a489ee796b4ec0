//! The links and title of a UTF-8 page, by html5ever's tree builder and `Url::join`.

#![allow(dead_code, reason = "tests, benchmark and fuzz target each use a part")]

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns};
use page_links::{Extractor, LinkKind};
use url::Url;

/// The flag is for `rel=nofollow`.
type Link = (String, LinkKind, bool);
pub(crate) type Reading = (Vec<Link>, Option<String>);

pub(crate) fn ours(url: &Url, html: &str) -> Reading {
    let page = Extractor::new("bot").page(url, Some("text/html; charset=utf-8"), html.as_bytes());
    let links =
        page.links().iter().map(|link| (link.url().to_owned(), link.kind(), link.rel_nofollow()));
    (links.collect(), page.title().map(str::to_owned))
}

pub(crate) fn theirs(url: &Url, html: &str) -> Reading {
    let elements = parse(html.strip_prefix('\u{FEFF}').unwrap_or(html));
    let mut links = Vec::new();
    gather(url, &elements, 0, &mut links);
    let followed: HashSet<_> =
        links.iter().filter(|link| !link.2).map(|link| link.0.clone()).collect();
    let mut seen = HashSet::new();
    links.retain(|link| seen.insert(link.0.clone()));
    links.iter_mut().for_each(|link| link.2 = !followed.contains(&link.0));
    let title = elements.iter().find(|e| e.html_name() == "title");
    let collapse = |text: &str| text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    (links, title.map(|title| collapse(&title.text.borrow())))
}

fn parse(html: &str) -> Vec<Node> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    options.tokenizer.discard_bom = false;
    html5ever::parse_document(Sink::default(), options).one(html)
}

fn gather(url: &Url, elements: &[Node], nesting: usize, links: &mut Vec<Link>) {
    let base = elements.iter().filter(|e| e.html_name() == "base").find_map(|e| e.get("href"));
    let base = base.and_then(|base| url.join(base).ok()).filter(|base| !base.cannot_be_a_base());
    let base = base.as_ref().unwrap_or(url);
    let link = |element: &Element| {
        let (reference, kind) = element.reference()?;
        if kind != LinkKind::Anchor && reference.trim_ascii().is_empty() {
            return None;
        }
        let mut link = base.join(reference).ok()?;
        link.set_fragment(None);
        link.set_password(None).and(link.set_username("")).ok()?;
        let nofollow =
            matches!(kind, LinkKind::Anchor | LinkKind::Series) && element.is("nofollow");
        matches!(link.scheme(), "http" | "https").then(|| (link.into(), kind, nofollow))
    };
    for element in elements {
        links.extend(link(element));
        if let ("iframe", Some(html), ..3) = (element.html_name(), element.get("srcdoc"), nesting) {
            gather(base, &parse(html), nesting + 1, links);
        }
    }
}

/// The HTML files under the folder in `PAGE_LINKS_CORPUS`: at most 5,000, evenly spread.
pub(crate) fn corpus() -> Option<Vec<(PathBuf, String)>> {
    let (mut folders, mut files) =
        (vec![PathBuf::from(std::env::var_os("PAGE_LINKS_CORPUS")?)], vec![]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "html") {
                files.push(path);
            }
        }
    }
    files.sort();
    let step = files.len().div_ceil(5000).max(1);
    let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    Some(files.iter().step_by(step).map(|path| (path.clone(), read(path))).collect())
}

pub(crate) struct Element {
    name: QualName,
    attributes: Vec<Attribute>,
    text: RefCell<String>,
}

impl Element {
    fn new(name: QualName, attributes: Vec<Attribute>) -> Rc<Self> {
        Rc::new(Self { name, attributes, text: RefCell::default() })
    }

    fn other() -> Rc<Self> {
        Self::new(QualName::new(None, ns!(), local_name!("")), Vec::new())
    }

    fn html_name(&self) -> &str {
        if self.name.ns == ns!(html) { &self.name.local } else { "" }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|a| &*a.name.local == name).map(|a| &*a.value)
    }

    fn is(&self, rel: &str) -> bool {
        let mut words = self.get("rel").unwrap_or_default().split_ascii_whitespace();
        words.any(|word| word.eq_ignore_ascii_case(rel))
    }

    fn reference(&self) -> Option<(&str, LinkKind)> {
        match (self.html_name(), &*self.name.local) {
            (_, "a") | ("area", _) => Some((self.get("href")?, LinkKind::Anchor)),
            ("frame" | "iframe", _) => Some((self.get("src")?, LinkKind::Frame)),
            ("link", _) if self.is("next") || self.is("prev") || self.is("previous") => {
                Some((self.get("href")?, LinkKind::Series))
            }
            ("meta", _) if self.get("http-equiv")?.eq_ignore_ascii_case("refresh") => {
                // Only the usual form. The table tests have the others.
                Some((self.get("content")?.split_once('=')?.1, LinkKind::Refresh))
            }
            _ => None,
        }
    }
}

/// Keeps the elements in the order of their making, and no tree.
#[derive(Default)]
struct Sink(RefCell<Vec<Node>>);

type Node = Rc<Element>;

#[rustfmt::skip]
impl TreeSink for Sink {
    type Handle = Node;
    type Output = Vec<Node>;
    type ElemName<'a> = &'a QualName;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> Node {
        let element = Element::new(name, attributes);
        self.0.borrow_mut().push(element.clone());
        element
    }

    fn append(&self, parent: &Node, child: NodeOrText<Node>) {
        if let (NodeOrText::AppendText(text), "title") = (child, parent.html_name()) {
            parent.text.borrow_mut().push_str(&text);
        }
    }

    fn finish(self) -> Vec<Node> { self.0.take() }
    fn elem_name<'a>(&'a self, node: &'a Node) -> &'a QualName { &node.name }
    fn same_node(&self, a: &Node, b: &Node) -> bool { Rc::ptr_eq(a, b) }
    fn get_document(&self) -> Node { Element::other() }
    fn get_template_contents(&self, _: &Node) -> Node { Element::other() }
    fn create_comment(&self, _: StrTendril) -> Node { Element::other() }
    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Node { Element::other() }
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn append_based_on_parent_node(&self, _: &Node, _: &Node, _: NodeOrText<Node>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn append_before_sibling(&self, _: &Node, _: NodeOrText<Node>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn add_attrs_if_missing(&self, _: &Node, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Node) {}
    fn reparent_children(&self, _: &Node, _: &Node) {}
}
