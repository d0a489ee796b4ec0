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
    "navigation",
    "search",
    "toolbar",
];

/// An advert or a request has fewer bytes of text than this.
const MAX_NOTICE: u32 = 400;

/// Why a block is suspected.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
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
        (block.amount.shows || block.kind == Kind::Rule) && !is_label_of_advert(block)
    });
}

impl Judge<'_, '_> {
    fn survey(&mut self, node: &Node, place: Place) {
        let mut place = self.enter(node, place);
        for child in &node.children {
            let mark = self.mark(child, place).filter(|_| !self.is_wrapper(child));
            if mark == Some(Mark::Named(Hint::Advert)) {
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
            let is_kept = !self.is_furniture(child, place);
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
        let element = self.page.element(node)?;
        let is_landmark = match element.name() {
            _ if names::is_footnote(element) => return None,
            "nav" | "search" | "dialog" => true,
            // As ARIA has it, one in a section belongs to that section.
            "header" => {
                !place.is_inside
                    && !place.in_section
                    && (node.amount.has_link || !node.amount.has_heading)
            }
            "footer" | "aside" => !place.in_section || node.amount.is_mostly_links(),
            _ => false,
        };
        let hint = names::of(element, node).filter(|hint| {
            *hint >= Hint::Links
                || node.amount.is_mostly_links() && *hint == Hint::Aside && self.page.is_article
        });
        match hint {
            Some(Hint::Advert) => Some(Mark::Named(Hint::Advert)),
            Some(hint @ Hint::Request) if place.is_inside => Some(Mark::Named(hint)),
            _ if is_landmark || element.has_role(ROLES) => Some(Mark::Landmark),
            _ => hint.map(Mark::Named),
        }
    }

    /// Wrappers of the whole page have names like `sidebar-left`.
    fn is_wrapper(&self, node: &Node) -> bool {
        let is_footer =
            || self.page.element(node).is_some_and(|it| matches!(it.name(), "nav" | "footer"));
        2 * node.amount.prose() > self.prose && !is_footer() || self.page.has_main(node)
    }

    fn is_furniture(&self, node: &Node, place: Place) -> bool {
        let Some(mark) = self.mark(node, place).filter(|_| !self.is_wrapper(node)) else {
            return false;
        };
        let amount = node.amount;
        let is_amid = self
            .core
            .as_ref()
            .is_some_and(|core| core.start < place.offset && place.offset < core.end);
        let is_navigation = || {
            self.page
                .element(node)
                .is_some_and(|it| it.name() == "nav" || it.has_role(&["navigation"]))
        };
        let is_notice = amount.text < MAX_NOTICE && !amount.has_exhibit;
        match mark {
            _ if node.all().any(|it| matches!(it.kind, Kind::Listing(_))) => false,
            Mark::Named(Hint::Advert) if 2 * self.in_adverts > self.prose => false,
            // An advert leads somewhere, or is only the label of the room for one.
            Mark::Named(Hint::Advert)
                if is_notice && (amount.has_link || !has_sentence(node) && !amount.has_heading) =>
            {
                true
            }
            Mark::Named(Hint::Request) if is_notice && amount.has_control => true,
            Mark::Landmark
                if is_navigation()
                    && (amount.is_mostly_links() || amount.has_link && !has_sentence(node)) =>
            {
                true
            }
            _ if is_amid && amount.has_heading => false,
            _ if is_amid || place.is_inside => amount.is_mostly_links() && !amount.has_exhibit,
            Mark::Landmark => node.kind != Kind::Callout,
            Mark::Named(Hint::Links | Hint::Aside) => 3 * amount.linked >= amount.text,
            Mark::Named(_) => {
                amount.has_link || amount.has_control || !has_sentence(node) || is_copyright(node)
            }
        }
    }
}

/// A line that says nothing but "Advertisement".
fn is_label_of_advert(block: &Node) -> bool {
    let words = || block.texts().collect::<String>().to_lowercase();
    block.kind == Kind::Paragraph
        && block.amount.text < 16
        && matches!(words().trim_matches([' ', '\n', '\t', '-']), "advert" | "advertisement")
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
    strip_menus(&mut node.children[place], all, page);
    let is_menu = |child: &mut Node| {
        child.amount.is_mostly_links() && !child.amount.has_exhibit && !has_sentence(child)
    };
    node.children.extract_if(..place, is_menu).for_each(drop);
    node.measure();
}
