//! Where an output may go.

use std::io;
use std::path::Path;

/// What a crawl keeps in its folder, beside the files whose names start with that of its database.
const OWN: [&str; 3] = ["crawl.lock", "archive", "set-aside"];
const DATABASE: &str = "crawl.db";

/// Refuses a file or a folder to write that is a part of any crawl, also through symbolic links.
///
/// # Errors
/// [`io::ErrorKind::PermissionDenied`] if it is one.
pub fn check_output(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let resolve =
        |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    let real = path.ancestors().find_map(resolve).unwrap_or_default();
    let is_own = |part: &&Path| {
        let name = part.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        (name.starts_with(DATABASE) || OWN.contains(&&*name))
            && part.with_file_name(DATABASE).is_file()
    };
    match real.ancestors().find(is_own) {
        Some(_) => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it is a part of a crawl; choose another name",
        )),
        None => Ok(()),
    }
}

/// Adds the path to an error's message.
#[cfg(any(feature = "mirror", feature = "wacz"))]
pub(crate) fn at(path: &Path, cause: &io::Error) -> crate::Error {
    crate::Error::Output(io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))
}
