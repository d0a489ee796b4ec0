//! Extracts titles with the `scraper` crate, from a small site that it starts on loopback.
//!
//!     cargo run --example titles

mod site;

use std::time::Duration;

use polite_crawl::Crawl;
use polite_crawl::polite_fetch::AsyncFetcher;
use scraper::{Html, Selector};

fn library(path: &str, _: usize) -> site::Answer {
    match path {
        "/" => ("200 OK", "<h1>Books</h1><a href=/austen>Austen</a> <a href=/verne>Verne</a>"),
        "/austen" => {
            ("200 OK", "<h2 class=title>Emma</h2><h2 class=title>Pride &amp; Prejudice</h2>")
        }
        "/verne" => ("200 OK", "<h2 class=title>The <em>Mysterious</em> Island</h2>"),
        _ => ("404 Not Found", ""),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (port, _) = site::serve(library)?;
    let dir = tempfile::tempdir()?;
    let titles = Selector::parse("h2.title")?;
    let fetcher = AsyncFetcher::builder("titles/1.0")
        .delay(Duration::from_millis(100))
        .no_proxy()
        .build_async()?;

    let crawl = Crawl::builder(dir.path(), fetcher)
        .seed(format!("http://127.0.0.1:{port}/").parse()?)
        .on_page(move |page| {
            let html = Html::parse_document(&String::from_utf8_lossy(page.response().body()));
            for title in html.select(&titles) {
                println!("{}\t{}", page.url().path(), title.text().collect::<String>());
            }
        })
        .build()?;
    crawl.run().await?;
    Ok(())
}
