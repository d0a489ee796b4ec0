//! Robots meta tags and `X-Robots-Tag`.

use std::ops::BitOr;

/// What a page asks of a crawler. Join several with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Directives {
    nofollow: bool,
    noindex: bool,
    noarchive: bool,
    noai: bool,
    pub(crate) tdm_reservation: bool,
}

impl Directives {
    /// Reads one `X-Robots-Tag` header, or the content of a robots meta tag. What follows a
    /// crawler's name and a colon is for that crawler alone.
    ///
    /// ```
    /// use page_links::Directives;
    ///
    /// assert!(Directives::parse("noindex, MyBot: nofollow", "mybot").nofollow());
    /// assert!(!Directives::parse("otherbot: noindex, nofollow", "mybot").nofollow());
    /// ```
    pub fn parse(value: &str, product_token: &str) -> Self {
        let mut found = Self::default();
        let mut for_us = true;
        for item in value.to_ascii_lowercase().split([',', ';']) {
            let mut is_value = false;
            for part in item.split_inclusive(':') {
                let mut words = part.trim_end_matches(':').split_whitespace();
                let name = part.ends_with(':').then(|| words.next_back()).flatten();
                // The `none` in `max-image-preview: none` is no directive.
                for word in words.skip(is_value.into()).filter(|_| for_us) {
                    found.nofollow |= matches!(word, "nofollow" | "none");
                    found.noindex |= matches!(word, "noindex" | "none");
                    found.noarchive |= word == "noarchive";
                    found.noai |= word == "noai";
                }
                is_value = name.is_some_and(takes_value);
                if let Some(name) = name.filter(|_| !is_value) {
                    for_us =
                        name.eq_ignore_ascii_case(product_token) || matches!(name, "*" | "robots");
                }
            }
        }
        found
    }

    /// Its links must not be followed.
    pub fn nofollow(self) -> bool {
        self.nofollow
    }

    /// It must not be shown in search results.
    pub fn noindex(self) -> bool {
        self.noindex
    }

    /// No stored copy of it must be shown.
    pub fn noarchive(self) -> bool {
        self.noarchive
    }

    /// The tags by which it reserves its content, each as its name and its word: `noai` in a robots
    /// tag, and TDMRep's `tdm-reservation`.
    pub fn reservations(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let tags =
            [(self.noai, ("robots", "noai")), (self.tdm_reservation, ("tdm-reservation", "1"))];
        tags.into_iter().filter_map(|(is_there, tag)| is_there.then_some(tag))
    }
}

/// Whether the word before a colon is a directive or a piece of a time, and so names no crawler.
fn takes_value(word: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    matches!(word, "max-snippet" | "max-image-preview" | "max-video-preview" | "unavailable_after")
        || word.starts_with(digit) && word.ends_with(digit)
}

impl BitOr for Directives {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            nofollow: self.nofollow || other.nofollow,
            noindex: self.noindex || other.noindex,
            noarchive: self.noarchive || other.noarchive,
            noai: self.noai || other.noai,
            tdm_reservation: self.tdm_reservation || other.tdm_reservation,
        }
    }
}
