//! Before a command writes files.

use std::path::Path;

use scrapekit_body::PartialFile;

use crate::failure::{Failure, INTERRUPTED};
use crate::runtime;

/// Refuses a file or a folder that is a part of a crawl.
pub(crate) fn check(path: &Path) -> Result<(), Failure> {
    polite_crawl::check_output(path).map_err(|cause| Failure::uncreatable(path, cause))
}

/// Likewise, and from now on Ctrl-C or SIGTERM ends the process and leaves no file half written.
pub(crate) fn prepare(path: &Path) -> Result<(), Failure> {
    check(path)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .map_err(Failure::fatal)?;
    let interruption = {
        let _entered = runtime.enter();
        runtime::interruption()
    };
    let watch = move || {
        runtime.block_on(interruption);
        PartialFile::abandon_all();
        std::process::exit(INTERRUPTED.into())
    };
    std::thread::Builder::new().spawn(watch).map(drop).map_err(Failure::fatal)
}

/// Writes a file that the user has named.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    PartialFile::create(path)
        .and_then(|file| file.fill(bytes))
        .map_err(|cause| Failure::unwritable(path, cause))
}
