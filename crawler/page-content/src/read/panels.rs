//! Tabs and accordions: panels that a click shows, and the labels that belong to them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use ego_tree::NodeId;
use foldhash::{HashMap, HashSet};
use scraper::ElementRef;

use crate::element::Markup;

/// The nodes that a tab may have.
const MAX_LABEL: usize = 32;

#[derive(Default)]
pub(super) struct Panels<'a> {
    /// Each panel, with its tab if it has one.
    panels: HashMap<NodeId, Option<ElementRef<'a>>>,
    /// The tabs that are read at their panels.
    moved: HashSet<NodeId>,
    /// Those of them that have been.
    taken: RefCell<HashSet<NodeId>>,
    /// The questions and labels that stand before their panels already.
    titles: HashSet<NodeId>,
}

/// Elements by a name, such as their id. Pages repeat names, so the next one that has it counts.
#[derive(Default)]
struct Index<'a>(BTreeMap<(&'a str, NodeId), ElementRef<'a>>);

impl<'a> Index<'a> {
    fn add(&mut self, name: Option<&'a str>, element: ElementRef<'a>) {
        self.0.extend(name.map(|name| ((name, element.id()), element)));
    }

    fn after(&self, start: ElementRef<'a>, name: &'a str) -> Option<ElementRef<'a>> {
        let ((found, _), element) = self.0.range((name, start.id())..).next()?;
        (*found == name && *element != start).then_some(*element)
    }
}

impl<'a> Panels<'a> {
    pub(super) fn find(root: ElementRef<'a>) -> Self {
        let mut found = Self::default();
        let controls: Vec<_> = root
            .descendent_elements()
            .filter(|it| is_tab(*it) || is_disclosure(*it) || it.has_role(&["tabpanel"]))
            .collect();
        if controls.is_empty() {
            return found;
        }
        let (mut ids, mut labelled) = (Index::default(), Index::default());
        let mut marked = BTreeSet::new();
        root.descendent_elements().for_each(|element| ids.add(element.get("id"), element));
        for panel in controls.iter().filter(|it| it.has_role(&["tabpanel"])) {
            labelled.add(panel.get("aria-labelledby"), *panel);
            marked.insert(panel.id());
            found.panels.insert(panel.id(), None);
        }
        let mut strips = BTreeMap::<_, (_, Vec<_>)>::new();
        for control in controls.into_iter().filter(|it| !it.has_role(&["tabpanel"])) {
            let named = target(control).and_then(|id| ids.after(control, id));
            if !is_tab(control) {
                found.add_disclosure(control, named);
            } else if let Some(panel) =
                named.or_else(|| labelled.after(control, control.get("id")?))
            {
                found.add_tab(control, panel);
            } else if let Some(strip) = strip(control) {
                strips.entry(strip.id()).or_insert((strip, Vec::new())).1.push(control);
            }
        }
        for (strip, tabs) in strips.into_values() {
            let first = marked.range(strip.id()..).next();
            let first = first.and_then(|id| ElementRef::wrap(root.tree().get(*id)?));
            match by_order(strip, &tabs, first) {
                Some(panels) => {
                    tabs.into_iter().zip(panels).for_each(|(tab, panel)| found.add_tab(tab, panel))
                }
                None => {
                    found.titles.extend(tabs.iter().filter(|it| it.name() != "a").map(|it| it.id()))
                }
            }
        }
        found
    }

    fn add_tab(&mut self, tab: ElementRef<'a>, panel: ElementRef<'a>) {
        let slot = self.panels.entry(panel.id()).or_default();
        if slot.is_none() && tab.descendants().nth(MAX_LABEL).is_none() {
            *slot = Some(tab);
            self.moved.insert(tab.id());
        }
    }

    fn add_disclosure(&mut self, control: ElementRef<'a>, named: Option<ElementRef<'a>>) {
        let next = || control.following().next().or_else(|| control.outer()?.following().next());
        self.panels
            .extend(named.or_else(next).filter(|it| !self.is_panel(*it)).map(|it| (it.id(), None)));
        if control.name() == "button" && stands_alone(control) && !control.line().is_empty() {
            self.titles.insert(control.id());
        }
    }

    /// The tab that is to be read before a panel.
    pub(super) fn take_tab(&self, panel: ElementRef<'a>) -> Option<ElementRef<'a>> {
        let tab = (*self.panels.get(&panel.id())?)?;
        self.taken.borrow_mut().insert(tab.id());
        Some(tab)
    }

    /// Leaves each tab in its place whose panel was not read. Returns whether there was one.
    pub(super) fn put_back(&mut self) -> bool {
        let taken = self.taken.take();
        self.panels.values_mut().for_each(|tab| *tab = tab.filter(|it| taken.contains(&it.id())));
        let has_unread = taken.len() < self.moved.len();
        self.moved = taken;
        has_unread
    }

    pub(super) fn is_panel(&self, element: ElementRef<'a>) -> bool {
        self.panels.contains_key(&element.id())
    }

    pub(super) fn is_moved(&self, element: ElementRef<'a>) -> bool {
        self.moved.contains(&element.id())
    }

    pub(super) fn is_title(&self, element: ElementRef<'a>) -> bool {
        self.titles.contains(&element.id())
    }
}

fn toggles(element: ElementRef<'_>) -> Option<&str> {
    element.get("data-toggle").or(element.get("data-bs-toggle"))
}

fn is_tab(element: ElementRef<'_>) -> bool {
    let is_in_tabs = || {
        let mut classes = strip(element).into_iter().flat_map(Markup::class_names);
        classes.any(|class| {
            class.split(['-', '_']).any(|word| matches!(word, "tab" | "tabs" | "tabbed"))
        })
    };
    match element.name() {
        "label" => element.get("for").is_some() && is_in_tabs(),
        "a" | "button" if matches!(toggles(element), Some("tab" | "pill")) => true,
        _ if element.has_role(&["tab"]) => true,
        "a" => element.get("href").is_some_and(|href| href.starts_with('#')) && is_in_tabs(),
        "button" => {
            is_in_tabs()
                && !is_disclosure(element)
                && element
                    .following()
                    .next()
                    .or(element.prev_siblings().find_map(ElementRef::wrap))
                    .is_some_and(|it| it.name() == "button")
        }
        _ => false,
    }
}

fn is_disclosure(element: ElementRef<'_>) -> bool {
    let opens = element.get("aria-expanded").is_some()
        || element.name() == "button" && element.has_class(&["accordion", "collapsible"])
        || element.name() == "button"
            && element
                .text()
                .filter(|text| !text.trim().is_empty())
                .last()
                .is_some_and(is_question)
        || matches!(element.name(), "a" | "button") && toggles(element) == Some("collapse");
    opens && element.get("aria-haspopup").is_none_or(|value| value == "false")
}

fn is_question(text: &str) -> bool {
    text.trim_end().ends_with(['?', '？', '؟'])
}

fn stands_alone(element: ElementRef<'_>) -> bool {
    let beside = [element.prev_sibling(), element.next_sibling()].into_iter().flatten();
    beside.filter_map(|node| node.value().as_text()).all(|text| text.trim().is_empty())
}

/// The id of the panel that a control names.
fn target(control: ElementRef<'_>) -> Option<&str> {
    let fragments = ["data-bs-target", "data-target", "href"].into_iter();
    let mut fragments = fragments.filter_map(|name| control.get(name)?.strip_prefix('#'));
    fragments.next().or(control.get("aria-controls"))
}

/// The element that holds a tab and its fellows.
fn strip(tab: ElementRef<'_>) -> Option<ElementRef<'_>> {
    let outer = tab.outer()?;
    if outer.name() == "li" { outer.outer() } else { Some(outer) }
}

/// Panels that no tab names: as many as there are tabs, right after a strip that holds only those.
fn by_order<'a>(
    strip: ElementRef<'a>,
    tabs: &[ElementRef<'a>],
    first_marked: Option<ElementRef<'a>>,
) -> Option<Vec<ElementRef<'a>>> {
    let letters = |element: &ElementRef<'_>| {
        element.text().flat_map(str::split_whitespace).map(str::len).sum::<usize>()
    };
    if letters(&strip) != tabs.iter().map(letters).sum::<usize>() {
        return None;
    }
    let all = |panels: &mut dyn Iterator<Item = ElementRef<'a>>| {
        let panels: Vec<_> = panels.take(tabs.len() + 1).collect();
        (panels.len() == tabs.len()).then_some(panels)
    };
    let is_near = |panel: &ElementRef<'_>| {
        strip.ancestors().take(3).any(|outer| panel.ancestors().take(3).any(|it| it == outer))
    };
    match first_marked.filter(is_near) {
        Some(first) => {
            let panels = [first].into_iter().chain(first.following());
            all(&mut panels.take_while(|it| it.has_role(&["tabpanel"])))
        }
        None => {
            let next = strip.following().next()?;
            let is_alike =
                |it: &ElementRef<'_>| it.class_names().next() == next.class_names().next();
            all(&mut strip.following().take_while(is_alike))
                .or_else(|| all(&mut next.child_elements()))
        }
    }
}
