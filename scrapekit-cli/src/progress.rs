//! The progress display. It shows only on a terminal.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{clean, say};

#[derive(Clone, Debug)]
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        let template = "{spinner} {elapsed:>3} {prefix}\n      {wide_msg}";
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(150));
        }
        Self(bar)
    }

    /// For a command that shows none.
    pub(crate) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub(crate) fn figures(&self, figures: impl Display) {
        if !self.0.is_hidden() {
            self.0.set_prefix(figures.to_string());
        }
    }

    /// The second line: what the work is waiting for.
    pub(crate) fn detail(&self, detail: impl Display) {
        if !self.0.is_hidden() {
            self.0.set_message(clean(&detail.to_string()).into_owned());
        }
    }

    pub(crate) fn say(&self, message: impl Display) {
        self.aside(|| say(message));
    }

    /// Takes the display off the screen while `print` runs.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub(crate) fn finish(&self) {
        self.0.finish_and_clear();
    }
}
