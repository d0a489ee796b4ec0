//! What stands around the content of any page: navigation, banners, footers, controls and adverts.

use std::ops::Range;

use super::names::{self, Hint};
use super::{Page, has_sentence, is_copyright, is_solid};
use crate::element::Markup;
use crate::tree::{Kind, Node};

const ROLES: &[&str] = &[
    "alertdialog",
    "banner",
    "complementary",
    "contentinfo",
    "dialog",
    "menu",
    "menubar",
    "search",
    "toolbar",
];

/// An advert or a request has fewer bytes of text than this.
const MAX_NOTICE: u32 = 400;

/// Why a block is suspected.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Navigation,
    /// Its tag or its role says that it is no content.
    Landmark,
    Named(Hint),
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The bytes of text before it.
    offset: u32,
    /// In a `main` or an `article`.
    is_inside: bool,
    in_section: bool,
}

struct Judge<'p, 'a> {
    page: &'p Page<'a>,
    prose: u32,
    /// From the first solid block that is not suspected to the last.
    core: Option<Range<u32>>,
    /// The text of all that is called an advert. On a page of classifieds, that is most of it.
    in_adverts: u32,
}

pub(super) fn strip(tree: &mut Node, page: &Page<'_>) {
    let mut judge = Judge { page, prose: tree.amount.prose(), core: None, in_adverts: 0 };
    judge.survey(tree, Place::default());
    judge.strip(tree, Place::default());
    tree.retain_blocks(&mut |block| {
        strip_controls(block);
        block.amount.shows || block.kind == Kind::Rule
    });
}

impl Judge<'_, '_> {
    fn survey(&mut self, node: &Node, place: Place) {
        let mut place = self.enter(node, place);
        for child in &node.children {
            let mark = self.mark(child, place).filter(|_| !self.is_wrapper(child));
            if matches!(mark, Some(Mark::Named(Hint::Ad | Hint::Advert))) {
                self.in_adverts += child.amount.prose();
            } else if mark.is_none() && child.is_container() {
                self.survey(child, place);
            } else if mark.is_none() && (is_solid(child) || self.page.is_headline(child)) {
                let start = self.core.as_ref().map_or(place.offset, |core| core.start);
                self.core = Some(start..place.offset + child.amount.text);
            }
            place.offset += child.amount.text;
        }
    }

    fn strip(&self, node: &mut Node, place: Place) {
        let mut next = self.enter(node, place);
        node.children.retain_mut(|child| {
            let place = next;
            next.offset += child.amount.text;
            let is_kept = !self.is_furniture(child, place) && !is_label_of_advert(child);
            if is_kept && child.is_container() {
                self.strip(child, place);
            }
            is_kept
        });
        node.measure();
    }

    fn enter(&self, node: &Node, mut place: Place) -> Place {
        let name = self.page.element(node).map(Markup::name);
        place.is_inside |= name == Some("article") || self.page.is_main(node);
        place.in_section |= name == Some("section");
        place
    }

    fn mark(&self, node: &Node, place: Place) -> Option<Mark> {
        let element = self.page.element(node).filter(|it| !names::is_footnote(*it))?;
        let is_links = node.amount.is_mostly_links();
        // As ARIA has it, a header, a footer or an aside in a section belongs to that section.
        let by_tag = match element.name() {
            _ if element.name() == "nav" || element.has_role(&["navigation"]) => {
                Some(Mark::Navigation)
            }
            _ if element.has_role(ROLES) => Some(Mark::Landmark),
            "search" | "dialog" => Some(Mark::Landmark),
            "header" if place.is_inside || place.in_section || self.is_of_post(node) => None,
            "header" => Some(Mark::Landmark),
            "footer" if !place.in_section || is_links => Some(Mark::Landmark),
            "aside" if !place.in_section || is_links => Some(Mark::Named(Hint::Frame)),
            _ => None,
        };
        match names::of(element, node) {
            Some(Hint::Ad | Hint::Advert) if 2 * self.in_adverts > self.prose => by_tag,
            Some(hint @ (Hint::Ad | Hint::Advert)) => Some(Mark::Named(hint)),
            Some(Hint::Request) if place.is_inside => Some(Mark::Named(Hint::Request)),
            Some(hint) if hint >= Hint::Links => by_tag.or(Some(Mark::Named(hint))),
            _ => by_tag,
        }
    }

    /// The header of a post has a heading, and a sentence or no link. That of a site has links.
    fn is_of_post(&self, header: &Node) -> bool {
        let amount = header.amount;
        amount.has_heading
            && (!amount.has_link || has_sentence(header) && !amount.is_mostly_links())
    }

    /// Wrappers of the whole page have names like `sidebar-left`.
    fn is_wrapper(&self, node: &Node) -> bool {
        let is_footer =
            || self.page.element(node).is_some_and(|it| matches!(it.name(), "nav" | "footer"));
        2 * node.amount.prose() > self.prose && !is_footer() || self.page.has_main(node)
    }

    fn is_furniture(&self, node: &Node, place: Place) -> bool {
        let Some(mark) = self.mark(node, place) else { return false };
        if self.is_wrapper(node) || node.all().any(|it| matches!(it.kind, Kind::Listing(_))) {
            return false;
        }
        let is_amid = self
            .core
            .as_ref()
            .is_some_and(|core| core.start < place.offset && place.offset < core.end);
        let amount = node.amount;
        let is_links = amount.is_mostly_links() && !amount.has_exhibit;
        is_proven_anywhere(mark, node)
            || match (is_amid, place.is_inside) {
                (true, _) => is_links && !amount.has_heading,
                (false, true) => is_links,
                (false, false) => is_proven_outside(mark, node),
            }
    }
}

/// Whether what a block holds bears out its mark, wherever it stands.
fn is_proven_anywhere(mark: Mark, node: &Node) -> bool {
    let amount = node.amount;
    let is_notice = amount.text < MAX_NOTICE && !amount.has_exhibit;
    // An advert ends in its link. Prose has its links within its sentences.
    let leads_away = || is_notice && amount.has_link && ends_in_link(node);
    match mark {
        Mark::Navigation => amount.is_mostly_links() || amount.has_link && !has_sentence(node),
        Mark::Named(Hint::Request) => is_notice && amount.has_control,
        Mark::Named(Hint::Ad) => {
            amount.is_mostly_links() && !amount.has_exhibit || !amount.has_heading && leads_away()
        }
        Mark::Named(Hint::Advert) => {
            amount.is_mostly_links() || is_notice && (amount.has_link || !has_sentence(node))
        }
        _ => false,
    }
}

/// Whether it does so outside of the content, where less is needed.
fn is_proven_outside(mark: Mark, node: &Node) -> bool {
    let amount = node.amount;
    match mark {
        Mark::Navigation | Mark::Landmark => node.kind != Kind::Callout,
        Mark::Named(Hint::Links | Hint::Ad) => 3 * amount.linked >= amount.text,
        Mark::Named(_) => {
            amount.has_link || amount.has_control || !has_sentence(node) || is_copyright(node)
        }
    }
}

fn ends_in_link(node: &Node) -> bool {
    let last = node.children.iter().rfind(|child| child.amount.shows);
    matches!(node.kind, Kind::Link(_)) || last.is_some_and(ends_in_link)
}

/// A line that says nothing but "Advertisement".
fn is_label_of_advert(node: &Node) -> bool {
    let words = || node.line().to_lowercase();
    node.kind == Kind::Group
        && node.amount.text < 16
        && !node.amount.has_heading
        && !node.amount.has_exhibit
        && matches!(words().trim_matches([' ', '-']), "ad" | "advert" | "advertisement")
}

/// A control stays only as a part of a sentence, a heading or a table.
fn strip_controls(block: &mut Node) {
    let is_control = |node: &Node| match node.kind {
        Kind::Control => !node.amount.has_block,
        // A link that shows only an icon.
        Kind::Link(_) => {
            node.amount.text > 0
                && node.all().all(|it| !matches!(it.kind, Kind::Image(_) | Kind::Formula { .. }))
                && node.texts().all(|it| it.trim().is_empty())
        }
        _ => false,
    };
    match block.kind {
        Kind::Paragraph
            if block
                .children
                .iter()
                .all(|it| is_control(it) || it.kind == Kind::Code || it.amount.text == 0) =>
        {
            block.children.retain(|child| !is_control(child));
        }
        Kind::Quote | Kind::Callout => block.retain_blocks(&mut |inner| {
            strip_controls(inner);
            true
        }),
        _ => return,
    }
    block.measure();
}

/// On a page without `main`: the blocks of links before the one that has all its substance. Those
/// after it may be the table of contents that it introduces.
pub(super) fn strip_menus(node: &mut Node, all: u32, page: &Page<'_>) {
    let has_substance = |node: &Node| node.blocks().any(|it| is_solid(it) || page.is_headline(it));
    let mut holders = node.children.iter().enumerate().filter(|(_, child)| has_substance(child));
    let (Some((place, holder)), None) = (holders.next(), holders.next()) else { return };
    if !holder.is_container() || 2 * holder.amount.text < all || holder.blocks().nth(1).is_none() {
        return;
    }
    if page.element(holder).is_none_or(|it| it.name() != "article") {
        strip_menus(&mut node.children[place], all, page);
    }
    let is_menu = |child: &mut Node| {
        child.amount.is_mostly_links() && !child.amount.has_exhibit && !has_sentence(child)
    };
    node.children.extract_if(..place, is_menu).for_each(drop);
    node.measure();
}
