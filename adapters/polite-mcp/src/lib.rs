#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cache;
mod links;
mod reader;
mod reading;
mod server;
mod tools;
mod trouble;

pub use server::Server;
