#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod error;
mod process;
mod program;
mod renderer;
mod request;
mod session;
mod tab;
mod traffic;

pub use error::{Error, Trouble};
pub use program::Program;
pub use renderer::{Network, Page, Rendered, Renderer};
pub use request::{Kind, Reply, Request};
