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
mod sharing;
mod signing;
mod site;
mod summary;

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde_json::Value;

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = isolated(command).output().unwrap();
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

/// With no proxy, and a pace of its own.
fn isolated(command: &mut Command) -> &mut Command {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let state = Path::new(env!("CARGO_TARGET_TMPDIR")).join("state");
    let own = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Relaxed));
    let names = std::env::vars().map(|(name, _)| name);
    let proxies = names.filter(|name| name.to_lowercase().ends_with("_proxy"));
    proxies
        .fold(command, |command, name| command.env_remove(name))
        .env("XDG_STATE_HOME", state.join(own))
}

/// The command in `dir`, with the words of `line` as its arguments.
fn command(dir: impl AsRef<Path>, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
    command.current_dir(dir).env_remove("GITHUB_STEP_SUMMARY").args(line.split_whitespace());
    isolated(&mut command);
    command
}

fn scrapekit(dir: impl AsRef<Path>, line: &str) -> Run {
    Run::of(&mut command(dir, line))
}
