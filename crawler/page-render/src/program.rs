//! Finding a browser.

use std::path::{Path, PathBuf};

use crate::Error;

/// The headless shell is first, since it takes about half the time.
const CANDIDATES: [&str; 12] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "headless_shell",
    "/usr/lib64/chromium-browser/headless_shell",
    "chromium",
    "google-chrome-stable",
    "google-chrome",
    "chromium-browser",
    "chrome",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// Chromium or Chrome, on this machine.
#[derive(Clone, Debug)]
pub struct Program(PathBuf);

impl Program {
    /// The one that is `named`, or else the first on the `PATH` or in the usual places. Nothing is run.
    ///
    /// # Errors
    /// If there is none.
    pub fn find(named: Option<&Path>) -> Result<Self, Error> {
        let found = match named {
            Some(path) => which::which(path).map_err(|_| Error::NotAProgram(path.into())),
            None => CANDIDATES.iter().find_map(|it| which::which(it).ok()).ok_or(Error::NoBrowser),
        };
        found.map(Self)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether a browser runs in its sandbox. It does, except for root, where that cannot work.
    pub fn has_sandbox() -> bool {
        #[cfg(unix)]
        return !rustix::process::geteuid().is_root();
        #[cfg(not(unix))]
        true
    }
}
