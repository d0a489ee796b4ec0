//! Posts to a server on loopback, which the guard refuses until the request allows it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use http::{HeaderMap, Method};
use scrapekit_wire::{Network, Request, UreqTransport};

fn echo_once(listener: &TcpListener) -> io::Result<()> {
    let mut stream = BufReader::new(listener.accept()?.0);
    while stream.read_line(&mut String::new())? > 2 {}
    let mut body = [0; 5];
    stream.read_exact(&mut body)?;
    stream
        .get_mut()
        .write_all(&[b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", &body[..]].concat())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?).parse()?;
    std::thread::spawn(move || echo_once(&listener));

    let mut network = Network::default();
    network.set_proxy(None);
    let client = UreqTransport::new(&network)?;
    let mut request = Request::new(Method::POST, url, HeaderMap::new());
    request.body = "hello".into();
    println!("{}", client.exchange(&request).err().ok_or("the guard let it through")?);

    request.allow_private = true;
    let answer = client.exchange(&request)?;
    println!("{}: {}", answer.status(), io::read_to_string(answer.into_body())?);
    Ok(())
}
