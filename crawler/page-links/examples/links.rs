//! Prints the title and the links of a page: `cargo run --example links -- [FILE [URL]]`.

use std::error::Error;

use page_links::Extractor;

const SAMPLE: &[u8] = b"<title>Caf\xE9</title><meta charset=latin1><base href=/menu/>
    <a href='search?q=cr\xE8me&amp;page=2#top'>More</a> <img src=../logo.png>
    <!-- <a href=old.html> -->";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let body = arguments.next().map_or(Ok(SAMPLE.to_vec()), std::fs::read)?;
    let url = arguments.next().as_deref().unwrap_or("https://example.com/").parse()?;

    let page = Extractor::new("mybot").assets(true).page(&url, Some("text/html"), &body);
    println!("{}", page.title().unwrap_or("(no title)"));
    for link in page.links() {
        println!("{:?}\t{}", link.kind(), link.url());
    }
    Ok(())
}
