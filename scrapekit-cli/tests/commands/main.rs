//! The binary, used as from a shell, against sites on loopback.

mod check;
mod config;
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

/// Runs the command in `dir`, with the words of `line` as its arguments.
fn scrapekit(dir: impl AsRef<Path>, line: &str) -> Run {
    Run::of(
        Command::new(env!("CARGO_BIN_EXE_scrapekit"))
            .current_dir(dir)
            .args(line.split_whitespace()),
    )
}
