//! What the user says about one request.

use polite_fetch::Intent;

/// Settings for one request. Put them in its extensions.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Options {
    repeatable: Option<bool>,
    follows: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { repeatable: None, follows: true }
    }
}

impl Options {
    /// Whether it may be retried. By default, it may if its method is idempotent.
    pub fn repeatable(self, repeatable: bool) -> Self {
        Self { repeatable: Some(repeatable), ..self }
    }

    /// Whether its redirects are followed, as they are by default.
    pub fn follow_redirects(self, follows: bool) -> Self {
        Self { follows, ..self }
    }

    pub(crate) fn apply(extensions: &http::Extensions, intent: Intent) -> Intent {
        let options = extensions.get::<Self>().copied().unwrap_or_default();
        let intent = intent.follow_redirects(options.follows);
        match options.repeatable {
            Some(repeatable) => intent.repeatable(repeatable),
            None => intent,
        }
    }
}
