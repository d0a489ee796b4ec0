//! `--config`.

use std::fs;

use tempfile::tempdir;

use crate::{scrapekit, site};

const JOB: &str = "dir = 'c'\ndelay = 0.0\nexclude = ['/old']\nmax-pages = 1_0\npurpose = 'search'\nno-archive = true\nassets = false\n";

#[test]
fn each_command_takes_its_keys_and_a_flag_wins() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    fs::create_dir_all(dir.path().join("job/public")).unwrap();
    fs::write(dir.path().join("job/job.toml"), JOB).unwrap();
    fs::write(dir.path().join("job/public/index.html"), "<p>Hello").unwrap();
    let run = |line: &str| scrapekit(&dir, &format!("{line} --config job/job.toml")).ok();
    let outcome = |path| run(&format!("why {site}{path}")).records()[0]["outcome"].clone();
    run(&format!("crawl {site}"));
    assert!(
        dir.path().join("job/c/crawl.db").exists() && !dir.path().join("job/c/archive").exists()
    );
    assert_eq!([outcome("/old"), outcome("/last")], ["skipped", "fetched"]);
    run(&format!("crawl {site} --exclude nothing"));
    assert_eq!(outcome("/old"), "fetched");
    for line in [
        "export pages",
        "status --patterns",
        "check job/public --offline",
        &format!("fetch {site}"),
    ] {
        run(line);
    }
}

#[test]
fn a_file_is_read_as_it_was_saved() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    let text = "\u{FEFF}# für\r\nuser-agent = 'mybot'\r\npath = ['/private']\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()]
    {
        fs::write(dir.path().join("job.toml"), bytes).unwrap();
        let run = scrapekit(&dir, &format!("--config job.toml robots {site}"));
        assert_eq!(run.records()[0]["allowed"], false, "{}", run.err);
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_no_secret() {
    let dir = tempdir().unwrap();
    for (text, words) in [
        ("dealy = 2", "line 2: there is no setting 'dealy' here; the nearest is 'delay'"),
        ("max_pages = 2", "the nearest is 'max-pages'"),
        ("config = 'other.toml'", "no setting 'config'"),
        ("delay = 'soon'", "line 2: 'soon' will not do for delay: give seconds"),
        ("delay = -1", "line 2: '-1' will not do"),
        ("delay = [1]", "line 2: delay takes one number or string"),
        ("scope = 'all'", "choose from host, domain, prefix, any"),
        ("assets = 'yes'", "line 2: assets takes true or false"),
        ("header = ['Cookie: secret]", "line 2: this is not TOML"),
        ("[host.example.com]\ndelay = 1", "line 2: the settings of a host stand in a table"),
        ("[host.'https://example.com']", "line 2: \"https://example.com\" names no host"),
        ("[host.'example.com']\ntimeout = 1", "line 3: there is no setting 'timeout' here"),
        ("[host.'example.com']\nheader = 'secret'", "line 3: header takes"),
    ] {
        fs::write(dir.path().join("job.toml"), format!("dir = 'c'\n{text}")).unwrap();
        let run = scrapekit(&dir, "crawl http://127.0.0.1:9 --config job.toml");
        assert!(
            run.code == 2 && run.err.contains(words) && !run.err.contains("secret"),
            "{}",
            run.err
        );
    }
    assert_eq!(scrapekit(&dir, "status --config nowhere.toml").code, 2);
    assert!(!dir.path().join("c").exists());
}

#[test]
fn a_hosts_table_holds_for_that_host() {
    let dir = tempdir().unwrap();
    let site = site::serve_by_head(|_, head| {
        match head.iter().any(|line| line.eq_ignore_ascii_case("x-key: 1")) {
            true => (200, "", "<a href=/a></a><a href=/b></a>"),
            false => (404, "", ""),
        }
    });
    let job =
        "delay = '1h'\n[host.'127.0.0.1']\ndelay = 0\nmax-pages-per-host = 2\nheader = 'X-Key: 1'";
    fs::write(dir.path().join("job.toml"), job).unwrap();
    scrapekit(&dir, &format!("crawl {site} --dir c --config job.toml")).ok();
    let status = &scrapekit(&dir, "status --dir c").records()[0];
    assert_eq!([&status["fetched"], &status["queued"], &status["client_errors"]], [2, 1, 0]);
}
