//! Both clients send any method, with its body and its length.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use http::HeaderMap;
use scrapekit_wire::{ErrorKind, HyperTransport, Network, Request, UreqTransport};

/// A request's method, its `Content-Length` and its body.
type Seen = (String, Option<usize>, Vec<u8>);

fn server() -> (String, Receiver<Seen>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let (sender, seen) = channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            });
            let mut body = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut body).unwrap();
            sender.send((head[0].split(' ').next().unwrap().into(), length, body)).unwrap();
            stream.get_mut().write_all(b"HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n").unwrap();
        }
    });
    (url, seen)
}

fn clients() -> (UreqTransport, HyperTransport) {
    let mut network = Network::default();
    network.set_proxy(None);
    (UreqTransport::new(&network).unwrap(), HyperTransport::new(&network, 1).unwrap())
}

fn request(method: &str, url: &str) -> Request {
    let mut request = Request::new(method.parse().unwrap(), url.parse().unwrap(), HeaderMap::new());
    request.allow_private = true;
    request
}

#[tokio::test]
async fn any_method_goes_out_with_its_body() {
    let (url, seen) = server();
    let (blocking, on_tokio) = clients();
    let large: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    for (method, body, length) in [
        ("GET", &b""[..], None),
        ("OPTIONS", b"", None),
        ("POST", b"", Some(0)),
        ("POST", b"\xFF\0a", Some(3)),
        ("PUT", &large, Some(large.len())),
        ("DELETE", b"id=1", Some(4)),
        ("PROPFIND", b"<a/>", Some(4)),
    ] {
        let mut request = request(method, &url);
        request.body = body.to_vec().into();
        assert_eq!(blocking.exchange(&request).unwrap().status(), 204, "{method}");
        assert_eq!(on_tokio.exchange(&request).await.unwrap().status(), 204, "{method}");
        for got in seen.iter().take(2) {
            assert!(got == (method.into(), length, body.to_vec()), "{method}: {:?}", got.1);
        }
    }
}

#[tokio::test]
async fn a_refused_connection_has_a_kind_of_its_own() {
    // It holds the port, and does not listen.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let request = request("GET", &format!("http://{}/", socket.local_addr().unwrap()));
    let (blocking, on_tokio) = clients();
    assert_eq!(blocking.exchange(&request).unwrap_err().kind, ErrorKind::Refused);
    assert_eq!(on_tokio.exchange(&request).await.unwrap_err().kind, ErrorKind::Refused);
}
