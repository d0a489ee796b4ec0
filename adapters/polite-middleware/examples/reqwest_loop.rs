//! A plain reqwest loop, made polite, on a loopback site with a `Crawl-delay`, a redirect to a
//! forbidden page, and a 429. It ends by checking the site's own log.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use polite_middleware::{AsyncFetcher, Refused};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let site = format!("http://{}", listener.local_addr()?);
    let (logger, log) = mpsc::channel();
    std::thread::spawn(move || serve(&listener, &logger));

    let fetcher = AsyncFetcher::builder("examplebot/1.0").delay(Duration::ZERO).build_async()?;
    let client = polite_middleware::client(reqwest::Client::builder().no_proxy(), fetcher)?;
    for path in ["/", "/old", "/busy"] {
        match client.get(format!("{site}{path}")).send().await {
            Ok(response) => println!("{path}: {}", response.error_for_status()?.text().await?),
            Err(error) => match Refused::of(&error) {
                Some(refused) => println!("{path}: refused {refused}"),
                None => return Err(error.into()),
            },
        }
    }

    let (paths, times): (Vec<_>, Vec<_>) = log.try_iter().unzip();
    assert_eq!(paths, ["/robots.txt", "/", "/old", "/busy", "/busy"]);
    for (pair, owed) in times[1..].windows(2).zip([300, 300, 1000]) {
        let gap = pair[1] - pair[0];
        println!("the site saw a gap of {gap:.2?}, and asked for {owed} ms");
        assert!(gap >= Duration::from_millis(owed));
    }
    Ok(())
}

fn serve(listener: &TcpListener, log: &Sender<(String, Instant)>) -> io::Result<()> {
    let mut is_busy = true;
    loop {
        let (mut socket, _) = listener.accept()?;
        let path = read_path(&socket);
        let (head, body) = match &*path {
            "/robots.txt" => ("200 OK", "User-agent: *\nCrawl-delay: 0.3\nDisallow: /private"),
            "/old" => ("302 Found\r\nlocation: /private", ""),
            "/busy" if std::mem::take(&mut is_busy) => ("429 Too Many\r\nretry-after: 1", ""),
            _ => ("200 OK", "a page"),
        };
        let _ = log.send((path, Instant::now()));
        let framing = format!("connection: close\r\ncontent-length: {}", body.len());
        socket.write_all(format!("HTTP/1.1 {head}\r\n{framing}\r\n\r\n{body}").as_bytes())?;
    }
}

fn read_path(socket: &TcpStream) -> String {
    let lines = BufReader::new(socket).lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty()).collect::<String>();
    head.split(' ').nth(1).unwrap_or_default().to_owned()
}
