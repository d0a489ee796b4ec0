//! Every parser behind one interface, so that each pays the same for it.

use fast_robots::{ParseOptions, RobotsMatcher, RobotsTxt};

/// The rules for one crawler: whether it may fetch a path.
pub type Check<'a> = Box<dyn Fn(&str) -> bool + 'a>;

/// A way from a file and a product token to verdicts. A file that it refuses allows everything.
#[derive(Clone, Copy)]
pub struct Parser {
    pub name: &'static str,
    pub compile: for<'a> fn(&'a [u8], &'a str) -> Check<'a>,
    /// False if it keeps nothing, and reads the file again for each check.
    pub keeps_rules: bool,
}

/// Ours comes first.
pub const PARSERS: [Parser; 6] = [
    Parser { name: "robots-rfc9309", compile: ours, keeps_rules: true },
    Parser { name: "texting_robots", compile: texting, keeps_rules: true },
    Parser { name: "robotxt", compile: robotxt, keeps_rules: true },
    Parser { name: "fast-robots", compile: fast, keeps_rules: true },
    Parser { name: "fast-robots, compiled", compile: fast_compiled, keeps_rules: true },
    Parser { name: "robotstxt", compile: robotstxt, keeps_rules: false },
];

fn ours<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let rules = robots_rfc9309::Robots::parse(file).for_agent(agent);
    Box::new(move |path| rules.allows(path))
}

fn texting<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let Ok(robot) = texting_robots::Robot::new(agent, file) else { return Box::new(|_| true) };
    Box::new(move |path| robot.allowed(path))
}

fn robotxt<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let robots = robotxt::Robots::parse(file, agent);
    Box::new(move |path| robots.is_allowed(path))
}

fn fast_parse(file: &[u8]) -> Option<RobotsTxt<'_>> {
    RobotsTxt::parse_bytes_with_options(file, ParseOptions { max_bytes: None }).ok()
}

fn fast<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let Some(robots) = fast_parse(file) else { return Box::new(|_| true) };
    Box::new(move |path| robots.is_allowed(agent, path))
}

self_cell::self_cell! {
    struct Compiled<'a> {
        owner: RobotsTxt<'a>,
        #[covariant]
        dependent: RobotsMatcher,
    }
}

fn fast_compiled<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let Some(robots) = fast_parse(file) else { return Box::new(|_| true) };
    let compiled = Compiled::new(robots, |robots| robots.matcher());
    Box::new(move |path| compiled.borrow_dependent().is_allowed(agent, path))
}

fn robotstxt<'a>(file: &'a [u8], agent: &'a str) -> Check<'a> {
    let text = String::from_utf8_lossy(file);
    Box::new(move |path| {
        robotstxt::DefaultMatcher::default().one_agent_allowed_by_robots(&text, agent, path)
    })
}
