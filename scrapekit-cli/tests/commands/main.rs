//! The binary, used as from a shell, against sites on loopback.

mod check;
mod config;
mod copy;
mod crawl;
mod diff;
mod extract;
mod fetch;
mod fixtures;
mod grown_fixtures;
mod kill;
mod layering;
mod manual;
mod migration;
mod purposes;
mod render;
mod report;
mod saving;
#[path = "../../../crawler/crawl-frontier/tests/redis/server.rs"]
mod server;
mod signing;
mod site;
mod summary;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let proxies = std::env::vars()
            .map(|(name, _)| name)
            .filter(|name| name.to_lowercase().ends_with("_proxy"));
        let output =
            proxies.fold(command, |command, name| command.env_remove(name)).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.err);
        self
    }

    fn records(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The DOM of a local file once it has loaded, in a browser that can resolve no name.
#[cfg(unix)]
fn chromium(file: &Path, flags: &str) -> String {
    use std::os::unix::fs::MetadataExt;

    let profile = tempfile::tempdir().unwrap();
    let is_root = profile.path().metadata().unwrap().uid() == 0;
    let flags = format!(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync \
         --disable-component-update --user-data-dir=. --dump-dom {flags}"
    );
    let mut chromium = Command::new("chromium");
    chromium.current_dir(&profile).args(flags.split(' ')).args(is_root.then_some("--no-sandbox"));
    Run::of(chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND").arg(file)).ok().out
}

/// Runs the command in `dir`, with the words of `line` as its arguments.
fn scrapekit(dir: impl AsRef<Path>, line: &str) -> Run {
    Run::of(
        Command::new(env!("CARGO_BIN_EXE_scrapekit"))
            .current_dir(dir)
            .env_remove("GITHUB_STEP_SUMMARY")
            .args(line.split_whitespace()),
    )
}
