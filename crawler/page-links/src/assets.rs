//! Which attributes name something that a browser loads with the page.

use crate::form::Form;
use crate::found::Found;
use crate::scan::Tag;
use crate::{LinkKind, rel};

const ASSET: Form = Form::Url(LinkKind::Asset);
const IMAGE: Form = Form::Url(LinkKind::Image);
const MEDIA: Form = Form::Url(LinkKind::Media);
const SET: Form = Form::SourceSet;

/// Takes an HTML start tag, with its `name` in lower case.
pub(crate) fn in_html<'a>(name: &[u8], tag: &Tag<'a>, found: &mut Found<'a>) {
    if !tag.has_attributes() {
        return;
    }
    let attributes: &[(&str, Form)] = match name {
        // The parser takes `image` for `img`. Scripts load lazy images from the `data-` forms.
        b"img" | b"image" => {
            &[("src", IMAGE), ("srcset", SET), ("data-src", IMAGE), ("data-srcset", SET)]
        }
        b"source" => &[("src", MEDIA), ("srcset", SET), ("data-src", MEDIA), ("data-srcset", SET)],
        b"script" | b"embed" | b"track" => &[("src", ASSET)],
        b"input" => &[("src", IMAGE)],
        b"object" => &[("data", ASSET)],
        b"video" => &[("poster", IMAGE), ("src", MEDIA), ("data-src", MEDIA)],
        b"audio" => &[("src", MEDIA), ("data-src", MEDIA)],
        b"body" | b"table" | b"thead" | b"tbody" | b"tfoot" | b"tr" | b"td" | b"th" => {
            &[("background", IMAGE)]
        }
        b"meta" if tag.get("name").is_some_and(|name| rel::has(name, &TILES)) => {
            &[("content", IMAGE)]
        }
        b"link" => match tag.rel.and_then(|list| rel::asset(list, tag.get("as"))) {
            Some(kind) => {
                found.refer(tag.href, Form::Url(kind));
                &[("imagesrcset", SET)]
            }
            None => &[],
        },
        _ => &[],
    };
    for &(name, form) in attributes.iter().chain(&[("style", Form::Style)]) {
        found.refer(tag.get(name), form);
    }
}

/// The icons that Windows shows for a site.
const TILES: [&str; 5] = [
    "msapplication-tileimage",
    "msapplication-square70x70logo",
    "msapplication-square150x150logo",
    "msapplication-wide310x150logo",
    "msapplication-square310x310logo",
];

/// Takes a start tag within SVG or MathML, with its `name` in lower case.
pub(crate) fn in_foreign<'a>(name: &[u8], tag: &Tag<'a>, found: &mut Found<'a>) {
    if let b"image" | b"use" | b"feimage" | b"script" = name {
        let form = if name == b"script" { ASSET } else { IMAGE };
        found.refer(tag.href.or_else(|| tag.get("xlink:href")), form);
    }
    found.refer(tag.get("style"), Form::Style);
}
