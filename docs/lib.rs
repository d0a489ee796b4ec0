//! Compiles and runs the Rust examples of the README and the manual.

macro_rules! pages {
    ($($name:ident = $path:literal;)+) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )+};
}

pages! {
    readme = "../README.md";
    agents = "agents.md";
    crawling = "crawling.md";
    extracting = "extracting.md";
    fetching = "fetching.md";
    fleet = "fleet.md";
    middleware = "middleware.md";
    politeness = "politeness.md";
    purposes = "purposes.md";
    rendering = "rendering.md";
    robots = "robots.md";
    signing = "signing.md";
}
