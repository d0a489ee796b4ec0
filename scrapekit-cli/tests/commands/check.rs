//! `check`: its arguments, formats and exit statuses.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{scrapekit, site};

/// A temporary folder that holds `site/` with these files.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempdir().unwrap();
    fs::create_dir(dir.path().join("site")).unwrap();
    for (name, text) in files {
        fs::write(dir.path().join("site").join(name), text).unwrap();
    }
    dir
}

#[test]
fn a_broken_link_fails_and_an_unverified_one_only_if_strict() {
    let site = site::start();
    let check = |flags: &str| scrapekit(".", &format!("check {site} --offline --delay 0 {flags}"));
    let run = check("");
    assert_eq!(run.code, 1, "{}", run.err);
    let broken: Vec<_> = run.records().into_iter().filter(|r| r["verdict"] == "broken").collect();
    assert_eq!(broken.len(), 1, "{}", run.out);
    assert_eq!(
        (&broken[0]["to"], &broken[0]["status"]),
        (&json!(format!("{site}/old")), &json!(404))
    );
    assert!(run.err.contains("1 broken, 2 unverified, 1 left out"), "{}", run.err);
    assert_eq!(check("--exclude old").ok().records().len(), 2);
    assert_eq!(check("--exclude old --strict").code, 1);

    let annotations = check("--format github").out;
    assert!(annotations.starts_with("::error title=broken link::"), "{annotations}");
    assert!(annotations.contains("\n::warning title=unverified link::"), "{annotations}");
    assert!(!check("--format github --strict").out.contains("::warning"));
}

#[test]
fn a_wrong_call_names_its_cause() {
    let dir = folder(&[("index.html", "")]);
    for (arguments, cause) in [
        ("", "URL|FOLDER"),
        ("public", "no such folder"),
        ("./public/", "no such folder"),
        ("site/index.html", "is a file"),
        ("site http://127.0.0.1:1/", "together with URLs"),
        ("site .", "only one folder"),
        ("http://127.0.0.1:1/ --base http://127.0.0.1:1/", "no folder is given"),
        ("site --base nowhere", "--base: "),
        ("site --max-depth 1", "--max-depth is for a site"),
        ("site --input site/index.html", "--input is for a site"),
        ("site --exclude (", "("),
    ] {
        let run = scrapekit(&dir, &format!("check --offline {arguments}"));
        assert_eq!((run.code, &*run.out), (2, ""), "{arguments}: {}", run.err);
        assert!(run.err.contains(cause), "{arguments}: {}", run.err);
    }
}

#[test]
fn a_bad_line_in_the_list_fails() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    fs::write(dir.path().join("urls"), format!("{site}/small\nhttp://[oops\n")).unwrap();
    let run = scrapekit(&dir, "check --input urls --offline --delay 0");
    assert_eq!((run.code, &*run.out), (1, ""));
    assert!(run.err.contains("line 2") && run.err.contains("on 1 page"), "{}", run.err);
}

#[test]
fn a_check_that_saw_little_says_so() {
    let (dir, site) = (folder(&[]), site::start());
    let warnings =
        |arguments: &str| scrapekit(&dir, &format!("check {arguments} --offline --delay 0")).err;
    assert!(warnings(&format!("{site}/private")).contains("no page could be checked"));
    assert!(warnings(&format!("{site} --max-pages 1")).contains("page limit cut the check short"));
}

#[test]
fn text_groups_the_findings_by_target() {
    let footer = "<a href=gone.html>Gone</a>\n".repeat(5);
    let dir = folder(&[("index.html", &format!("<img src=a.png>\n{footer}"))]);
    let run = scrapekit(&dir, "check site --offline --format text");
    let lines: Vec<_> = run.out.lines().collect();
    assert!(
        lines[0].starts_with("broken: ") && lines[0].ends_with("gone.html (5 links)"),
        "{}",
        run.out
    );
    assert!(
        lines[2].ends_with("index.html:2  \"Gone\"") && lines[5] == "  and 2 more",
        "{}",
        run.out
    );
    assert_eq!(lines.last(), Some(&"6 links on 1 page: 6 broken (2 targets), 0 unverified."));
    assert_eq!((run.code, &*run.err), (1, ""));
}

#[cfg(unix)]
#[test]
fn a_sites_text_stays_text() {
    let page = "<a href=gone>=1 | `x` &lt;img src=x> [a](b) 5%0A \u{1b}[2J</a>";
    let dir = folder(&[("a,b:c\n::stop.html", page)]);
    let print =
        |format: &str| scrapekit(&dir, &format!("check ./site --offline --format {format}")).out;
    for format in ["text", "jsonl", "csv", "markdown", "github"] {
        assert!(!print(format).contains('\u{1b}'), "{format}");
    }
    let csv = print("csv");
    assert!(
        csv.starts_with("\u{FEFF}from,to,verdict,reason,status,line,text,cause\r\n")
            && csv.contains(",'=1 "),
        "{csv}"
    );
    let markdown = print("markdown");
    let row = markdown.lines().find(|line| line.starts_with("| broken")).unwrap();
    assert!(
        row.matches('|').count() == 6 && !row.contains("<img") && !row.contains("[a]"),
        "{row}"
    );
    let github = print("github");
    assert!(
        github.starts_with("::error file=site/a%2Cb%3Ac%0A%3A%3Astop.html,line=1,title="),
        "{github}"
    );
    assert!(github.lines().count() == 1 && github.contains("5%250A"), "{github}");
}

#[test]
fn markdown_fits_in_a_jobs_summary() {
    let page: String =
        (0..2000).map(|n| format!("<a href='#{n}{}'></a>", "|".repeat(200))).collect();
    let dir = folder(&[("index.html", &page)]);
    let out = scrapekit(&dir, "check site --offline --format markdown").out;
    assert!(
        out.len() < 1 << 20 && out.contains("2000 broken") && out.contains("There is no room for")
    );
}

#[test]
fn a_closed_pipe_does_not_hide_a_failure() {
    let dir = folder(&[("index.html", "<a href=gone></a>")]);
    for format in ["text", "jsonl", "csv", "markdown", "github"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
        command.current_dir(&dir).args(["check", "site", "--offline", "--format", format]);
        assert_eq!(command.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(1));
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_no_temporary_folder() {
    let temporary = tempdir().unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let seed = format!("http://{}/", listener.local_addr().unwrap());
    let child = Command::new(env!("CARGO_BIN_EXE_scrapekit"))
        .args(["check", &seed, "--proxy", "", "--delay", "60"])
        .env("TMPDIR", temporary.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let request = listener.accept().unwrap();
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    drop(request);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(130), 0));
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn no_format_prints_a_command_to_a_runner() {
    let dir = folder(&[("index.html", "<a href='gone###[group]'>##[error]stop</a>")]);
    for format in ["text", "jsonl", "csv", "markdown", "github"] {
        let run = scrapekit(&dir, &format!("check site --offline --format {format}"));
        assert!(run.out.contains("stop") && !(run.out + &run.err).contains("##["), "{format}");
    }
    assert_eq!(scrapekit(&dir, "check site --offline").records()[0]["text"], "##[error]stop");
}

#[test]
fn annotations_come_with_the_jobs_summary() {
    let dir =
        folder(&[("index.html", "<a href=a#by-script>a</a><a href=a#typo>b</a>"), ("a.html", "")]);
    fs::write(dir.path().join("summary"), "earlier\n").unwrap();
    fs::write(dir.path().join("links.toml"), "exclude = ['#by-script$']").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
    command.args("check site --offline --format github --config links.toml".split(' '));
    let run = crate::Run::of(command.current_dir(&dir).env("GITHUB_STEP_SUMMARY", "summary"));
    assert_eq!((run.code, run.out.lines().count()), (1, 1), "{}", run.out);
    let summary = fs::read_to_string(dir.path().join("summary")).unwrap();
    assert!(
        summary.starts_with("earlier\n## Link check\n") && summary.contains("| `site/a#typo` |"),
        "{summary}"
    );
}
