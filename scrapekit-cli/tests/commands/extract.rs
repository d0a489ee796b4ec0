//! `export content`, `export fields`, `fetch --markdown`, and the flags of all exports.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{Run, scrapekit};

const HTML: &str = "200 OK\r\nContent-Type: text/html";
const SHOP: &str = "<h1>Shop</h1><div class=item><a href=k1> Kettle\n one </a><b>20</b></div>\
                    <div class=item><a href=k2>=Toaster</a></div>";

/// In Windows-1252.
fn guide() -> Vec<u8> {
    let prose = "The kettle holds two litres, and boils them in about four minutes. ".repeat(9);
    let page = format!(
        "<html lang=fr><meta charset=windows-1252><title>Guide: \"kettles\"</title>\
         <nav><a href=/>Sidebar</a></nav><main><article><p>Café. {prose}<a href=parts>Parts</a></p>\
         <pre><code>if hot:\n\twait()</code></pre></article></main><footer>Imprint</footer>"
    );
    page.chars().map(|c| c as u8).collect()
}

fn answer(path: &str, is_conditional: bool) -> (&'static str, Vec<u8>) {
    match path {
        "/docs/guide" if is_conditional => ("304 Not Modified", Vec::new()),
        "/docs/guide" => ("200 OK\r\nContent-Type: text/html\r\nETag: \"1\"", guide()),
        "/old" => ("301 Moved\r\nLocation: /docs/guide", Vec::new()),
        "/shop" | "/shop?again" => (HTML, SHOP.into()),
        "/source" => ("200 OK\r\nContent-Type: text/plain", SHOP.into()),
        "/untyped" => ("200 OK", format!("<html><p>{}", "Untyped ".repeat(1000)).into()),
        "/edit" => (HTML, "<meta name=robots content=noindex><p>Edit this page".into()),
        "/app" => (HTML, "<div id=app></div><script src=app.js></script>".into()),
        "/torn.pdf" => ("200 OK\r\nContent-Type: application/pdf", "%PDF-1.4\n1 0 obj".into()),
        "/passing" if !is_conditional => {
            ("200 OK\r\nContent-Type: text/html\r\nETag: \"1\"", "<p>Sale".into())
        }
        "/binary" => ("200 OK", vec![0; 10_000]),
        "/deep" => (HTML, "<div><span>".repeat(50_000).into()),
        "/huge" => (HTML, vec![b' '; page_content::MAX_SIZE + 1]),
        _ => ("404 Not Found\r\nContent-Type: text/html", "<h1>Not found</h1>".into()),
    }
}

struct Site {
    origin: String,
    dir: TempDir,
}

impl Site {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: String = lines.take_while(|line| !line.is_empty()).collect();
                let path = request.split(' ').nth(1).unwrap_or_default();
                let (head, body) = answer(path, request.to_lowercase().contains("if-none-match"));
                let _ = write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
                let _ = stream.write_all(&body);
            }
        });
        Self { origin, dir: tempdir().unwrap() }
    }

    /// `~` stands for the origin, in the call and in what it prints.
    fn run(&self, line: &str) -> Run {
        let run = scrapekit(&self.dir, &line.replace('~', &self.origin));
        let short = |text: String| text.replace(&self.origin, "~");
        Run { code: run.code, out: short(run.out), err: short(run.err) }
    }

    fn crawled(arguments: &str) -> Self {
        let site = Self::start();
        site.run(&format!("crawl --dir c --delay 0 --max-depth 0 {arguments}")).ok();
        site
    }
}

fn column(run: &Run, name: &str) -> Vec<Value> {
    run.records().iter().map(|record| record[name].clone()).collect()
}

#[test]
fn content_is_each_document_once_and_in_order() {
    let site = Site::crawled("~/source ~/docs/guide ~/shop ~/shop?again ~/untyped ~/binary ~/gone");
    let run = site.run("export content --dir c").ok();
    assert_eq!(column(&run, "url"), ["~/source", "~/docs/guide", "~/shop", "~/untyped"]);
    assert_eq!(run.records()[0]["markdown"], format!("{SHOP}\n"));
    for note in [
        "1 file other than HTML, PDF or text, such as ~/binary",
        "1 page with the content of an earlier one",
    ] {
        assert!(run.err.contains(note), "{}", run.err);
    }
    let guide = &run.records()[1];
    let names: Vec<_> = guide.as_object().unwrap().keys().collect();
    assert_eq!(
        names,
        [
            "url",
            "title",
            "language",
            "time",
            "author",
            "published",
            "description",
            "canonical",
            "markdown"
        ]
    );
    assert_eq!([&guide["title"], &guide["language"]], ["Guide: \"kettles\"", "fr"]);
    assert_eq!(guide["time"], column(&site.run("export pages --dir c"), "time")[1]);
    let markdown = guide["markdown"].as_str().unwrap();
    assert!(markdown.contains("Café") && markdown.contains("](~/docs/parts)"), "{markdown}");
    assert!(!markdown.contains("Imprint"), "{markdown}");

    let whole = site.run("export --text --dir c content --whole-page").ok().records();
    let text = whole[1]["text"].as_str().unwrap();
    assert!(text.contains("Imprint") && !text.contains("]("), "{text}");

    let csv = site.run("export content --dir c --format csv").ok().out;
    let row = csv::Reader::from_reader(csv.as_bytes()).records().nth(1).unwrap().unwrap();
    assert_eq!(&row[4], markdown);

    site.run("crawl --dir c --refresh").ok();
    assert_eq!(
        column(&site.run("export content --dir c").ok(), "markdown"),
        column(&run, "markdown")
    );
}

#[test]
fn content_goes_to_files_with_front_matter() {
    let site = Site::crawled("~/docs/guide");
    for (flag, extension) in [("", ".md"), ("--text", ".txt")] {
        let record =
            &site.run(&format!("export content --dir c --output-dir a/b {flag}")).ok().records()[0];
        let file = record["file"].as_str().unwrap();
        let text = fs::read_to_string(site.dir.path().join(file)).unwrap();
        let head = format!(
            "---\nurl: \"{}/docs/guide\"\ntitle: \"Guide: \\\"kettles\\\"\"\nlanguage: \"fr\"\ntime: {}\nauthor: null\npublished: null\ndescription: null\ncanonical: null\n---\n\n",
            site.origin, record["time"]
        );
        assert!(
            file.ends_with(extension) && text.starts_with(&head) && text.contains("Café"),
            "{text}"
        );
    }
}

#[test]
fn noindex_counts_unless_every_page_says_it() {
    let site = Site::crawled("~/edit ~/source ~/shop");
    let urls = |flags| column(&site.run(&format!("export content --dir c {flags}")).ok(), "url");
    assert_eq!(urls(""), ["~/source", "~/shop"]);
    assert_eq!(urls("--all"), ["~/edit", "~/source", "~/shop"]);
    assert_eq!(urls("--exclude shop"), ["~/edit", "~/source"]);
}

#[test]
fn only_our_file_of_a_page_that_is_gone_is_removed() {
    let site = Site::crawled("~/docs/guide ~/passing ~/edit");
    let run = site.run("export content --dir c --output-dir out --all").ok();
    let files: Vec<_> = column(&run, "file")
        .iter()
        .map(|file| site.dir.path().join(file.as_str().unwrap()))
        .collect();
    site.run("crawl --dir c --refresh").ok();
    site.run("export content --dir c --output-dir out --include edit").ok();
    assert!(files.iter().all(|file| file.exists()));
    fs::write(&files[2], "My own notes, which are longer than the line that names a page's URL.")
        .unwrap();
    let run = site.run("export content --dir c --output-dir out").ok();
    assert_eq!(files.iter().map(|file| file.exists()).collect::<Vec<_>>(), [true, false, true]);
    assert!(run.err.contains("removed 1 file"), "{}", run.err);
}

#[test]
fn lists_and_unique_records() {
    let site = Site::crawled("~/shop ~/shop?again");
    let call = "export fields --dir c --field names[]=a --unique";
    assert_eq!(
        site.run(call).ok().records(),
        [json!({"url": "~/shop", "names": ["Kettle one", "=Toaster"]})]
    );
    assert_eq!(
        site.run(&format!("{call} --format csv")).ok().out,
        "\u{FEFF}url,names\r\n~/shop,Kettle one;' =Toaster\r\n"
    );
}

#[test]
fn fetch_saves_the_markdown_and_never_something_else_in_its_place() {
    let site = Site::start();
    let read = |file: &str| fs::read_to_string(site.dir.path().join(file)).unwrap();
    site.run("fetch ~/shop --markdown --output page.md").ok();
    let markdown = read("page.md");
    assert!(markdown.starts_with("# Shop\n"), "{markdown}");
    assert_eq!(
        site.run("fetch ~/shop --markdown --output -").ok().out,
        markdown.replace(&site.origin, "~")
    );
    for path in ["binary", "torn.pdf"] {
        let run = site.run(&format!("fetch ~/{path} --markdown --output page.md"));
        assert!(
            run.code == 1 && run.err.contains("PDF") && read("page.md") == markdown,
            "{}",
            run.err
        );
    }
    let saved = |path| {
        let run = site.run(&format!("fetch ~/{path} --markdown --output-dir out")).ok();
        run.records()[0]["file"].as_str().unwrap().to_owned()
    };
    assert!(saved("shop").ends_with(".md") && read(&saved("shop")) == markdown);
    assert_eq!(read(&saved("binary")).len(), 10_000);
    assert!(site.run("fetch ~/app --markdown").ok().err.contains("needs JavaScript"));
}

#[test]
fn fields_are_found_on_each_page_or_in_each_element() {
    let site = Site::crawled("~/shop ~/source ~/docs/guide ~/shop?again ~/gone");
    let run = site.run("export fields --dir c --field heading=h1").ok();
    assert_eq!(column(&run, "url"), ["~/shop", "~/shop?again"]);

    let call = "export fields --dir c --exclude again --each .item --field name=a --field price=b --field link=a@href";
    let second = json!({"url": "~/shop", "name": "=Toaster", "price": null, "link": "~/k2"});
    assert_eq!(site.run(call).ok().records()[1], second);
    assert_eq!(
        site.run(&format!("{call} --format csv")).ok().out,
        "\u{FEFF}url,name,price,link\r\n~/shop,Kettle one,20,~/k1\r\n~/shop,'=Toaster,,~/k2\r\n"
    );
    assert!(site.run("export fields --dir c --field a=video").ok().err.contains("no page has"));
}

#[test]
fn patterns_narrow_every_export() {
    let site = Site::crawled("~/docs/guide ~/shop ~/shop?again ~/k1");
    for (export, name, wanted) in [
        ("pages", "url", &["~/shop?again"][..]),
        ("content", "url", &["~/shop?again"]),
        ("links", "from", &["~/shop?again"; 2]),
        ("broken", "from", &["~/shop?again"]),
    ] {
        let run = site.run(&format!("export --include shop --dir c {export} --exclude shop$")).ok();
        assert_eq!(column(&run, name), wanted, "{export}");
    }
}

#[test]
fn a_page_that_cannot_be_read_fails_alone() {
    let site = Site::crawled("~/deep ~/huge ~/shop --max-body 1GiB");
    for call in ["export content --dir c", "export fields --dir c --field a=h1"] {
        let run = site.run(call);
        assert_eq!((run.code, column(&run, "url")), (1, vec![json!("~/shop")]));
        assert!(run.err.contains("~/deep: ") && run.err.contains("~/huge: "), "{}", run.err);
    }
    let run = site.run("fetch ~/deep --markdown");
    assert!(run.code == 1 && run.err.contains("~/deep: "), "{}", run.err);
    assert_eq!(run.records()[0].get("markdown"), Some(&Value::Null));
}

#[test]
fn bodies_that_were_not_archived_are_never_passed_over_in_silence() {
    let site = Site::crawled("~/docs/guide --no-archive");
    for export in ["content", "fields --field a=p"] {
        let run = site.run(&format!("export {export} --dir c --format csv"));
        assert!(
            run.code == 1 && run.out.is_empty() && run.err.contains("--no-archive"),
            "{}",
            run.err
        );
    }
    site.run("crawl ~/docs/guide ~/shop --dir c --delay 0 --max-depth 0").ok();
    let run = site.run("export content --dir c").ok();
    assert_eq!(column(&run, "url"), ["~/shop"]);
    assert!(run.err.contains("left out 1 page "), "{}", run.err);
}

#[test]
fn fetch_adds_markdown_whether_or_not_it_saves() {
    let site = Site::start();
    for flags in ["", "--output-dir pages"] {
        let run = site.run(&format!(
            "fetch ~/old ~/untyped ~/source ~/binary ~/gone --markdown --delay 0 {flags}"
        ));
        assert_eq!((run.records().len(), run.err.as_str()), (5, ""));
        for record in run.records() {
            let markdown = record.get("markdown").unwrap();
            match record["url"].as_str().unwrap() {
                "~/old" => assert!(markdown.as_str().unwrap().contains("](~/docs/parts)")),
                "~/untyped" => assert!(markdown.as_str().unwrap().contains("Untyped")),
                "~/source" => assert!(markdown.as_str().unwrap().starts_with(SHOP)),
                _ => assert!(markdown.is_null(), "{record}"),
            }
        }
    }
    assert_eq!(site.run("fetch ~/shop").ok().records()[0].get("markdown"), None);
}

#[test]
fn wrong_calls_exit_2_and_name_the_cause() {
    let site = Site::crawled("~/shop");
    for (call, cause) in [
        ("export pages --dir c --text", "--text does not go with export pages"),
        ("export content --dir c --each p", "it is for fields"),
        ("export fields --dir c --field a=p --output-dir x", "--output-dir"),
        ("export links --dir c --include (", "unclosed group"),
        ("export content --dir c --output-dir c/crawl.db", "cannot create"),
        ("export fields --dir c", "--field"),
        ("export fields --dir c --field h1", "NAME=SELECTOR"),
        ("export fields --dir c --field a=p[ --format csv", "a=p["),
        ("export fields --dir c --field a=p --each p[", "--each"),
        ("export fields --dir c --field a=p --field a=b", "twice"),
        ("export fields --dir c --field url=a@href", "another name"),
        ("export content --dir c --unique", "it is for fields"),
        ("export fields --dir c --field a=ld:", "ld:Product.offers.price"),
    ] {
        let run = site.run(call);
        assert!(
            run.code == 2 && run.out.is_empty() && run.err.contains(cause),
            "{call}: {}",
            run.err
        );
    }
}
