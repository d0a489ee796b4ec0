//! Measures robots-rfc9309 beside other parsers. `bench/README.md` has the method.

pub mod corpus;
pub mod generated;
pub mod parser;
pub mod workload;
