//! Reading a user's file whose parser limits its size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::failure::Failure;

/// Reads at most one byte over `max_size`, which is enough for the parser to refuse the file.
pub(crate) fn read(path: &Path, max_size: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_size as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Failure::unreadable(path, cause))?;
    Ok(bytes)
}
