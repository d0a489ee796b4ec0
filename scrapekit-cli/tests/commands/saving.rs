//! The commands that write files.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{scrapekit, site};

#[test]
fn a_crawl_is_saved_as_files_and_as_a_wacz() {
    let dir = tempfile::tempdir().unwrap();
    let origin = site::start();
    let run = |line: &str| scrapekit(&dir, line);
    run(&format!("crawl {origin}/ --dir c --delay 0")).ok();

    let files = run("export files --dir c --output-dir out --exclude last").ok().records();
    let file = format!("out/{}/index.html", origin.trim_start_matches("http://"));
    assert_eq!(files, [json!({"url": format!("{origin}/"), "file": file})]);
    assert!(fs::read_to_string(dir.path().join(file)).unwrap().starts_with("<title>=1+1"));

    let packed = run("export wacz --dir c --output a.wacz").ok().records();
    assert_eq!(packed, [json!({"file": "a.wacz", "pages": 2})]);
    assert!(fs::read(dir.path().join("a.wacz")).unwrap().starts_with(b"PK"));

    run(&format!("crawl {origin}/ --dir bare --delay 0 --no-archive")).ok();
    for (line, code, words) in [
        ("files --dir c", 2, "--output-dir"),
        ("wacz --dir c", 2, "--output"),
        ("pages --dir c --output x", 2, "for wacz"),
        ("wacz --dir c --output out", 1, "not a regular file"),
        ("wacz --dir bare --output x", 1, "--no-archive"),
        ("files --dir bare --output-dir x", 1, "--no-archive"),
    ] {
        let failed = run(&format!("export {line}"));
        assert!(failed.code == code && failed.err.contains(words), "{line}: {}", failed.err);
    }
    assert!(!dir.path().join("x").exists());
}

/// A crawl of 600 pages, in `c`.
fn many_pages() -> (tempfile::TempDir, String) {
    let origin = site::serve(|path| {
        (200, "", format!("<p>Page \u{1b}{path}{}", " word".repeat(2000)).leak())
    });
    let dir = tempfile::tempdir().unwrap();
    let urls: String = (0..600).map(|n| format!("{origin}/{n}-{}\n", "x".repeat(200))).collect();
    fs::write(dir.path().join("urls"), urls).unwrap();
    scrapekit(&dir, "crawl --input urls --dir c --delay 0").ok();
    (dir, origin)
}

fn command(dir: &tempfile::TempDir, line: &str) -> Command {
    let mut command = crate::command(dir, line);
    command.stdout(Stdio::piped());
    command
}

#[test]
#[cfg(unix)]
fn files_are_whole_whatever_happens() {
    let (dir, _) = many_pages();
    let files = |name| fs::read_dir(dir.path().join(name)).unwrap().map(|it| it.unwrap().path());
    for (line, out) in
        [("export content --dir c", "a"), ("fetch --input urls --delay 0 --markdown", "b")]
    {
        let mut child = command(&dir, &format!("{line} --output-dir {out}")).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!((child.wait().unwrap().code(), files(out).count()), (Some(0), 600), "{line}");
        assert!(fs::read_to_string(files(out).next().unwrap()).unwrap().contains(r"\u001b"));
    }

    let sizes = || files("a").map(|file| file.metadata().unwrap().len()).sum::<u64>();
    let before = sizes();
    let on_full_disk =
        "trap '' XFSZ; ulimit -f 8; exec \"$0\" export content --dir c --output-dir a";
    let run = crate::Run::of(Command::new("sh").current_dir(&dir).args([
        "-c",
        on_full_disk,
        env!("CARGO_BIN_EXE_scrapekit"),
    ]));
    assert_eq!((run.code, sizes()), (1, before), "{}", run.err);

    let mut child = command(&dir, "export content --dir c --output-dir a").spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    assert_eq!(
        (child.wait().unwrap().code(), files("a").count(), sizes()),
        (Some(130), 600, before)
    );
}

#[test]
#[cfg(unix)]
fn no_output_names_a_part_of_a_crawl() {
    let (dir, origin) = (tempfile::tempdir().unwrap(), site::start());
    scrapekit(&dir, &format!("crawl {origin} --dir c --delay 0")).ok();
    std::os::unix::fs::symlink("c/crawl.db", dir.path().join("link")).unwrap();
    for line in [
        "audit --dir c --html c/crawl.db",
        "audit --dir c --html link",
        "export wacz --dir c --output c/archive/../crawl.db-wal",
        "export files --dir c --output-dir c/archive/new",
        "keygen c/set-aside",
        &format!("fetch {origin} --output c/archive/00001.warc.gz"),
    ] {
        let run = scrapekit(&dir, line);
        assert!(run.code == 2 && run.err.contains("part of a crawl"), "{line}: {}", run.err);
    }
    scrapekit(&dir, "audit --dir c --html c/report.html").ok();
}

#[test]
#[cfg(unix)]
fn under_a_login_the_folder_is_private_and_holds_no_session() {
    use std::os::unix::fs::PermissionsExt;

    let (dir, origin) =
        (tempfile::tempdir().unwrap(), site::serve(|_| (200, "Set-Cookie: id=secret\r\n", "a")));
    for (name, flags) in [("open", ""), ("key", "-H X-Key:1"), ("bearer", "-H Authorization:1")] {
        scrapekit(&dir, &format!("crawl {origin} --dir {name} {flags}")).ok();
        let folder = dir.path().join(name);
        let archive = fs::File::open(folder.join("archive/00001.warc.gz")).unwrap();
        let archive = std::io::read_to_string(flate2::read::MultiGzDecoder::new(archive)).unwrap();
        assert_eq!(archive.contains("secret"), flags.is_empty());
        assert!(flags.is_empty() || folder.metadata().unwrap().permissions().mode() & 0o077 == 0);
    }
}
