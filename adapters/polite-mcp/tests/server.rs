//! The server as a client sees it, over a scripted web and on paused time.

use std::time::Duration;

use polite_fetch::testing::{Reply, Script};
use polite_fetch::{AsyncFetcher, AsyncTransport, Builder, Purpose, Request};
use polite_mcp::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::time::Instant;

const PAGE: &str = "http://a.test/";

struct Client {
    stream: BufReader<DuplexStream>,
    calls: u64,
}

impl Client {
    async fn of(web: &Script) -> Self {
        Self::with(AsyncFetcher::builder("mybot").async_transport(web.clone())).await
    }

    async fn with(builder: Builder) -> Self {
        let builder = builder.purpose(Purpose::AiInput).max_wait(Duration::from_secs(30));
        let fetcher = builder.forbid_private_addresses().forbid_plain_host_headers().build_async();
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(Server::new(fetcher.unwrap()).serve(input, output));
        let mut client = Self { stream: BufReader::new(ours), calls: 0 };
        let about = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        client.send(json!({"id": 0, "method": "initialize", "params": params})).await;
        client.receive().await.unwrap();
        client.send(json!({"method": "notifications/initialized"})).await;
        client
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn start(&mut self, tool: &str, arguments: Value) {
        self.calls += 1;
        let params = json!({"name": tool, "arguments": arguments});
        self.send(json!({"id": self.calls, "method": "tools/call", "params": params})).await;
    }

    /// The text of the next result, which is an `Err` for a tool error.
    async fn receive(&mut self) -> Result<String, String> {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        let result = &serde_json::from_str::<Value>(&line).unwrap()["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or(&line).to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        self.start(tool, arguments).await;
        self.receive().await
    }

    async fn fetch(&mut self, url: &str) -> Result<String, String> {
        self.call("fetch", json!({"url": url})).await
    }
}

fn typed(kind: &str, body: impl Into<Vec<u8>>) -> [Reply; 1] {
    [Reply::ok(body.into()).header("content-type", kind)]
}

#[tokio::test(start_paused = true)]
async fn slices_make_the_whole_text_from_one_request() {
    let web = Script::new();
    web.on("http://a.test/old", [Reply::redirect(PAGE)]);
    web.on(
        PAGE,
        typed(
            "text/html",
            "<title>Tee</title><nav><a href=/>Menu</a></nav><main><h1>Grün</h1>日本の茶",
        ),
    );
    let mut client = Client::of(&web).await;
    let mut slice = async |start| {
        client
            .call(
                "fetch",
                json!({"url": "http://a.test/old", "max_length": 7, "start_index": start}),
            )
            .await
    };
    let head = "Title: Tee\nURL: http://a.test/\n\n";
    let more = "\n\n[7 of 13 characters so far. For more, call again with start_index=7.]";
    assert_eq!(slice(0).await, Ok(format!("{head}# Grün\n{more}")));
    assert_eq!(slice(7).await, Ok(format!("{head}\n日本の茶\n")));
    assert!(slice(13).await.unwrap_err().contains("below 13"));
    let by_final_url = json!({"url": "http://a.test/#top", "max_length": "7", "start_index": 7.0});
    assert_eq!(client.call("fetch", by_final_url).await, Ok(format!("{head}\n日本の茶\n")));
    assert_eq!(web.urls().len(), 3);
    assert!(web.requests()[2].headers()["accept"].as_bytes().starts_with(b"text/markdown,"));

    web.on(PAGE, typed("text/markdown", "# Changed"));
    assert!(client.fetch("http://a.test/old").await.unwrap().ends_with("# Changed\n"));
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_body_is_given_or_explained() {
    let web = Script::new();
    let mut client = Client::of(&web).await;
    let shell = b"<div id=root></div><script src=/app.js></script>";
    for (kind, body, raw, wanted) in [
        ("application/json", &b"{\"a\": 1}"[..], false, Ok("{\"a\": 1}")),
        ("text/html", b"<meta charset=koi8-r><p>\xDE\xC1\xCA", true, Ok("<p>чай")),
        ("text/html", b"", false, Ok("it has no text")),
        ("text/html", shell, false, Err("JavaScript")),
        ("image/png", b"\x89PNG", false, Err("image/png")),
        ("application/pdf", b"%PDF-1.4", false, Err("damaged PDF")),
        ("application/pdf", b"%PDF-1.4", true, Err("leave out raw")),
    ] {
        web.on(PAGE, typed(kind, body));
        match (client.call("fetch", json!({"url": PAGE, "raw": raw})).await, wanted) {
            (Ok(text), Ok(part)) | (Err(text), Err(part)) if text.contains(part) => {}
            other => panic!("{other:?}"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn links_come_with_their_text_in_whole_lines() {
    let web = Script::new();
    web.on("http://a.test/robots.txt", [Reply::ok("Sitemap: /map.xml")]);
    let page = "<a href=#top>Top</a><a href=/a><img src=x></a><ul hidden><li><a href=/a#x>One\n two</a></ul>\
                <a href=/b><img alt=Logo></a><a href=mailto:a@a.test>Mail</a><a href=#/route>App</a>\
                <meta http-equiv=refresh content='0; url=/next'>";
    web.on(PAGE, typed("text/html", page));
    web.on(
        "http://a.test/map.xml",
        typed("text/xml", "<urlset><url><loc>http://a.test/c</loc></url></urlset>"),
    );
    let mut client = Client::of(&web).await;
    let first = client.call("links", json!({"url": PAGE, "max_length": 50})).await.unwrap();
    let wanted = "Sitemap: http://a.test/map.xml\n\nhttp://a.test/a One two\nhttp://a.test/b Logo\n\n\n[45 of";
    assert!(first.contains(wanted), "{first}");
    let rest = client.call("links", json!({"url": PAGE, "start_index": 45})).await.unwrap();
    assert!(rest.ends_with("\n\nhttp://a.test/#/route App\nhttp://a.test/next\n"), "{rest}");
    let map = client.call("links", json!({"url": "http://a.test/map.xml"})).await.unwrap();
    assert_eq!(map, "URL: http://a.test/map.xml\n\nhttp://a.test/c\n");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_an_error_that_names_its_cause() {
    let web = Script::new();
    web.on("http://a.test/robots.txt", [Reply::ok("User-agent: *\nDisallow: /private")]);
    web.on("http://b.test/robots.txt", [Reply::ok("User-agent: *\nContent-Signal: ai-input=no")]);
    web.on("http://a.test/inward", [Reply::redirect("http://169.254.169.254/")]);
    web.on("http://c.test/", [Reply::status(429).header("retry-after", "31")]);
    web.resolve("intranet.test", [10, 0, 0, 1].into());
    let mut client = Client::of(&web).await;
    for (url, cause) in [
        ("http://a.test/private", "line 2: Disallow: /private"),
        ("http://b.test/", "ai-input"),
        ("http://c.test/", "31 s"),
        ("http://a.test/gone", "404"),
        ("http://a.test/inward", "private"),
        ("http://intranet.test/", "private"),
        ("http://0x7f.1/", "private"),
        ("file:///etc/passwd", "only http and https"),
        ("a.test", "whole URL"),
    ] {
        let said = client.fetch(url).await.unwrap_err();
        assert!(said.contains(cause), "{url}: {said}");
    }
    for arguments in
        [json!({}), json!({"url": PAGE, "max_length": 0}), json!({"url": PAGE, "start_index": -1})]
    {
        assert!(client.call("fetch", arguments).await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn no_call_waits_for_over_the_longest_wait() {
    let web = Script::new();
    web.on("http://a.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 12")]);
    let (mut client, began) = (Client::of(&web).await, Instant::now());
    for page in 0..5 {
        client.start("fetch", json!({"url": format!("{PAGE}{page}")})).await;
    }
    let mut put_off = 0;
    for _ in 0..5 {
        put_off += u32::from(client.receive().await.unwrap_err().contains("Try again in"));
    }
    assert_eq!((put_off, began.elapsed().as_secs()), (2, 24));
}

#[tokio::test(start_paused = true)]
async fn calls_run_side_by_side_and_a_cancelled_one_frees_its_host() {
    let web = Script::new();
    let transport = move |request: Request| {
        let web = web.clone();
        async move {
            if request.url().path() == "/stuck" {
                std::future::pending::<()>().await;
            }
            web.send(&request).await
        }
    };
    let mut client = Client::with(
        AsyncFetcher::builder("mybot").timeout(Duration::from_secs(600)).async_transport(transport),
    )
    .await;
    let began = Instant::now();
    client.start("fetch", json!({"url": "http://a.test/stuck"})).await;
    assert!(client.fetch("http://b.test/").await.unwrap_err().contains("b.test"));
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}})).await;
    assert!(client.fetch(PAGE).await.unwrap_err().contains("404"));
    assert_eq!(began.elapsed().as_secs(), 1);

    // The wait behind another call ends too.
    client.start("fetch", json!({"url": "http://c.test/stuck"})).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(client.fetch("http://c.test/").await.unwrap_err().contains("still busy"));
    assert_eq!(began.elapsed().as_secs_f64().round(), 32.0);
}

#[tokio::test(start_paused = true)]
async fn a_hosts_key_goes_to_no_other_and_never_in_the_clear() {
    let web = Script::new();
    let builder = AsyncFetcher::builder("mybot").header_for("a.test", "x-key", "1");
    let mut client = Client::with(builder.async_transport(web.clone())).await;
    for url in ["http://a.test/", "https://a.test/", "https://b.test/"] {
        client.fetch(url).await.unwrap_err();
    }
    for request in web.requests() {
        let is_meant = request.url().as_str().starts_with("https://a.test/");
        assert_eq!(request.headers().contains_key("x-key"), is_meant, "{}", request.url());
    }
}

#[tokio::test]
async fn a_proxy_hides_no_private_address() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let builder = AsyncFetcher::builder("mybot").proxy(proxy.local_addr().unwrap().to_string());
    let mut client = Client::with(builder.resolver(|_| Ok(vec![[10, 0, 0, 1].into()]))).await;
    assert!(client.fetch("http://intranet.test/").await.unwrap_err().contains("private"));
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}
