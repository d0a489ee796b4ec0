//! A tiny web server on loopback, which keeps a log as a site's owner would.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

/// A status line with any further headers, and a body.
pub(crate) type Answer = (&'static str, &'static str);

/// When a request came, its path, and the head of its answer.
pub(crate) type Line = (Instant, String, &'static str);

/// Serves `site`, which is given a path and how often that was asked for before. Returns the port
/// and the log.
pub(crate) fn serve(site: fn(&str, usize) -> Answer) -> io::Result<(u16, Receiver<Line>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let (log, lines) = mpsc::channel();
    let mut paths: Vec<String> = Vec::new();
    let mut answer = move |mut stream: TcpStream| -> io::Result<()> {
        let request: Vec<String> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
        let (head, body) = site(path, paths.iter().filter(|seen| *seen == path).count());
        paths.push(path.into());
        // Nobody need read the log.
        let _ = log.send((Instant::now(), path.into(), head));
        let kind = if path.ends_with(".txt") { "plain" } else { "html" };
        write!(
            stream,
            "HTTP/1.1 {head}\r\nContent-Type: text/{kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        )
    };
    std::thread::spawn(move || listener.incoming().for_each(|s| drop(s.and_then(&mut answer))));
    Ok((port, lines))
}
