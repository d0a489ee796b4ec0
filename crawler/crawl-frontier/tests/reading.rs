//! Reading a folder changes nothing, and sees one state of it.

use std::fs;
use std::path::Path;

use crawl_frontier::{Folder, FolderReader, Frontier};
use tempfile::tempdir;

fn write(dir: &Path, value: &str) -> Folder {
    let mut folder = Folder::open(dir).unwrap();
    folder.keep_note("note", value, true).unwrap();
    folder.commit().unwrap();
    folder
}

fn note(reader: &FolderReader) -> String {
    reader.note("note").unwrap().unwrap()
}

fn files(dir: &Path) -> Vec<(String, Vec<u8>)> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

/// A copy of a running crawl, with a commit that only its log has.
fn copy_without_index(to: &Path) {
    let dir = tempdir().unwrap();
    let _running = write(dir.path(), "first");
    for name in ["crawl.db", "crawl.db-wal"] {
        fs::copy(dir.path().join(name), to.join(name)).unwrap();
    }
}

fn finished(dir: &Path) {
    drop(write(dir, "first"));
}

#[test]
fn reading_leaves_the_files_as_they_are() {
    for prepare in [finished, copy_without_index] {
        let dir = tempdir().unwrap();
        prepare(dir.path());
        let before = files(dir.path());
        assert_eq!(note(&FolderReader::open(&dir).unwrap()), "first");
        assert!(files(dir.path()) == before);
    }
}

#[test]
#[cfg(unix)]
fn a_snapshot_outlasts_the_crawls_that_start_after_it() {
    for prepare in [finished, copy_without_index] {
        let dir = tempdir().unwrap();
        prepare(dir.path());
        let reader = FolderReader::open(&dir).unwrap();
        // Enough for a checkpoint.
        drop(write(dir.path(), &"x".repeat(17 << 20)));
        drop(write(dir.path(), "last"));
        assert_eq!(note(&reader), "first");
        assert_eq!(note(&FolderReader::open(&dir).unwrap()), "last");
        drop(reader);
    }
}

#[test]
fn a_writer_that_ignores_the_lock_is_noticed() {
    let dir = tempdir().unwrap();
    finished(dir.path());
    let reader = FolderReader::open(&dir).unwrap();
    let other = rusqlite::Connection::open(dir.path().join("crawl.db")).unwrap();
    other.execute("UPDATE notes SET value = hex(zeroblob(9000))", ()).unwrap();
    drop(other);
    assert!(reader.note("note").unwrap_err().to_string().contains("read it again"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_reader_leaves_the_locks_of_a_crawl_in_its_process() {
    use std::os::unix::fs::MetadataExt;

    let dir = tempdir().unwrap();
    let _running = write(dir.path(), "first");
    drop(FolderReader::open(&dir).unwrap());
    assert!(Folder::open(&dir).is_err());
    let inode = format!(":{} ", fs::metadata(dir.path().join("crawl.db")).unwrap().ino());
    // The list may skip a line while other locks come and go.
    assert!((0..10).any(|_| fs::read_to_string("/proc/locks").unwrap().contains(&inode)));
}

#[test]
#[cfg(unix)]
fn a_name_is_never_a_uri() {
    let home = tempdir().unwrap();
    let dir = home.path().join("file:x?mode=memory#%41 é");
    finished(&dir);
    assert_eq!(note(&FolderReader::open(&dir).unwrap()), "first");
}
