//! What the policy must know of an answer, and cannot see without knowing HTML and URLs.

use page_links::Glance;
use polite_fetch::protocol::Sight;
use polite_fetch::{Response, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::marks::Content;
use super::reading::media_type;
use crate::Render;
use crate::scope::is_login_url;

/// A page with more text than this is no notice. It is like another only if all its bytes are.
const MAX_TEXT: usize = 8 << 10;
/// No more of a page's text is read.
const READ_TEXT: usize = 256 << 10;
/// A notice or a login page that has a template of its own has less text than this.
const SHORT_TEXT: usize = 2000;
/// So many bytes of markup, or those before the title, stand for a page's template.
const TEMPLATE: usize = 64;

/// The content of a 2xx answer comes from the same glance. `render` is the rule for this URL.
pub(crate) fn sight(url: &Url, response: &Response, render: Option<Render>) -> (Sight, Content) {
    if let Some(Ok(target)) = response.redirect(url) {
        let is_temporary = !matches!(response.status().as_u16(), 301 | 308);
        // A page that has moved for good is not told where to go on to.
        let is_to_login = (is_temporary || target.query().is_some())
            && is_login_url(&target)
            && !is_login_url(url);
        return (
            if is_to_login { Sight::RedirectToLogin } else { Sight::Nothing },
            Content::default(),
        );
    }
    let body = response.body();
    if !response.status().is_success() || body.is_empty() {
        return (Sight::Nothing, Content::default());
    }
    let glance = Glance::at(media_type(response).as_deref(), body, READ_TEXT);
    let is_shell = render.is_some() && glance.as_ref().is_some_and(|it| it.needs_script(body));
    let needs_browser = is_shell || render == Some(Render::Always) && glance.is_some();
    // An application has the same shell for all its pages, and that is no sign of an outage.
    let telling = glance.as_ref().filter(|glance| !is_shell || glance.password_fields > 0);
    let sight = telling.map_or(Sight::Nothing, |glance| of_page(url, body, glance));
    let mut content = Content::new(body, glance);
    content.needs_browser = needs_browser;
    (sight, content)
}

pub(super) fn content_of_dom(dom: &str) -> Content {
    Content::new(dom.as_bytes(), Glance::at(Some(super::DOM_TYPE), dom.as_bytes(), READ_TEXT))
}

fn of_page(url: &Url, body: &[u8], glance: &Glance) -> Sight {
    let is_short = glance.text.len() < SHORT_TEXT;
    Sight::Page {
        text: match glance.text.len() > MAX_TEXT {
            true => xxh3_64(body),
            false if is_short => xxh3_64(&without_tokens(&glance.text)),
            false => xxh3_64(&glance.text),
        },
        template: template(body),
        is_short,
        // A form to sign up or to change a password has more than one.
        asks_for_password: glance.password_fields == 1 && !is_login_url(url),
    }
}

/// A notice may show the time, or the id of the request: a long word with several digits.
fn without_tokens(text: &[u8]) -> Vec<u8> {
    let is_token =
        |word: &[u8]| word.len() >= 8 && word.iter().filter(|it| it.is_ascii_digit()).count() >= 3;
    let mut kept = Vec::with_capacity(text.len());
    for word in text.split(u8::is_ascii_whitespace).filter(|word| !is_token(word)) {
        kept.extend_from_slice(word);
    }
    kept
}

fn template(html: &[u8]) -> u32 {
    let start = &html[..html.len().min(TEMPLATE)];
    let title = start.windows(6).position(|tag| tag.eq_ignore_ascii_case(b"<title"));
    xxh3_64(&start[..title.unwrap_or(start.len())]) as u32
}
