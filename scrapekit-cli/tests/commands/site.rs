//! A small site. It also serves as a proxy, for which every host is this site.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

/// The status, further headers, and the body.
pub(crate) type Answer = (u16, &'static str, &'static str);

fn answer(path: &str) -> Answer {
    match path {
        "/robots.txt" => {
            (200, "", "User-agent: *\nDisallow: /private\nDisallow: /<img id=injected>\n")
        }
        "/" => (
            200,
            "ETag: \"1\"\r\n",
            "<title>=1+1</title><a href=/old></a><a href=/private></a><a href=/last></a>",
        ),
        "/old" => (301, "Location: /gone\r\n", ""),
        "/last" => (
            200,
            "",
            "<title>\u{1b}[2J\u{9b}</title><a href='/<img id=injected>'></a><a href=http://other.test/></a>",
        ),
        "/busy" => (502, "", "bad gateway"),
        "/shell" => (200, "", "<div id=root></div><script src=/app.js></script>"),
        "/small" => (200, "", "<p>Back soon"),
        "/admin" => (200, "", "<meta name=robots content=NONE><a href=/elsewhere></a>"),
        "/front" => (200, "", "<a href=#top></a><a href=http://www.site.test/a></a>"),
        "/cut" => (200, "Content-Length: 1000\r\n", "half"),
        _ => (404, "", "not found"),
    }
}

/// Serves until the process ends, and returns its origin.
pub(crate) fn start() -> String {
    serve(answer)
}

/// Likewise, for a site with other answers.
pub(crate) fn serve(answer: fn(&str) -> Answer) -> String {
    serve_by_head(move |path, _| answer(path))
}

/// Likewise, for a site that also reads the lines of each request's head.
pub(crate) fn serve_by_head(answer: impl Fn(&str, &[String]) -> Answer + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|l| !l.is_empty())
                .collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                continue;
            };
            let (status, headers, body) =
                answer(target.trim_start_matches("http://site.test"), &head);
            let _ = write!(
                stream,
                "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Type: text/html\r\n{headers}\r\n{body}"
            );
        }
    });
    origin
}
