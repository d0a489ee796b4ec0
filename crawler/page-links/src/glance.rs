//! What a visitor sees of a page, without building it.

use crate::scan::{Scanner, Tag};
use crate::skim::Starts;
use crate::sniff::essence;

/// The elements whose content is no markup. Of these, only a title is seen.
const RAW: [&[u8]; 5] = [b"script", b"style", b"noscript", b"textarea", b"title"];

/// How their names begin, and those of `input` and the media.
const STARTS: Starts =
    Starts::new(&[*b"sc", *b"st", *b"no", *b"te", *b"ti", *b"in", *b"im", *b"so", *b"vi", *b"au"]);
/// How the tags begin that stand within a line. The few others that begin so mostly have a block in them.
#[rustfmt::skip]
const INLINE: Starts = Starts::new(&[
    *b"a ", *b"a>", *b"b ", *b"b>", *b"i ", *b"i>", *b"u ", *b"u>", *b"ab", *b"ac", *b"bd", *b"ci", *b"co",
    *b"em", *b"fo", *b"im", *b"kb", *b"ma", *b"sa", *b"sm", *b"sp", *b"st", *b"su", *b"ti", *b"tt", *b"va",
    *b"wb",
]);
/// A form feed, which is white space too.
const END_OF_BLOCK: u8 = 0x0C;

const NEXT_TO_NO_TEXT: usize = 500;
/// How frameworks mark the place that they fill, without white space and quotes.
#[rustfmt::skip]
const ROOTS: [&str; 12] = [
    "id=root></", "id=app></", "id=__next></", "id=__nuxt></", "id=main></", "id=content></", "id=swagger-ui></",
    "<app-root", "<router-view", "ng-app", "v-cloak", "bailout_to_client_side_rendering",
];

/// A quick look at a page: enough to tell whether two pages show the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Glance {
    /// Its title and its text, with one byte of white space after each piece. Nothing is decoded.
    pub text: Vec<u8>,
    /// The sources of its images and other media as they are written, lazy ones too, with a line feed after each.
    pub images: Vec<u8>,
    /// It has more text than was asked for. The rest of the page was not looked at.
    pub is_cut: bool,
    /// How many `<input type=password>` it has.
    pub password_fields: usize,
}

impl Glance {
    /// A page with so many bytes of text [needs no script](Self::needs_script).
    pub const ENOUGH_TEXT: usize = 2000;

    /// Reads up to about `limit` bytes of text. `None` if the body is not HTML.
    pub fn at(content_type: Option<&str>, body: &[u8], limit: usize) -> Option<Self> {
        let is_html = match content_type.and_then(essence) {
            Some(essence) => ["text/html", "application/xhtml+xml"]
                .iter()
                .any(|html| essence.eq_ignore_ascii_case(html)),
            None => body.trim_ascii_start().starts_with(b"<"),
        };
        is_html.then(|| Self::read(body, limit))
    }

    /// Whether the page, whose `body` this is, seems to get its content from a script. It does if it has
    /// a script and next to no text, or little text and the empty root of an application.
    pub fn needs_script(&self, body: &[u8]) -> bool {
        if self.text.len() >= Self::ENOUGH_TEXT {
            return false;
        }
        let mut markup = body.to_ascii_lowercase();
        markup.retain(|byte| !byte.is_ascii_whitespace() && !b"\"'".contains(byte));
        let count = |mark: &str| memchr::memmem::find_iter(&markup, mark).count();
        count("<script") > count("type=application/ld+json")
            && (self.text.len() < NEXT_TO_NO_TEXT || ROOTS.iter().any(|mark| count(mark) > 0))
    }

    /// Its text by blocks, such as paragraphs, cells and lines that `<br>` ends.
    pub fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        let ends = memchr::memchr_iter(END_OF_BLOCK, &self.text).chain([self.text.len()]);
        let mut start = 0;
        let blocks = ends.map(move |end| {
            self.text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end()
        });
        blocks.filter(|block| !block.is_empty())
    }

    fn end_block(&mut self) {
        if let Some(last) = self.text.last_mut() {
            *last = END_OF_BLOCK;
        }
    }

    fn pass_tag(&mut self, [first, second]: [u8; 2]) {
        if !INLINE.has(first, second) {
            self.end_block();
        }
    }

    fn add(&mut self, piece: &[u8]) {
        if let piece @ [_, ..] = piece.trim_ascii() {
            self.text.extend(piece);
            self.text.push(b' ');
        }
    }

    fn add_element(&mut self, tag: &Tag<'_>, scanner: &mut Scanner<'_>) {
        let is = |name: &[u8]| !tag.is_end && tag.name.eq_ignore_ascii_case(name);
        self.pass_tag([0, 1].map(|at| tag.name.get(at).copied().unwrap_or(b' ')));
        if is(b"img") || is(b"source") || is(b"video") || is(b"audio") {
            for source in ["src", "srcset", "data-src", "data-srcset"]
                .into_iter()
                .filter_map(|name| tag.get(name))
            {
                self.images.extend(source);
                self.images.push(b'\n');
            }
        } else if is(b"input") {
            let kind = tag.get("type").unwrap_or_default();
            self.password_fields += usize::from(kind.eq_ignore_ascii_case(b"password"));
        } else if let Some(name) = RAW.into_iter().find(|name| is(name)) {
            let text = scanner.raw_text(name);
            self.add(if is(b"title") { text } else { &[] });
            self.end_block();
        }
    }

    fn read(html: &[u8], limit: usize) -> Self {
        let mut glance =
            Self { text: Vec::with_capacity(limit.min(html.len() / 2)), ..Self::default() };
        let mut scanner = Scanner::new(html);
        while glance.text.len() <= limit {
            if let Some(text) = scanner.next_text(false) {
                glance.add(text);
            } else if let Some(tag) = scanner.next_tag(false) {
                glance.add_element(&tag, &mut scanner);
            } else {
                break;
            }
            scanner.skim_text(&STARTS, |tag, text| {
                glance.pass_tag(tag);
                glance.add(text);
                glance.text.len() <= limit
            });
        }
        Self { is_cut: glance.text.len() > limit, ..glance }
    }
}

#[cfg(test)]
mod tests {
    use super::Glance;

    #[test]
    fn it_sees_text_and_password_fields() {
        let html = b"<title> A </title><script>x = '<p>no'</script><!-- no --><p id=7>b\n <i>c</i>\
                     <img alt=no src=e data-src=f><INPUT type=Password><input name=password><style>p {}</style>d";
        let glance = Glance::at(Some("text/html; charset=utf-8"), html, 100).unwrap();
        assert_eq!(
            (&glance.images[..], glance.password_fields, glance.is_cut),
            (&b"e\nf\n"[..], 1, false)
        );
        assert!(glance.blocks().eq(["A", "b c", "d"].map(str::as_bytes)));
        assert!(Glance::at(None, html, 2).unwrap().is_cut);
        assert_eq!(Glance::at(Some("text/plain"), html, 100), None);
    }

    /// The end of a page is read tag by tag, and all before it is skimmed.
    #[test]
    fn skimming_sees_what_reading_sees() {
        let pieces = [
            ("<p>a</p>", "a "),
            ("<b> </b>", ""),
            ("<a title='x>y'>b", "b "),
            ("<a title='<i>x</i>'>c", "c "),
            ("<i>d > e", "d > e "),
            ("<i>f < g", "f < g "),
            ("<!-- <p>x</p> -->", ""),
            ("<STYLE><p>x</STYLE>", ""),
            ("<script><p>x</script>", ""),
            ("<noscript><p>x</noscript>", ""),
            ("<textarea><p>x</textarea>", ""),
            ("<title><p>h</title>", "<p>h "),
            ("<input type=password>", ""),
        ];
        for (first, first_text) in pieces {
            for (second, second_text) in pieces {
                for padding in 0..130 {
                    let padding = " ".repeat(padding);
                    let html = format!("<br><br>{padding}{first}{second}<br>{padding}");
                    let glance = Glance::at(None, html.as_bytes(), 100).unwrap();
                    let text = String::from_utf8_lossy(&glance.text).replace('\x0C', " ");
                    assert_eq!(text, format!("{first_text}{second_text}"), "{html}");
                    let read =
                        Glance::at(None, format!("{first}{second}<br>").as_bytes(), 100).unwrap();
                    assert!(glance.blocks().eq(read.blocks()), "{html}");
                    assert_eq!(glance.password_fields, html.matches("password").count(), "{html}");
                }
            }
        }
    }

    #[test]
    fn a_shell_needs_its_script() {
        let menu = "<li>An entry of a menu".repeat(40);
        for (html, needs) in [
            ("<p>Loading<SCRIPT src=a.js></SCRIPT>".into(), true),
            ("<p>Short".into(), false),
            ("<p>Short<script type='application/ld+json'>{}</script>".into(), false),
            (format!("{menu}<script src=a.js></script>"), false),
            (format!("{menu}<div id=\"root\">\n</div><script src=a.js></script>"), true),
            (format!("{}<div id=root></div><script src=a.js></script>", menu.repeat(3)), false),
        ] {
            let glance = Glance::at(None, html.as_bytes(), Glance::ENOUGH_TEXT).unwrap();
            assert_eq!(glance.needs_script(html.as_bytes()), needs, "{html}");
        }
    }
}
