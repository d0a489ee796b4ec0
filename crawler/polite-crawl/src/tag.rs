//! The crawler's own bits in what the frontier stores: with each URL, and with each request.

use crawl_frontier::{Link, Queued};
use page_links::LinkKind;
use polite_fetch::{Destination, WaitReason};

/// What a URL is expected to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Page,
    Asset,
    Sitemap,
    /// An asset that is audio or video.
    Media,
    /// An asset that is a web app manifest.
    Manifest,
    Image,
    StyleSheet,
    /// A page that a check only asks for, and does not read.
    UnreadPage,
}

impl Kind {
    pub(crate) fn destination(self) -> Option<Destination> {
        match self {
            Self::Page | Self::UnreadPage => Some(Destination::Document),
            Self::Image => Some(Destination::Image),
            Self::StyleSheet => Some(Destination::Style),
            Self::Asset | Self::Sitemap | Self::Media | Self::Manifest => None,
        }
    }
}

impl From<LinkKind> for Kind {
    fn from(kind: LinkKind) -> Self {
        match kind {
            LinkKind::Asset => Self::Asset,
            LinkKind::Media => Self::Media,
            LinkKind::Manifest => Self::Manifest,
            LinkKind::Image => Self::Image,
            LinkKind::StyleSheet => Self::StyleSheet,
            _ => Self::Page,
        }
    }
}

/// Stored as: the kind in bits 0 and 1, `private` in bit 2, `seed` in bit 3, `is_own_page` in bit 6,
/// `is_on_trial` in bit 7, `hops` from bit 8, and `is_left` in bit 16. Bits 4, 5 and 17 to 19 say which
/// kind of asset it is, so a reader that ignores them still sees an asset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tag {
    pub(crate) kind: Kind,
    /// It may lead to a private address.
    pub(crate) private: bool,
    /// The user gave it, or it is where a seed redirects to.
    pub(crate) seed: bool,
    /// How many steps that add no depth, such as redirects, led to it in a row.
    pub(crate) hops: u8,
    /// It is fetched even if another URL stands for the same page.
    pub(crate) is_own_page: bool,
    /// It does not go last, but tells of a trap as those do.
    pub(crate) is_on_trial: bool,
    /// It is handed to a session only to be left, as part of a trap. No store keeps this.
    pub(crate) is_left: bool,
}

impl Tag {
    /// The tag of a URL that this one leads to at the same depth. Each such step is counted, so
    /// that no chain of them is endless.
    pub(crate) fn hop(self, kind: Kind, private: bool) -> Self {
        Self { kind, private, hops: self.hops.saturating_add(1), ..Self::default() }
    }

    pub(crate) fn link(self, url: impl Into<String>, depth: u32) -> Link {
        let mut link = Link::new(url, depth);
        link.tag = self.into();
        link
    }
}

/// A URL's depth and tag, for a host's state to carry, so that any worker can queue it again.
pub(crate) fn label(queued: &Queued) -> u64 {
    u64::from(queued.depth) << 32 | u64::from(queued.tag)
}

pub(crate) fn of_label(label: u64) -> (u32, u32) {
    ((label >> 32) as u32, label as u32)
}

const FLAGS: [u32; 5] = [2, 3, 6, 7, 16];
const ASSETS: [(Kind, u32); 5] = [
    (Kind::Media, 1 << 4),
    (Kind::Manifest, 1 << 5),
    (Kind::Image, 1 << 17),
    (Kind::StyleSheet, 1 << 18),
    (Kind::UnreadPage, 1 << 19),
];

impl From<u32> for Tag {
    fn from(bits: u32) -> Self {
        let kind = match bits & 3 {
            1 => ASSETS.iter().find(|(_, bit)| bits & bit != 0).map_or(Kind::Asset, |it| it.0),
            2 => Kind::Sitemap,
            _ => Kind::Page,
        };
        let [private, seed, is_own_page, is_on_trial, is_left] =
            FLAGS.map(|bit| bits >> bit & 1 != 0);
        Self { kind, private, seed, hops: (bits >> 8) as u8, is_own_page, is_on_trial, is_left }
    }
}

impl From<Tag> for u32 {
    fn from(tag: Tag) -> Self {
        let kind = match tag.kind {
            Kind::Page => 0,
            Kind::Sitemap => 2,
            asset => 1 | ASSETS.iter().find(|(kind, _)| *kind == asset).map_or(0, |it| it.1),
        };
        let flags = [tag.private, tag.seed, tag.is_own_page, tag.is_on_trial, tag.is_left];
        let flags = flags.into_iter().zip(FLAGS).map(|(flag, bit)| Self::from(flag) << bit);
        kind | flags.sum::<Self>() | Self::from(tag.hops) << 8
    }
}

/// Stored as: `is_probe` in bit 0, and from bit 1 the place of `wait` in [`WAITS`], counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RequestTag {
    pub(crate) is_probe: bool,
    /// Why the host had to wait longer than usual after it.
    pub(crate) wait: Option<WaitReason>,
}

const WAITS: [WaitReason; 6] = {
    use WaitReason::{Backoff, Outage, Quota, Refusal, Rest, RetryAfter};
    [Backoff, RetryAfter, Quota, Rest, Outage, Refusal]
};

impl From<u8> for RequestTag {
    fn from(bits: u8) -> Self {
        let wait = usize::from(bits >> 1).checked_sub(1).and_then(|place| WAITS.get(place));
        Self { is_probe: bits & 1 != 0, wait: wait.copied() }
    }
}

impl From<RequestTag> for u8 {
    fn from(tag: RequestTag) -> Self {
        let place = WAITS.iter().position(|wait| Some(*wait) == tag.wait);
        Self::from(tag.is_probe) | place.map_or(0, |place| place as Self + 1) << 1
    }
}
