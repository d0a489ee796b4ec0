//! The store that many workers share.

mod clock;
mod frontier;
mod handle;
mod hosts;
mod member;
mod script;
mod server;
mod version1;
mod writes;

pub use handle::{RedisFrontier, Worker};
pub use hosts::RedisHosts;
