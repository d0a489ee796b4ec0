//! Parses a session's URLs. Half of that work is the host's name, which they all share.

use url::{ParseError, Position, Url};

/// The first URL that was parsed on the origin in use.
#[derive(Debug, Default)]
pub(super) struct LastOrigin(Option<Url>);

impl LastOrigin {
    pub(super) fn parse(&mut self, text: &str) -> Result<Url, ParseError> {
        let joined = self
            .0
            .as_ref()
            .and_then(|last| last.join(text.strip_prefix(&last[..Position::BeforePath])?).ok());
        match joined.filter(|url| url.as_str() == text) {
            Some(url) => Ok(url),
            None => Ok(self.0.insert(text.parse()?).clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_parser() {
        let mut origin = super::LastOrigin::default();
        for rest in ["/a?b", "/c", "//b.test/", ":81/", ".b/", "/d e", "", "[", "/"] {
            let text = format!("http://a.test{rest}");
            assert_eq!(origin.parse(&text), text.parse());
        }
    }
}
