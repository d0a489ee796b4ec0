//! CSS selectors, matched in a time that grows with the page and not with its square.
//!
//! The library matches from right to left, so for `h2 ~ p` it passes all earlier siblings of each
//! `p`. Here it only finds the compound selectors, and their sets are joined from left to right.

use std::str::FromStr;

use cssparser::{Delimiter, ParseError, Parser, Token};
use ego_tree::NodeId;
use foldhash::HashSet;
use scraper::ElementRef;

use super::states::{skip_block, spell_out};

/// The selector parser recurses for each bracket, and the matcher for each combinator.
const MAX_LENGTH: usize = 4096;
const MAX_BRACKETS: usize = 64;

/// A text that is no [`Selector`] or [`Field`](super::Field).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SelectorError {
    /// It breaks the grammar, or names a state that markup does not show.
    #[error("not a CSS selector: '{0}'{hint}", hint = hint(.0))]
    Invalid(String),
    /// It has over 4,096 bytes or 64 brackets.
    #[error("not a CSS selector: it has over {MAX_LENGTH} bytes or {MAX_BRACKETS} brackets")]
    TooLong,
    /// It starts with `ld:`, and goes on with no path.
    #[error("'{0}' is no path like ld:Product.offers.price or ld:Product.image.0")]
    JsonLdPath(String),
}

fn hint(text: &str) -> &'static str {
    if text.contains("::text") || text.contains("::attr") {
        "; write SELECTOR for the text, and SELECTOR@NAME for an attribute"
    } else if text.trim_start().starts_with('/') {
        "; XPath is not supported"
    } else {
        ""
    }
}

/// A CSS selector, or a list of them. Make one with `parse`.
#[derive(Clone, Debug)]
pub struct Selector {
    alternatives: Vec<Vec<Compound>>,
    /// Whether it names `:scope`, so that its matches differ for each item.
    is_relative: bool,
}

/// What one element must be.
#[derive(Clone, Debug)]
struct Compound {
    /// How it stands to the compound before it: ` `, `>`, `+` or `~`.
    combinator: char,
    plain: scraper::Selector,
    /// Each `:is()` or `:not()` that has a `~`, and whether the element must match it.
    filters: Vec<(Selector, bool)>,
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if text.len() > MAX_LENGTH || text.matches('(').count() > MAX_BRACKETS {
            return Err(SelectorError::TooLong);
        }
        let plain = spell_out(text);
        // CSS closes what is left open, so that "a[href" would pass for "a[href]". A list cannot go
        // on after an open `[`, and only an open `(` takes a `)`.
        let parses = |end: &str| scraper::Selector::parse(&format!("{plain}{end}")).is_ok();
        let is_valid = parses(",a") && !parses(")");
        is_valid
            .then(|| Self::split(&plain))
            .flatten()
            .ok_or_else(|| SelectorError::Invalid(text.into()))
    }
}

impl Selector {
    fn split(text: &str) -> Option<Self> {
        let mut parser = Parser::new(text);
        let mut alternatives = Vec::new();
        while !parser.is_exhausted() {
            let one = parser
                .parse_until_after(Delimiter::Comma, |one| Ok::<_, ParseError<()>>(compounds(one)));
            alternatives.push(one.ok()??);
        }
        Some(Self { alternatives, is_relative: text.to_ascii_lowercase().contains(":scope") })
    }

    /// The matches in a whole page, which may be its root.
    pub(super) fn in_page<'a>(&self, root: ElementRef<'a>) -> impl Iterator<Item = ElementRef<'a>> {
        let matches = self.matches(root);
        root.descendent_elements().filter(move |element| matches.contains(&element.id()))
    }

    /// What `read` makes of the matches inside each item.
    pub(super) fn in_items<'a, T>(
        &self,
        root: ElementRef<'a>,
        items: &[ElementRef<'a>],
        read: impl Fn(&mut dyn Iterator<Item = ElementRef<'a>>) -> T,
    ) -> Vec<T> {
        let in_page = (!self.is_relative).then(|| self.matches(root));
        let inside = |item: &ElementRef<'a>| {
            let own = if self.is_relative { self.matches(*item) } else { HashSet::default() };
            let matches = in_page.as_ref().unwrap_or(&own);
            read(&mut item.descendent_elements().skip(1).filter(|it| matches.contains(&it.id())))
        };
        items.iter().map(inside).collect()
    }

    pub(crate) fn matches(&self, scope: ElementRef<'_>) -> HashSet<NodeId> {
        let of_one = |compounds: &Vec<Compound>| {
            compounds.iter().fold(None, |before: Option<HashSet<_>>, compound| {
                let reached = before.map(|before| reach(scope, &before, compound.combinator));
                let mut matches = compound.matches(scope);
                matches.retain(|id| reached.as_ref().is_none_or(|reached| reached.contains(id)));
                Some(matches)
            })
        };
        self.alternatives.iter().filter_map(of_one).flatten().collect()
    }
}

impl Compound {
    fn matches(&self, scope: ElementRef<'_>) -> HashSet<NodeId> {
        let own = self.plain.matches_with_scope(&scope, Some(scope)).then_some(scope);
        let mut matches: HashSet<_> =
            own.into_iter().chain(scope.select(&self.plain)).map(|it| it.id()).collect();
        for (filter, is_wanted) in &self.filters {
            let passing = filter.matches(scope);
            matches.retain(|id| passing.contains(id) == *is_wanted);
        }
        matches
    }
}

/// The elements that a combinator leads to from any of `from`.
fn reach(scope: ElementRef<'_>, from: &HashSet<NodeId>, combinator: char) -> HashSet<NodeId> {
    let mut reached = HashSet::default();
    for element in scope.descendent_elements() {
        let neighbour = match combinator {
            ' ' | '>' => element.parent(),
            _ => element.prev_siblings().find(|node| node.value().is_element()),
        };
        let goes_on = matches!(combinator, ' ' | '~');
        if neighbour
            .is_some_and(|it| from.contains(&it.id()) || goes_on && reached.contains(&it.id()))
        {
            reached.insert(element.id());
        }
    }
    reached
}

/// Takes a valid selector that is no list.
fn compounds(parser: &mut Parser<'_>) -> Option<Vec<Compound>> {
    let mut compounds = Vec::new();
    let (mut combinator, mut plain, mut filters) = (' ', String::new(), Vec::new());
    loop {
        let start = parser.position();
        let token = parser.next_including_whitespace().ok().cloned();
        if matches!(token, Some(Token::Function(_) | Token::SquareBracketBlock)) {
            skip_block(parser);
        }
        let text = parser.slice_from(start);
        match &token {
            None | Some(Token::WhiteSpace(_) | Token::Delim('>' | '+' | '~')) => {
                if !plain.is_empty() {
                    let plain = scraper::Selector::parse(&std::mem::take(&mut plain)).ok()?;
                    compounds.push(Compound {
                        combinator,
                        plain,
                        filters: std::mem::take(&mut filters),
                    });
                    combinator = ' ';
                }
                match token {
                    Some(Token::Delim(sign)) => combinator = sign,
                    Some(_) => {}
                    None => return Some(compounds),
                }
            }
            Some(Token::Function(name))
                if matches!(&**name, "is" | "where" | "not") && text.contains('~') =>
            {
                filters.push((
                    Selector::split(text.split_once('(')?.1.strip_suffix(')')?)?,
                    &**name != "not",
                ));
                plain.push_str("is(*)");
            }
            Some(_) => plain.push_str(text),
        }
    }
}
