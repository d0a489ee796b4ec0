//! `--render`, in a real browser.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{scrapekit, site};

const SHELL: &str = "<title>Shop</title><body><div id=app></div><script src=/app.js></script>";
const APP: &str = "fetch('/price').then(it => it.text()).then(price => {
    const route = location.hash.split('?')[0].slice(2) || 'home';
    app.innerHTML = `<h1 id=${route}>The ${route} page</h1><p>Price ${route == 'a' ? price : 0}</p><img src=/logo>
        <a href=#/a>.</a><a href=#/b>.</a><a href=#/b?from=menu>.</a><a href=/plain#there>.</a><a href=/#home>.</a>
        <${'a'} href=${location.hash.split('?')[0] || '#/'}?id=${route}></a>` + (route == 'b' ? '<' + 'a href=/gone></a>' : '');
})";

#[derive(Default)]
struct State {
    asked: Vec<String>,
    price: Option<site::Answer>,
}

struct Shop {
    origin: String,
    state: Arc<Mutex<State>>,
}

impl Shop {
    fn open() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let origin = site::serve_by_head(move |path, head| {
            let mut state = shared.lock().unwrap();
            state.asked.push(path.into());
            match path {
                "/robots.txt" => (200, "", "User-agent: *\nDisallow: /private"),
                _ if head.iter().any(|line| line.starts_with("If-None-Match")) => (304, "", ""),
                "/" => (200, "ETag: \"1\"\r\n", SHELL),
                "/app.js" => (200, "Cache-Control: no-store\r\n", APP),
                "/price" => state.price.unwrap_or((200, "Cache-Control: max-age=600\r\n", "10")),
                "/plain" => (200, "", "<p id=there>Plain"),
                "/landing" => (200, "", "<a href=/#/deep>Open</a>"),
                "/logo" => (200, "", "GIF"),
                "/lacks" => (200, "", "<p>Some<script src=/private.js></script>"),
                "/moves" => (200, "", "<script>location = '/#/a'</script>"),
                "/noai" => (
                    200,
                    "",
                    "<p>Mine<script>document.head.innerHTML = '<me' + 'ta name=robots content=noai>'</script>",
                ),
                _ => (404, "", ""),
            }
        });
        Self { origin, state }
    }

    /// Those since the last call, sorted.
    fn asked(&self) -> String {
        let mut asked = std::mem::take(&mut self.state.lock().unwrap().asked);
        asked.sort();
        asked.join(" ")
    }

    fn by_path(&self, records: Vec<Value>, field: &str) -> Value {
        let path = |record: &Value| record["url"].as_str().unwrap().replace(&self.origin, "");
        records.iter().map(|record| (path(record), record[field].clone())).collect()
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_crawl_renders_routes_resumes_and_sees_their_changes() {
    let (shop, dir) = (Shop::open(), tempdir().unwrap());
    let origin = &shop.origin;
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir c"));
    std::fs::write(dir.path().join("s.toml"), "render = true").unwrap();
    run(&format!("crawl {origin} --config s.toml --delay 0 --max-pages 2")).ok();
    assert_eq!(shop.asked(), "/ /app.js /plain /price /robots.txt");
    run("crawl --max-pages 99").ok();
    assert_eq!(shop.asked(), "/ /app.js /gone /price");

    let pages = run("export pages").records();
    let rendered = json!({"/": true, "/#/a": true, "/#/b": true, "/#/b?from=menu": false, "/plain": false, "/gone": false});
    assert_eq!(shop.by_path(pages.clone(), "rendered"), rendered);
    assert_eq!(shop.by_path(pages, "cause")["/#/b?from=menu"], "same-route");
    let fields = run("export fields --field p=p").ok().records();
    assert_eq!(shop.by_path(fields, "p")["/#/a"], "Price 10");
    assert_eq!(run(&format!("cat {origin}/#/a")).ok().out, SHELL);
    assert!(run(&format!("cat {origin}/#/a --rendered")).ok().out.contains("Price 10"));
    assert!(run(&format!("cat {origin}/plain --rendered")).err.contains("it was not rendered"));
    assert_eq!(run("export files --output-dir files").ok().records().len(), 2);
    assert_eq!(run("export wacz --output c.wacz").ok().records()[0]["pages"], 4);
    let wacz = std::fs::read(dir.path().join("c.wacz")).unwrap();
    assert!(String::from_utf8_lossy(&wacz).contains(&format!("{origin}/app.js")));

    shop.state.lock().unwrap().price = Some((200, "", "12"));
    run("crawl --refresh").ok();
    let changes = run("diff --format jsonl").records();
    assert_eq!(shop.by_path(changes, "added"), json!({"/#/a": ["Price 12"]}));
    assert!(run(&format!("cat {origin}/#/a --rendered --version 1")).ok().out.contains("Price 10"));
    let history = run(&format!("history {origin}")).ok().records();
    assert_eq!(history.iter().map(|it| &it["change"]).collect::<Vec<_>>(), ["new", "unchanged"]);

    // Data that fails is no change of the page.
    shop.state.lock().unwrap().price = Some((500, "", "oops"));
    let failed = run("crawl --refresh --attempts 1");
    assert!(failed.err.contains("The refresh failed for 3 pages"), "{}", failed.err);
    assert_eq!(run("diff").out, "");
    assert!(run(&format!("cat {origin}/#/a --rendered")).ok().out.contains("Price 12"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_crawl_keeps_to_its_patterns_purposes_and_assets() {
    let (shop, dir) = (Shop::open(), tempdir().unwrap());
    let origin = &shop.origin;
    let seeds = format!("{origin}/lacks {origin}/moves {origin}/noai");
    let crawl = scrapekit(
        &dir,
        &format!("crawl {seeds} -d a --render --delay 0 --max-depth 0 --purpose ai-train"),
    );
    assert!(crawl.ok().err.contains("1 rendered page may lack something"));
    let pages = scrapekit(&dir, "export pages -d a").records();
    let causes = shop.by_path(pages.clone(), "cause");
    assert_eq!([&causes["/lacks"], &causes["/#/a"]], [&json!("missing-resource"), &Value::Null]);
    assert_eq!(shop.by_path(pages.clone(), "outcome")["/noai"], "blocked");
    assert_eq!(shop.by_path(pages, "redirect")["/moves"], format!("{origin}/#/a"));
    assert_eq!(scrapekit(&dir, &format!("cat {origin}/#/a -d a")).ok().out, SHELL);
    assert!(!shop.asked().contains("/logo"));

    scrapekit(&dir, &format!("crawl {origin} -d b --render --delay 0 --max-depth 0 --assets")).ok();
    assert_eq!(shop.asked().matches("/logo").count(), 1);
    scrapekit(&dir, &format!("crawl {origin} -d c --render --delay 0 --exclude price")).ok();
    assert_eq!(shop.asked(), "/ /app.js /robots.txt");
}

#[test]
#[ignore = "needs Chromium"]
fn a_check_reads_the_links_and_anchors_of_the_dom() {
    let (shop, dir) = (Shop::open(), tempdir().unwrap());
    let check =
        scrapekit(&dir, &format!("check {0} {0}/lacks --render --offline --delay 0", shop.origin));
    let mut findings: Vec<_> =
        check.records().iter().map(|it| format!("{} {}", it["from"], it["cause"])).collect();
    findings.sort();
    let findings = findings.join(", ").replace(&shop.origin, "").replace('"', "");
    assert_eq!(
        findings, "/#/b status, /lacks disallowed, /lacks missing-resource",
        "{}",
        check.out
    );
}

#[test]
#[ignore = "needs Chromium"]
fn fetch_shares_a_document_saves_the_dom_and_fails_if_that_lacks_something() {
    let (shop, dir) = (Shop::open(), tempdir().unwrap());
    let fetch = |line: &str| {
        scrapekit(&dir, &format!("fetch --render --delay 0 {}", line.replace('@', &shop.origin)))
    };
    let records = fetch("@/#/a @/#/b @/plain --output-dir out").ok().records();
    assert_eq!(shop.asked(), "/ /app.js /plain /price /robots.txt");
    assert_eq!(
        shop.by_path(records.clone(), "rendered"),
        json!({"/#/a": true, "/#/b": true, "/plain": false})
    );
    let files = shop.by_path(records, "file");
    for (path, text) in [("/#/a", "The a page"), ("/#/b", "The b page"), ("/plain", "Plain")] {
        let file = dir.path().join(files[path].as_str().unwrap());
        assert!(std::fs::read_to_string(file).unwrap().contains(text));
    }
    assert!(fetch("@/moves --markdown --output -").ok().out.contains("Price 10"));
    let lacks = fetch("@/lacks");
    assert_eq!((lacks.code, &lacks.records()[0]["cause"]), (1, &json!("missing-resource")));
    let refused = fetch("@/noai --purpose ai-train --markdown --output no.md");
    assert!(!dir.path().join("no.md").exists());
    assert!(refused.code == 1 && !refused.out.contains("Mine"), "{}", refused.out);
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_keeps_its_encoding_and_the_users_headers() {
    let origin = site::serve_by_head(|path, head| {
        let has = |line: &str| head.iter().any(|it| it.eq_ignore_ascii_case(line));
        match path {
            "/" => (
                200,
                "Set-Cookie: b=site\r\n",
                "<p>Café <script>fetch('/me').then(it => it.text()).then(it => document.body.append(it))</script>",
            ),
            "/me" if has("cookie: a=1; b=site") && has("accept-language: de") => (200, "", "Kunde"),
            "/old" => (
                200,
                "",
                "<meta charset=windows-1252><body><script>document.write('<a href=?q=\\u00e9>Link</a>')</script>",
            ),
            _ => (404, "", ""),
        }
    });
    let flags = "--render --markdown --output - --delay 0 -H Cookie:a=1;b=2 -H Accept-Language:de";
    let fetch = |path| scrapekit(".", &format!("fetch {origin}{path} {flags}")).ok().out;
    assert_eq!(fetch("/").split_whitespace().collect::<Vec<_>>(), ["Café", "Kunde"]);
    assert!(fetch("/old").contains("/old?q=%E9"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_static_page_leads_to_routes_and_a_script_that_fails_is_not_asked_for_by_each() {
    let (shop, dir) = (Shop::open(), tempdir().unwrap());
    shop.state.lock().unwrap().price = Some((503, "", ""));
    scrapekit(
        &dir,
        &format!(
            "crawl {}/landing -d c --render --delay 0 --attempts 1 --max-depth 1",
            shop.origin
        ),
    );
    assert_eq!(shop.asked(), "/ /app.js /landing /price /robots.txt");
    let causes = shop.by_path(scrapekit(&dir, "export pages -d c").records(), "cause");
    assert_eq!([&causes["/"], &causes["/#/deep"]], [&json!("missing-resource"); 2]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_public_page_loads_nothing_from_a_private_address() {
    let shop = Shop::open();
    let page = format!("<p>Public<script src={}/app.js></script>", shop.origin).leak() as &str;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let proxy = site::serve_by_head(move |path, _| {
        log.lock().unwrap().push(path.to_owned());
        if path == "/" { (200, "", page) } else { (404, "", "") }
    });
    let dir = tempdir().unwrap();
    let flags = format!("http://site.test/ --render --delay 0 --proxy {proxy}");
    scrapekit(&dir, &format!("crawl {flags} --dir c")).ok();
    for line in [format!("fetch {flags}"), "export pages --dir c".into()] {
        let error = scrapekit(&dir, &line).records()[0]["error"].to_string();
        assert!(error.contains("/app.js") && error.contains("private"), "{error}");
    }
    assert_eq!(asked.lock().unwrap().join(" "), "/robots.txt / /robots.txt /");
    assert_eq!(shop.asked(), "");
}

#[test]
fn without_a_browser_nothing_is_begun() {
    let dir = tempdir().unwrap();
    let crawl = scrapekit(&dir, "crawl http://127.0.0.1:9/ --dir c --render --browser ./absent");
    assert!(crawl.code == 2 && crawl.err.contains("install Chromium"), "{}", crawl.err);
    assert!(!dir.path().join("c").exists());
}
