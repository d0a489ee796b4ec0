//! From an answer to what is kept of it: details, links, archive records, and the user's hooks.

mod details;
mod hooks;
mod marks;
mod outline;
mod output;
mod packed;
mod processor;
mod reading;
mod rendering;
mod route;
mod shown;
mod sight;

pub use details::Change;
pub(crate) use details::{Class, Details, Reserved};
pub(crate) use hooks::{Hook, normalised};
pub use hooks::{Page, Sink};
pub(crate) use marks::Content;
pub(crate) use outline::{
    Anchors, Outline, Reference, is_html, may_have_links, may_have_links_or_is_xml,
};
pub(crate) use output::{Findings, Output, Records};
pub(crate) use processor::{Answer, Processor};
pub(crate) use reading::{MAX_LINKS, extractor};
pub(crate) use rendering::{Rendering, Show};
pub(crate) use route::{Documents, route_name, route_of, split_route};
#[cfg(feature = "render")]
pub(crate) use shown::Shown;
pub(crate) use shown::{DOM_TYPE, Dom};
pub(crate) use sight::sight;
