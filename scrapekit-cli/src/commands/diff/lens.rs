//! What is compared of a page: `--select` and `--ignore`.

use page_content::{Selector, SelectorError, excerpt};
use polite_crawl::{Reader, Version};
use regex::Regex;

use crate::failure::Failure;

#[derive(Debug, clap::Args)]
pub(super) struct Lens {
    /// Compare only the elements that match; repeatable
    #[arg(long, value_name = "CSS", value_parser = selector)]
    select: Vec<(String, Selector)>,
    /// Leave out the text that matches, within each line; repeatable
    #[arg(long, value_name = "REGEX")]
    ignore: Vec<Regex>,
}

fn selector(text: &str) -> Result<(String, Selector), SelectorError> {
    Ok((text.into(), text.parse()?))
}

/// A version as it is compared.
pub(super) struct View {
    /// `None` if it has none, as an image.
    pub(super) text: Option<String>,
    /// For each selector, whether it matches anything.
    pub(super) matched: Vec<bool>,
}

impl Lens {
    /// As they were typed.
    pub(super) fn selectors(&self) -> impl Iterator<Item = &str> {
        self.select.iter().map(|(typed, _)| typed.as_str())
    }

    /// Where there is no version, there is no text.
    pub(super) fn view(&self, version: Option<&Version>) -> View {
        let (body, content_type) = version.map_or((&[][..], Some("text/plain")), Version::shown);
        let (text, matched) = match self.select.is_empty() {
            // Its query is left out, since that often holds a token.
            true if let Some(target) = version.and_then(|it| it.redirect.as_ref()) => (
                target.split('?').next().map(|target| format!("Redirect to {target}\n")),
                Vec::new(),
            ),
            true => (page_content::text(body, content_type), Vec::new()),
            false => {
                let excerpt = excerpt(body, content_type, &self.compiled());
                (Some(excerpt.text), excerpt.matched)
            }
        };
        View { text: text.map(|text| mask(&text, &self.ignore)), matched }
    }

    /// Those that have not `matched` so far, and match nothing in the crawl or its `page` either.
    pub(super) fn idle_selectors(
        &self,
        mut matched: Vec<bool>,
        reader: &Reader,
        page: Option<&str>,
    ) -> Result<Vec<&str>, Failure> {
        let (selectors, mut bodies) = (self.compiled(), reader.shown_bodies());
        while matched.contains(&false)
            && let Some(body) = bodies.next().transpose()?
        {
            let content_type = body.page().content_type.as_deref();
            let may_be_html =
                page_content::Format::of(b"<p>", content_type).is_some_and(|it| it.is_html());
            if may_be_html && body.is_archived() && page.is_none_or(|url| url == body.page().url) {
                let mut bytes = Vec::new();
                body.write_to(&mut bytes)?;
                let own = excerpt(&bytes, content_type, &selectors).matched;
                matched.iter_mut().zip(own).for_each(|(all, own)| *all |= own);
            }
        }
        Ok(self
            .selectors()
            .zip(matched)
            .filter_map(|(typed, matched)| (!matched).then_some(typed))
            .collect())
    }

    fn compiled(&self) -> Vec<Selector> {
        self.select.iter().map(|(_, selector)| selector.clone()).collect()
    }
}

/// The text without what the patterns match. They leave no gap and no empty line, so it is all the
/// same whether a version has such text at all.
pub(super) fn mask(text: &str, patterns: &[Regex]) -> String {
    let mask_line = |line: &str| {
        let mut places: Vec<_> =
            patterns.iter().flat_map(|it| it.find_iter(line)).map(|it| it.range()).collect();
        places.retain(|place| !place.is_empty());
        if places.is_empty() {
            return Some(format!("{line}\n"));
        }
        places.sort_by_key(|place| place.start);
        let (mut kept, mut from) = (String::new(), 0);
        for place in places.into_iter().chain(std::iter::once(line.len()..line.len())) {
            let part = &line[from..place.start.max(from)];
            let follows_gap = from > 0 && (kept.is_empty() || kept.ends_with(' '));
            kept += if follows_gap { part.trim_start_matches(' ') } else { part };
            from = from.max(place.end);
        }
        Some(kept.trim_end()).filter(|kept| !kept.is_empty()).map(|kept| format!("{kept}\n"))
    };
    text.split_terminator('\n').filter_map(mask_line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mask_leaves_no_trace() {
        let patterns = [r"\d+:\d+", r"at \d", "^Ad$", "z*"].map(|it| it.parse().unwrap());
        let text = "9:30 a 9:30 b at 9:30\nAd\n\n  Ad \n9:30\n";
        assert_eq!(super::mask(text, &patterns), "a b\n\n  Ad \n");
    }
}
