//! The store, on real files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use polite_fetch::{HostStore, Processes};
use polite_local::LocalPacing;
use tempfile::tempdir;

const LONG: Duration = Duration::from_secs(600);

fn files(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir.join("pace")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn no_swap_is_lost_between_stores() {
    let dir = tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let store = LocalPacing::in_dir(&dir);
                for _ in 0..100 {
                    while let (old, _) = store.load("a.test").unwrap()
                        && !store.swap("a.test", &old, &[&old[..], b"."].concat(), LONG).unwrap()
                    {
                    }
                }
            });
        }
    });
    assert_eq!(LocalPacing::in_dir(&dir).load("a.test").unwrap().0.len(), 400);
}

#[test]
fn what_has_expired_leaves_the_disk() {
    let dir = tempdir().unwrap();
    let store = LocalPacing::in_dir(&dir);
    for number in 0..1000 {
        let keep = if number == 7 { LONG } else { Duration::ZERO };
        assert!(store.swap(&format!("{number}.test"), &[], b"pace", keep).unwrap());
    }
    assert_eq!(["7.test", "8.test"].map(|host| store.load(host).unwrap().0), [&b"pace"[..], b""]);
    drop(store);
    let left: Vec<u8> = files(dir.path()).iter().flat_map(|it| fs::read(it).unwrap()).collect();
    assert!(left.len() < 50 && left.ends_with(b"pace"), "{left:?}");
}

#[test]
fn a_process_runs_until_its_store_is_dropped() {
    let dir = tempdir().unwrap();
    let [one, two] = [(); 2].map(|()| LocalPacing::in_dir(&dir));
    let number = one.own();
    one.load("a.test").unwrap();
    assert!(two.is_running(number));
    drop(one);
    assert!(!two.is_running(number));
}

#[test]
fn a_damaged_or_deleted_folder_starts_afresh() {
    let dir = tempdir().unwrap();
    let store = LocalPacing::in_dir(&dir);
    assert!(store.swap("a.test", &[], b"pace", LONG).unwrap());
    let file = files(dir.path()).into_iter().find(|it| it.metadata().unwrap().len() > 0).unwrap();
    let sound = fs::read(&file).unwrap();
    for at in 0..sound.len() {
        let mut flipped = sound.clone();
        flipped[at] ^= 0xFF;
        for damaged in [&flipped[..], &sound[..at]] {
            fs::write(&file, damaged).unwrap();
            assert!(store.swap("a.test", &[], b"new", LONG).unwrap());
            assert_eq!(store.load("a.test").unwrap().0, b"new");
        }
    }
    fs::remove_dir_all(dir.path().join("pace")).unwrap();
    assert!(store.swap("a.test", &[], b"new", LONG).unwrap());
    assert!(LocalPacing::in_dir(&dir).is_running(store.own()));
}

#[test]
fn a_failure_is_told_once() {
    let (file, warnings) = (tempfile::NamedTempFile::new().unwrap(), Arc::new(AtomicU32::new(0)));
    let count = Arc::clone(&warnings);
    let store = LocalPacing::in_dir(&file).on_failure(move |_| _ = count.fetch_add(1, SeqCst));
    assert!(store.load("a.test").is_err() && store.swap("a.test", &[], b"x", LONG).is_err());
    assert_eq!(warnings.load(SeqCst), 1);
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;

    let dir = tempdir().unwrap();
    fs::create_dir(dir.path().join("pace")).unwrap();
    let store = LocalPacing::in_dir(&dir);
    store.swap("a.test", &[], b"pace", LONG).unwrap();
    for path in files(dir.path()).into_iter().chain([dir.path().join("pace")]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
