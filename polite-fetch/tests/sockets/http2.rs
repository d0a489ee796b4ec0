//! HTTP/2, which only the async transport speaks.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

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
