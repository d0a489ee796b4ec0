//! The progress display. A log gets it as a line now and then.

use std::fmt::Display;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};

use crate::output::{clean, say};

const LOG_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct Progress {
    bar: ProgressBar,
    /// Whether its detail follows each request.
    pub(crate) shows_requests: bool,
}

impl Progress {
    pub(crate) fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        let template = "{spinner} {elapsed:>3} {prefix}\n      {wide_msg}";
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        if bar.is_hidden() {
            let bar = bar.downgrade();
            // The work can do without it.
            let _ =
                thread::Builder::new().spawn(move || log(&bar, || thread::sleep(LOG_EVERY), say));
        } else {
            bar.enable_steady_tick(Duration::from_millis(150));
        }
        Self { shows_requests: !bar.is_hidden(), bar }
    }

    /// A crawl knows better than its last request what it waits for.
    pub(crate) fn of_crawl() -> Self {
        Self { shows_requests: false, ..Self::start() }
    }

    /// For a command that shows none.
    pub(crate) fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), shows_requests: false }
    }

    pub(crate) fn figures(&self, figures: impl Display) {
        self.bar.set_prefix(figures.to_string());
    }

    /// The second line: what the work is waiting for.
    pub(crate) fn detail(&self, detail: impl Display) {
        self.bar.set_message(clean(&detail.to_string()).into_owned());
    }

    pub(crate) fn say(&self, message: impl Display) {
        self.aside(|| say(message));
    }

    /// Takes the display off the screen while `print` runs.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub(crate) fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

/// Writes the display as one line after each wait. An idle command stays silent.
fn log(bar: &WeakProgressBar, mut wait: impl FnMut(), mut write: impl FnMut(String)) {
    let mut last = String::new();
    loop {
        wait();
        let Some(bar) = bar.upgrade().filter(|bar| !bar.is_finished()) else { return };
        let display = format!("{}\n{}", bar.prefix(), bar.message());
        let line = display.trim().lines().map(str::trim).collect::<Vec<_>>().join("; ");
        if std::mem::replace(&mut last, line.clone()) != line {
            write(line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_a_line_when_there_is_news() {
        let (progress, mut waits, mut lines) = (Progress::hidden(), 0, Vec::new());
        let wait = || {
            waits += 1;
            match waits {
                2 => progress.figures("3 fetched\n      --delay 1 s"),
                4 => progress.detail("waiting for a.test"),
                6 => progress.finish(),
                _ => {}
            }
        };
        log(&progress.bar.downgrade(), wait, |line| lines.push(line));
        assert_eq!(lines, ["3 fetched; --delay 1 s", "3 fetched; --delay 1 s; waiting for a.test"]);
    }
}
