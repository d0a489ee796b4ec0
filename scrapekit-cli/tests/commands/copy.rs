//! `export files --convert-links`.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tempfile::{TempDir, tempdir};

use crate::site::{self, Answer};
use crate::{Run, scrapekit};

const FRONT: &str = "<base href=/wiki/><link rel=stylesheet href='/load?css=1&amp;v=2' crossorigin>\
    <img src=/icon?id=1><a href=/old#lost>a</a><a href=/gone>b</a><a href='/?utm_source=x#top'>c</a>\
    <a href=/.git/config>d</a><script src=/probe?v=1></script>";
/// Goes from the front page on to the first link's, and there writes down what both have shown.
const PROBE: &str = "onload = () => {
    const seen = [getComputedStyle(document.body).color, document.images[0].naturalWidth];
    if (!name) { name = seen; return document.links[0].click() }
    const background = new Image();
    background.onload = () => document.title = [name, seen, background.width, document.querySelector(':target').id];
    background.src = getComputedStyle(document.body).backgroundImage.slice(5, -2) }";

fn answer(path: &str) -> Answer {
    let css = "Content-Type: text/css\r\n";
    match path {
        "/" => (200, "", FRONT),
        "/old" => (301, "Location: /wiki/Caf%C3%A9:_100%25#menu\r\n", ""),
        "/wiki/Caf%C3%A9:_100%25" => (
            200,
            "",
            "<link rel=stylesheet href=../load?css=1&v=2><img srcset='/icon?id=1 1x'><p id=menu><script src=/probe?v=1></script>",
        ),
        "/load?css=1&v=2" => (200, css, "@import 'css/more';"),
        "/css/more" => (200, css, "body { color: rgb(1,2,3); background: url(../icon?id=1) }"),
        "/icon?id=1" => (
            200,
            "Content-Type: image/svg+xml\r\n",
            "<svg xmlns='http://www.w3.org/2000/svg' width='7' height='7'/>",
        ),
        "/probe?v=1" => (200, "Content-Type: text/javascript\r\n", PROBE),
        "/.git/config" => (200, "Content-Type: text/plain\r\n", "[core]"),
        _ => (404, "", ""),
    }
}

/// Crawls the site, which then answers nothing but errors.
fn crawl(flags: &str) -> (TempDir, String) {
    let is_gone = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&is_gone);
    let origin = site::serve_by_head(
        move |path, _| if seen.load(SeqCst) { (410, "", "") } else { answer(path) },
    );
    let dir = tempdir().unwrap();
    scrapekit(&dir, &format!("crawl {origin} --dir crawl --delay 0 {flags}")).ok();
    is_gone.store(true, SeqCst);
    (dir, origin)
}

fn export(dir: &TempDir, flags: &str) -> (Run, std::path::PathBuf) {
    let run = scrapekit(
        dir,
        &format!("export files --dir crawl --output-dir out --convert-links {flags}"),
    )
    .ok();
    let front = dir.path().join(run.records()[0]["file"].as_str().unwrap());
    (run, front)
}

#[test]
#[cfg(unix)]
fn links_lead_to_what_is_saved_and_else_to_the_site() {
    let (dir, origin) = crawl("--assets");
    let (run, front) = export(&dir, "--exclude probe");
    let wanted = format!(
        "<base ><link rel=stylesheet href='load%3Fcss%3D1%26v%3D2.css' >\
         <img src=icon%3Fid%3D1.svg><a href=wiki/Caf%C3%A9%253A_100%25.html#menu>a</a><a href={origin}/gone>b</a>\
         <a href='index.html#top'>c</a><a href=%252Egit/config>d</a><script src={origin}/probe?v=1></script>"
    );
    assert_eq!(fs::read_to_string(&front).unwrap(), wanted);
    let more = fs::read_to_string(front.with_file_name("css/more.css")).unwrap();
    assert!(more.ends_with("url(../icon%3Fid%3D1.svg) }"), "{more}");
    assert!(run.err.starts_with("Open ") && run.err.contains("index.html"), "{}", run.err);
    assert!(front.with_file_name("%2Egit").is_dir() && !front.with_file_name(".git").exists());
}

#[test]
fn a_crawl_without_assets_is_pointed_out() {
    let (run, _) = export(&crawl("").0, "");
    assert!(run.err.contains("without --assets"), "{}", run.err);
}

#[test]
#[cfg(unix)]
#[ignore = "needs chromium"]
fn a_browser_finds_its_styles_images_and_links() {
    let (dir, _) = crawl("--assets");
    let page = crate::chromium(&export(&dir, "").1, "--virtual-time-budget=10000");
    assert!(page.contains("<title>rgb(1, 2, 3),7,rgb(1, 2, 3),7,7,menu</title>"), "{page}");
}
