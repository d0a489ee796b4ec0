//! Obeys robots.txt with an HTTP client of your own: `cargo run --example verdict`.

use robots_rfc9309::{Access, Robots, Rules};

const FILE: &str = "User-agent: *\nDisallow: /docs\nAllow: /docs/public\n";

/// `None` means that the site is closed for now.
fn rules_after(status: Option<u16>, body: &str) -> Option<Rules> {
    match Access::after(status) {
        Access::Obey => Some(Robots::parse(body).for_agent("mybot/2.1")),
        Access::AllowAll => Some(Rules::default()),
        Access::Closed => None,
    }
}

fn main() {
    for status in [200, 404, 503] {
        let Some(rules) = rules_after(Some(status), FILE) else {
            println!("robots.txt answers {status}: fetch nothing, ask again later");
            continue;
        };
        for path in ["/docs/internal", "/docs/public/a"] {
            let verdict = rules.verdict(path);
            let why = verdict.rule().map_or("no rule".into(), |rule| rule.to_string());
            println!(
                "robots.txt answers {status}: {path} allowed: {} ({why})",
                verdict.is_allowed()
            );
        }
    }
}
