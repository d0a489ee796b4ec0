//! Which crate may depend on which.

use std::process::Command;

use serde_json::Value;

#[test]
fn no_crate_depends_on_a_forbidden_neighbour() {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    for leaf in ["page-links", "page-content", "crawl-frontier", "scrapekit-wire", "warc-archive"] {
        assert!(packages.iter().any(|package| package["name"] == leaf), "{leaf} is not checked");
    }
    for package in packages {
        let name = package["name"].as_str().unwrap();
        let allowed: &[&str] = match name {
            "scrapekit-cli" | "scrapekit-manual" => continue,
            "polite-fetch" => &[
                "robots-rfc9309",
                "host-throttle",
                "scrapekit-retry-policy",
                "scrapekit-wire",
                "scrapekit-body",
                "scrapekit-cookies",
                "scrapekit-signing",
            ],
            "polite-crawl" => &[
                "polite-fetch",
                "polite-redis",
                "page-links",
                "page-render",
                "crawl-frontier",
                "warc-archive",
                "scrapekit-body",
            ],
            "polite-mcp" => {
                &["polite-fetch", "polite-crawl", "page-content", "page-links", "robots-rfc9309"]
            }
            "polite-redis" => &["polite-fetch", "crawl-frontier"],
            "polite-middleware" | "polite-local" => &["polite-fetch"],
            _ => &[],
        };
        for dependency in package["dependencies"].as_array().unwrap() {
            let on = dependency["name"].as_str().unwrap();
            assert!(
                dependency["path"].is_null() || on == name || allowed.contains(&on),
                "{name} depends on {on}"
            );
            assert!(!["clap", "indicatif", "csv"].contains(&on), "{name} depends on {on}");
        }
    }
}

/// The names of all that a user of `package` compiles with its default features.
fn compiled_for(package: &str) -> Vec<String> {
    let arguments = ["tree", "--offline", "--edges=normal,build", "--prefix=none", "-p", package];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    tree.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect()
}

#[test]
fn the_small_crates_compile_no_runtime_html_database_or_python() {
    let runtimes = ["tokio", "mio", "async-", "smol", "futures-executor", "hyper", "reqwest"];
    let html = ["html", "markup5ever", "scraper", "selectors", "cssparser", "xml", "page-"];
    let others = ["sqlite", "redis", "frontier", "pyo3"];
    for package in ["robots-rfc9309", "host-throttle", "scrapekit-retry-policy", "polite-fetch"] {
        let compiled = compiled_for(package);
        assert_eq!(compiled[0], package);
        for name in compiled {
            let is_heavy =
                runtimes.iter().chain(&html).chain(&others).any(|part| name.contains(part));
            assert!(!is_heavy, "{package} compiles {name}");
        }
    }
}

#[test]
fn shared_pacing_compiles_no_sqlite() {
    assert!(compiled_for("polite-redis").iter().all(|name| !name.contains("sqlite")));
}
