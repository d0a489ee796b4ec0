//! A loopback server that plays a scripted web, and logs what it is sent.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use http::{HeaderMap, HeaderName, Method};
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{ErrorKind, Fetcher, Intent, Transport, Url};

/// One request, as it arrived.
#[derive(Clone)]
pub(crate) struct Seen {
    url: Url,
    method: Method,
    headers: HeaderMap,
    pub(crate) body: String,
    pub(crate) was_redirected: bool,
}

impl Seen {
    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn method(&self) -> &Method {
        &self.method
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// These clients decode nothing, so only the fetcher's own requests accept an encoding.
    pub(crate) fn is_for_robots(&self) -> bool {
        self.headers.contains_key("accept-encoding")
    }
}

impl fmt::Debug for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.url)
    }
}

/// The header `x-url` says which URL a request is for. Without it, the server's own is meant.
#[derive(Clone)]
pub(crate) struct Web {
    pub(crate) address: SocketAddr,
    script: Script,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Web {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let web = Self { address, script: Script::new(), seen: Arc::default() };
        let server = web.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(&socket));
            }
        });
        web
    }

    pub(crate) fn on(&self, url: &str, replies: impl IntoIterator<Item = Reply>) -> &Self {
        self.script.on(url, replies);
        self
    }

    /// The scenarios that call this are about a fetcher's own resolver.
    pub(crate) fn resolve(&self, host: &str, _: std::net::IpAddr) {
        panic!("{host} is resolved by the user's client");
    }

    pub(crate) fn requests(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn urls(&self) -> Vec<String> {
        self.requests().iter().map(|seen| seen.url.to_string()).collect()
    }

    fn serve(&self, mut socket: &TcpStream) -> io::Result<()> {
        let mut seen = self.read(socket)?;
        if seen.url.path() == "/stall" {
            return socket.read(&mut [0]).map(drop);
        }
        let reply = Transport::send(&self.script, &request_for(&seen.url));
        seen.was_redirected = reply.as_ref().is_ok_and(|reply| reply.status().is_redirection());
        self.seen.lock().unwrap().push(seen);

        let (head, mut body) = match reply.map_err(|error| error.kind()) {
            Ok(reply) => reply.into_parts(),
            Err(ErrorKind::Connection) => return Ok(()),
            Err(kind @ (ErrorKind::Timeout | ErrorKind::Dns)) => {
                let head = "HTTP/1.1 204 \r\nconnection: close";
                return socket.write_all(format!("{head}\r\nx-fault: {kind:?}\r\n\r\n").as_bytes());
            }
            Err(_) => return socket.write_all(b"this is not HTTP\r\n\r\n"),
        };
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes)?;
        let mut text = format!("HTTP/1.1 {} \r\nconnection: close\r\n", head.status.as_str());
        for (name, value) in &head.headers {
            text += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        text += &format!("content-length: {}\r\n\r\n", bytes.len());
        socket.write_all(&[text.as_bytes(), &bytes].concat())
    }

    fn read(&self, socket: &TcpStream) -> io::Result<Seen> {
        let mut reader = BufReader::new(socket);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let words = first.split(' ').collect::<Vec<_>>();
        let mut headers = HeaderMap::new();
        for line in lines.map_while(Result::ok).take_while(|line| !line.is_empty()) {
            let (name, value) = line.split_once(':').unwrap();
            headers.append(name.parse::<HeaderName>().unwrap(), value.trim().parse().unwrap());
        }
        let length = headers.get("content-length").map_or("0", |value| value.to_str().unwrap());
        let mut body = String::new();
        reader.take(length.parse().unwrap()).read_to_string(&mut body)?;
        let url = match headers.remove("x-url") {
            Some(url) => url.to_str().unwrap().parse(),
            None => format!("http://{}{}", self.address, words[1]).parse(),
        };
        let (url, method) = (url.unwrap(), words[0].parse().unwrap());
        Ok(Seen { url, method, headers, body, was_redirected: false })
    }
}

/// A script answers only a fetcher's requests, and a permit is the way to get one.
fn request_for(url: &Url) -> polite_fetch::Request {
    let fetcher = Fetcher::builder("any").clock(FakeClock::new()).transport(Script::new());
    fetcher.build().unwrap().permit(Intent::get(url.clone())).unwrap().request().clone()
}
