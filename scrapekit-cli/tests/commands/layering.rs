//! Which crate may depend on which.

use std::process::Command;

use serde_json::Value;

#[test]
fn no_crate_depends_on_a_forbidden_neighbour() {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    for leaf in ["page-links", "page-content", "crawl-frontier"] {
        assert!(packages.iter().any(|package| package["name"] == leaf), "{leaf} is not checked");
    }
    for package in packages {
        let name = package["name"].as_str().unwrap();
        let allowed: &[&str] = match name {
            "scrapekit-cli" | "scrapekit-manual" => continue,
            "polite-fetch" => &["robots-rfc9309", "host-throttle", "scrapekit-retry-policy"],
            "polite-crawl" => &["polite-fetch", "polite-redis", "page-links", "crawl-frontier"],
            "polite-redis" => &["polite-fetch", "crawl-frontier"],
            "polite-middleware" => &["polite-fetch"],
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
