//! The ready transports, inside one of the user's own.

#![cfg(all(feature = "ureq", feature = "async"))]

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};

use polite_fetch::{AsyncTransport, Error, Fetcher, Request, Transport};

#[test]
fn a_wrapper_sees_the_error_beneath() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{closed}/");
    let builder = Fetcher::builder("mybot/1.0").no_proxy().attempts(1);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let note = {
        let seen = Arc::clone(&seen);
        move |error: &Error| {
            let beneath = error.source().and_then(|source| source.downcast_ref::<io::Error>());
            seen.lock().unwrap().push(beneath.map(io::Error::kind));
        }
    };

    let (ready, noted) = (builder.build_transport().unwrap(), note.clone());
    let wrapper = move |request: &Request| ready.send(request).inspect_err(&noted);
    assert!(builder.clone().transport(wrapper).build().unwrap().get(&url).into_result().is_err());

    let ready = Arc::new(builder.build_async_transport().unwrap());
    let wrapper = move |request: Request| {
        let (ready, note) = (Arc::clone(&ready), note.clone());
        async move { ready.send(&request).await.inspect_err(note) }
    };
    let fetcher = builder.async_transport(wrapper).build_async().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert!(runtime.block_on(fetcher.get(&url)).into_result().is_err());
    assert_eq!(*seen.lock().unwrap(), [Some(io::ErrorKind::ConnectionRefused); 2]);
}
