//! What reqwest does beneath a middleware, and what it puts in a response.

use http::{HeaderMap, HeaderValue, Request};
use polite_fetch::testing::Reply;
use polite_middleware::{PoliteMiddleware, Refused};

use crate::clients::{Way, builder, by_reqwest};
use crate::rig::*;

#[test]
fn a_response_keeps_its_details() {
    let rig = Rig::new(Way::Reqwest);
    let at = |path| format!("http://{}{path}", rig.web.address);
    rig.web.on(&at("/"), [Reply::redirect("/next")]).on(&at("/next"), [ok()]);
    let driver = rig.fetcher();
    let client = polite_middleware::client(builder(), driver.fetcher.clone()).unwrap();
    driver.runtime.block_on(async {
        let response = client.get(at("/")).send().await.unwrap();
        assert_eq!(response.url().as_str(), at("/next"));
        assert_eq!(response.remote_addr(), Some(rig.web.address));
        assert_eq!(response.content_length(), Some(4));
        assert_eq!(response.text().await.unwrap(), "page");
    });
}

#[test]
fn a_client_that_follows_redirects_is_an_error() {
    for (from, to) in [("/", "/next"), ("/", "/"), ("/robots.txt", "/next")] {
        let rig = Rig::new(Way::Reqwest);
        let at = |path| format!("http://{}{path}", rig.web.address);
        rig.web.on(&at(from), [Reply::redirect(to)]);
        let (driver, client) = (rig.fetcher(), builder().build().unwrap());
        let middleware = PoliteMiddleware::new(driver.fetcher.clone(), &client);
        let client = reqwest_middleware::ClientBuilder::new(client).with(middleware).build();
        let error = driver.runtime.block_on(client.get(at("/")).send()).unwrap_err();
        let message = Refused::of(&error).unwrap().to_string();
        assert!(message.contains("followed a redirect by itself"), "{message}");
    }
}

#[test]
fn default_credentials_stay_with_their_origin() {
    let rig = Rig::new(Way::Reqwest);
    rig.web.on(A, [Reply::redirect("http://b.test/")]);
    let mut headers = HeaderMap::new();
    for name in ["authorization", "cookie", "x-key"] {
        let mut value = HeaderValue::from_static("secret");
        value.set_sensitive(name == "x-key");
        headers.insert(name, value);
    }
    let (driver, request) = (rig.fetcher(), Request::get(A).body("").unwrap());
    let builder = builder().default_headers(headers);
    let sending = by_reqwest(builder, &driver.fetcher, rig.web.address, request);
    driver.runtime.block_on(sending).unwrap();
    let secrets = rig.web.requests().into_iter();
    let secrets = secrets.map(|seen| seen.headers().values().filter(|v| *v == "secret").count());
    assert_eq!(secrets.collect::<Vec<_>>(), [3, 3, 0, 0]);
}
