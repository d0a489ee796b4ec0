//! Bodies as files, laid out as `HOST/PATH`.

mod folder;
mod layout;
mod name;
mod offline;
mod routes;

pub use folder::Mirror;
pub use offline::OfflineCopy;
