//! Telling a page that scripts fill in from one that is merely small.

use std::sync::LazyLock;

use regex::Regex;

/// A shell may show a few words, such as "Loading".
const MAX_TEXT: usize = 80;

static PATTERNS: LazyLock<[Option<Regex>; 4]> = LazyLock::new(|| {
    [
        // What shows no text.
        r"<!--.*?-->|<script\b.*?</script|<style\b.*?</style|<title\b.*?</title|<noscript\b.*?</noscript|<[^>]*>|>",
        // A script that runs, unlike one that holds JSON.
        r#"<script\s*>|<script\s[^>]*(src\s*=|javascript|module)"#,
        // The place where a framework puts the page, or a request for JavaScript.
        r#"<(div|main)\s[^>]*\bid\s*=\s*["']?(root|app|__next|__nuxt|___gatsby|q-app)["'\s>]|<app-root\b|<noscript\b[^<]*(<[^/][^<]*)*javascript"#,
        // Content that is not text.
        r"<(img|svg|video|audio|iframe|form|input|canvas|embed|object)\b",
    ]
    .map(|pattern| Regex::new(&format!("(?is){pattern}")).ok())
});

/// Whether a page has a script and next to nothing else.
pub(super) fn is_shell(body: &[u8]) -> bool {
    let [Some(markup), Some(script), Some(mount), Some(media)] = &*PATTERNS else { return false };
    let html = String::from_utf8_lossy(body);
    let text = markup.split(&html).flat_map(str::chars).filter(|c| c.is_alphanumeric()).count();
    script.is_match(&html)
        && (text <= MAX_TEXT && mount.is_match(&html) || text == 0 && !media.is_match(&html))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_page_is_no_shell() {
        let script = "<script src=/a.js></script>";
        for (html, wanted) in [
            (format!("<title>Shop</title><div id=root></div>{script}"), true),
            (format!("<div id=\"app\">Loading…</div>{script}"), true),
            (format!("<noscript><b>Enable JavaScript</b></noscript><p>Wait{script}"), true),
            ("<body><script>if (1 > 0) render('words')</script>".into(), true),
            ("<p>Hello".into(), false),
            ("<div id=root></div>".into(), false),
            (format!("<p>Back soon</p>{script}"), false),
            (format!("<img src=cat.png>{script}"), false),
            (format!("<div id=root>{}</div>{script}", "word ".repeat(30)), false),
            ("<script type=application/ld+json>{}</script>".into(), false),
        ] {
            assert_eq!(super::is_shell(html.as_bytes()), wanted, "{html}");
        }
    }
}
