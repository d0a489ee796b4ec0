//! Where a crawl is kept: in a folder, or in a folder and a frontier that workers share.

mod domains;
mod files;
mod fleet;
mod interface;
mod local;
mod logins;
pub(crate) mod notes;
mod open;
mod shared;
mod version1;

pub(crate) use domains::Domains;
pub use fleet::FleetManners;
pub(crate) use interface::Store;
pub(crate) use logins::Logins;
pub(crate) use open::{Opened, open, open_to_read, repeats_a_seed};
