//! HTTP/2, which only the async transport speaks.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use h2::Reason;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use polite_fetch::http::{Response, Version};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::{job, server, text, trusting};

#[tokio::test]
async fn one_connection_serves_all_but_an_archive() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("https://site.test:{}", listener.local_addr().unwrap().port());
    let opened = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&opened);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            count.fetch_add(1, SeqCst);
            let acceptor = TlsAcceptor::from(server::tls(&["h2", "http/1.1"]));
            let stream = acceptor.accept(stream).await.unwrap();
            let echo = service_fn(|request| async move {
                Ok::<_, Infallible>(Response::new(request.uri().to_string()))
            });
            if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                let server = http2::Builder::new(TokioExecutor::new());
                tokio::spawn(server.serve_connection(TokioIo::new(stream), echo));
            } else {
                let server = hyper::server::conn::http1::Builder::new();
                tokio::spawn(server.serve_connection(TokioIo::new(stream), echo));
            }
        }
    });

    let fetcher = trusting().build_async().unwrap();
    for url in (0..3).map(|page| format!("{origin}/{page}")) {
        let fetched = fetcher.get(&url).await;
        assert_eq!((text(&fetched), fetched.response().unwrap().version()), (url, Version::HTTP_2));
    }
    assert_eq!(opened.load(SeqCst), 1);
    let raw = fetcher.fetch(job(&origin).keep_raw_body()).await;
    assert_eq!(raw.response().unwrap().version(), Version::HTTP_11);
}

#[derive(Clone, Copy, Debug)]
enum Refusal {
    Reset(Reason),
    GoAway,
}

/// A server that refuses all requests on its first `bad` connections, and its count of them.
async fn refusing(refusal: Refusal, bad: usize) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://site.test:{}/", listener.local_addr().unwrap().port());
    let opened = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&opened);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let is_bad = count.fetch_add(1, SeqCst) < bad;
            tokio::spawn(serve(stream, is_bad.then_some(refusal)));
        }
    });
    (url, opened)
}

async fn serve(stream: tokio::net::TcpStream, refusal: Option<Refusal>) {
    let acceptor = TlsAcceptor::from(server::tls(&["h2", "http/1.1"]));
    let mut stream = acceptor.accept(stream).await.unwrap();
    if stream.get_ref().1.alpn_protocol() != Some(b"h2") {
        let hello = service_fn(|_| async { Ok::<_, Infallible>(Response::new(String::new())) });
        let server = hyper::server::conn::http1::Builder::new();
        let _ = server.serve_connection(TokioIo::new(stream), hello).await;
    } else if let Some(Refusal::GoAway) = refusal {
        // An empty SETTINGS frame, and a GOAWAY that accepts no stream.
        let frames = [&[0, 0, 0, 4, 0, 0, 0, 0, 0][..], &[0, 0, 8, 7, 0, 0, 0, 0, 0], &[0; 8]];
        tokio::io::AsyncWriteExt::write_all(&mut stream, &frames.concat()).await.unwrap();
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    } else {
        let mut connection = h2::server::handshake(stream).await.unwrap();
        while let Some(Ok((_, mut reply))) = connection.accept().await {
            match refusal {
                Some(Refusal::Reset(reason)) => reply.send_reset(reason),
                _ => drop(reply.send_response(Response::new(()), true)),
            }
        }
    }
}

#[tokio::test]
async fn an_unprocessed_request_is_repeated_once_on_a_new_connection() {
    for (refusal, bad, version, connections) in [
        (Refusal::GoAway, 1, Some(Version::HTTP_2), 2),
        (Refusal::Reset(Reason::REFUSED_STREAM), 1, Some(Version::HTTP_2), 2),
        (Refusal::Reset(Reason::REFUSED_STREAM), 99, None, 2),
        (Refusal::Reset(Reason::HTTP_1_1_REQUIRED), 99, Some(Version::HTTP_11), 2),
        (Refusal::Reset(Reason::INTERNAL_ERROR), 1, None, 1),
    ] {
        let (url, opened) = refusing(refusal, bad).await;
        let fetched = trusting().attempts(1).build_async().unwrap().get(&url).await;
        let seen = (fetched.response().map(|response| response.version()), opened.load(SeqCst));
        assert_eq!(seen, (version, connections), "{refusal:?}: {fetched:?}");
    }
}

#[tokio::test]
async fn requests_at_once_share_a_connection() {
    let (url, opened) = refusing(Refusal::GoAway, 0).await;
    let fetcher = trusting().per_host(8).build_async().unwrap();
    for fetched in futures_util::future::join_all((0..8).map(|_| fetcher.get(&url))).await {
        assert!(fetched.response().is_some(), "{fetched:?}");
    }
    assert_eq!(opened.load(SeqCst), 1);
}
