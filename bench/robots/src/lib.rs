//! Measures robots-rfc9309 beside other parsers. `docs/robots.md` has the method and the results.

pub mod corpus;
pub mod generated;
pub mod parser;
pub mod workload;
