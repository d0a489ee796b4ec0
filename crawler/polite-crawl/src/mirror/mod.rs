//! Bodies as files, laid out as `HOST/PATH`.

mod folder;
mod layout;
mod name;

pub use folder::Mirror;
