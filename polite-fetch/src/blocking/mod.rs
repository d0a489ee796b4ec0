//! The blocking fetcher.

mod fetcher;
mod permit;
mod transport;

pub use fetcher::Fetcher;
pub use transport::Transport;
