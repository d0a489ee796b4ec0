//! The crate, through its public API.

mod fields;
mod limits;
mod metadata;
#[cfg(feature = "pdf")]
mod pdf;
mod properties;
mod reading;
mod selection;
mod text;

use page_content::{Document, Error, Part};

fn parse(html: &str) -> Result<Document, Error> {
    Document::parse(html.as_bytes(), Some("text/html"), &"http://a.test/d/".parse().unwrap())
}

fn markdown(html: &str) -> String {
    parse(html).unwrap().markdown(Part::Whole).trim_end().into()
}

fn main_text(html: &str) -> String {
    parse(html).unwrap().text(Part::Main)
}

fn prose() -> String {
    "<p>The kettle holds two litres, and boils them in four minutes, which suits most kitchens.</p>"
        .repeat(8)
}
