//! Pages in a real browser. No request leaves the process.

use std::sync::Mutex;
use std::time::Duration;

use http::Response;
use page_render::{Error, Page, Program, Rendered, Renderer, Reply, Request, Trouble};

const HELPERS: &str = "const say = words => document.body.append(Object.assign(document.createElement('p'), {textContent: words}));
    const get = (url, options) => fetch(url, options).then(answer => answer.text(), () => 'refused');";

struct Rig {
    renderer: Renderer,
    asked: Mutex<Vec<Request>>,
}

impl Rig {
    fn new() -> Self {
        let renderer = Renderer::new(Program::find(None).unwrap(), "mybot/1");
        Self { renderer, asked: Mutex::default() }
    }

    fn render(&self, script: &str, markup: &str) -> Rendered {
        self.render_within(60, script, markup)
    }

    fn render_within(&self, seconds: u64, script: &str, markup: &str) -> Rendered {
        self.asked.lock().unwrap().clear();
        let html = format!("<!doctype html><body>{markup}<script>{HELPERS}{script}</script>");
        let load = |request: &Request| {
            self.asked.lock().unwrap().push(request.clone());
            let (kind, body) = match request.url.path() {
                "/worker.js" => (
                    "text/javascript",
                    "setTimeout(() => fetch('/in-worker').then(() => postMessage('worker')), 300)",
                ),
                "/frame" => (
                    "text/html",
                    "<script>setTimeout(() => parent.postMessage('frame', '*'), 2000)</script>",
                ),
                "/image" => return Reply::Omitted,
                "/slow" => {
                    std::thread::sleep(Duration::from_secs(6));
                    ("text/plain", "data")
                }
                _ => ("text/plain", "data"),
            };
            let answer = Response::builder()
                .header("content-type", kind)
                .header("set-cookie", "server=1")
                .header("access-control-allow-origin", "*")
                .header("access-control-allow-headers", "content-type");
            Reply::Answer(answer.body(body.into()).unwrap())
        };
        self.renderer.render(&page(html, seconds), &load).unwrap()
    }

    /// The paragraphs of a page that came to rest.
    fn said(&self, script: &str, markup: &str) -> Vec<String> {
        let rendered = self.render(script, markup);
        assert_eq!(rendered.trouble, None, "{script}");
        paragraphs(&rendered)
    }

    fn asked(&self) -> Vec<String> {
        let asked = self.asked.lock().unwrap();
        asked.iter().map(|it| format!("{} {}", it.method, it.url.path())).collect()
    }
}

fn page(html: String, seconds: u64) -> Page {
    let response = Response::builder().header("content-type", "text/html; charset=utf-8");
    Page {
        url: "http://site.test/app#/route".parse().unwrap(),
        response: response.body(html.into()).unwrap(),
        timeout: Duration::from_secs(seconds),
    }
}

fn paragraphs(rendered: &Rendered) -> Vec<String> {
    let parts = rendered.dom.as_deref().unwrap_or_default().split("<p>").skip(1);
    parts.filter_map(|part| Some(part.split_once("</p>")?.0.into())).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn all_that_a_page_does_in_time_is_shown() {
    let rig = Rig::new();
    for (script, wanted) in [
        ("say(location.hash + navigator.userAgent + 'é\\ud800')", "#/routemybot/1é\u{FFFD}"),
        ("get('/a').then(() => setTimeout(() => get('/b').then(say), 4000))", "data"),
        ("requestAnimationFrame(() => requestAnimationFrame(() => say('frame')))", "frame"),
        ("for (const end = Date.now() + 200; new Date() < end; ); say('waited')", "waited"),
        ("document.body.animate({opacity: [0, 1]}, 3000).finished.then(() => say('faded'))", "faded"),
        (
            "const {style} = document.body; style.transition = '3s'; document.body.offsetTop; style.opacity = 0.5;
             ontransitionend = () => say('moved')",
            "moved",
        ),
        ("say('here'); location = 'about:blank'", "here"),
        ("alert('a'); confirm('b'); say('on')", "on"),
        ("new Worker('/worker.js').onmessage = event => say(event.data)", "worker"),
        ("onmessage = event => say(event.data); document.body.innerHTML = '<iframe src=http://other.test/frame>'", "frame"),
        ("const {port1, port2} = new MessageChannel(); (port1.onmessage = () => port2.postMessage(0))(); say('busy')", "busy"),
        ("const open = indexedDB.open('a'); open.onupgradeneeded = () => open.result.createObjectStore('s');
          open.onsuccess = () => open.result.transaction('s').objectStore('s').count().onsuccess = () => say('stored')", "stored"),
        ("get('http://other.test/api', {method: 'POST', body: '{}', headers: {'content-type': 'application/json'}}).then(say)", "data"),
    ] {
        assert_eq!(rig.said(script, ""), [wanted], "{script}");
    }
    assert_eq!(rig.asked(), ["OPTIONS /api", "POST /api"]);
    assert_eq!(rig.asked.lock().unwrap()[1].body, "{}");

    let shadow = "host.attachShadow({mode: 'open'}).innerHTML = '<p' + '>in</p><slot></slot>'";
    assert_eq!(
        rig.said(shadow, "<div id=host><p>light</p></div><noscript><p>no</p></noscript>"),
        ["in", "light"]
    );
    let lazy = "new IntersectionObserver(([it]) => it.isIntersecting && get('/more').then(say)).observe(end)";
    assert_eq!(rig.said(lazy, "<div style='height: 9000px'></div><hr id=end>"), ["data"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_callers_time_is_neither_the_pages_nor_the_browsers() {
    let race = "Promise.race([get('/slow'), new Promise(done => setTimeout(done, 100, 'late'))]).then(say)";
    let rendered = Rig::new().render_within(5, race, "");
    assert_eq!((paragraphs(&rendered), rendered.trouble), (vec!["data".into()], None));
}

#[test]
#[ignore = "needs Chromium"]
fn only_what_reading_needs_is_asked_for() {
    let rig = Rig::new();
    let script =
        "navigator.sendBeacon('/beacon'); get('/put', {method: 'PUT'}); new EventSource('/events');
        open('/pop-up'); document.forms[0].submit(); file.click(); say('stayed')";
    let markup = "<form action=/form></form><a id=file href=/file download></a><link rel=prefetch href=/next>
        <img src=/image onerror=\"this.src = '/image'\">";
    assert_eq!(rig.said(script, markup), ["stayed"]);
    assert_eq!(rig.asked(), ["GET /image"]);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let socket = format!(
        "new WebSocket('ws://{}/').onerror = () => say('none'); get('/slow')",
        listener.local_addr().unwrap()
    );
    assert_eq!(rig.said(&socket, ""), ["none"]);
    assert!(listener.accept().is_err());
}

#[test]
#[ignore = "needs Chromium"]
fn no_state_outlives_a_page() {
    let rig = Rig::new();
    let script = "say([document.cookie, localStorage.a, sessionStorage.a, name, window.mark].join(''));
        const keep = () => { document.cookie = 'own=1'; localStorage.a = sessionStorage.a = name = window.mark = 'kept' };
        keep(); onpagehide = keep; get('/a').then(() => get('/b'));
        indexedDB.open('a').onupgradeneeded = () => say('new')";
    for _ in 0..3 {
        assert_eq!(rig.said(script, ""), ["", "new"]);
        assert_eq!(rig.asked.lock().unwrap()[1].headers["cookie"], "own=1; server=1");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_bad_page_keeps_what_it_had_shown_and_ends_alone() {
    let rig = Rig::new();
    for (seconds, script, trouble) in [
        (4, "for (;;);", Trouble::TimedOut),
        (60, "setInterval(() => get('/news'), 1000)", Trouble::Polls),
        (60, "setInterval(() => get('/news?' + Date.now()), 3000)", Trouble::Restless),
        (60, "for (let n = 0; n < 600; n++) get('/' + n)", Trouble::TooManyRequests),
        (
            60,
            "get('/a').then(() => { for (const all = []; ; ) all.push(new Array(1e6).fill(0.5)) })",
            Trouble::Crashed,
        ),
    ] {
        let rendered = rig.render_within(seconds, &format!("say('shown'); {script}"), "");
        assert_eq!(
            (rendered.trouble, paragraphs(&rendered)),
            (Some(trouble), vec!["shown".into()])
        );
        assert_eq!(rig.said("say('good')", ""), ["good"]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn setting_location_is_a_redirect() {
    let rig = Rig::new();
    let rendered = rig.render("setTimeout(() => location = '/next#/a', 500)", "");
    assert_eq!(rendered.redirect.unwrap().as_str(), "http://site.test/next#/a");
    assert_eq!((rendered.trouble, rig.asked()), (None, vec![]));
    assert_eq!(rig.said("say('once'); setTimeout(() => location.reload(), 100)", ""), ["once"]);
    assert_eq!(rig.said("", "<script>location.reload()</script><p>after</p>"), ["after"]);
    let moved =
        rig.render("history.replaceState(0, '', '/deep/page')", "<a href=#x></a>").dom.unwrap();
    assert!(moved.contains("<a href=\"http://site.test/app#x\">"), "{moved}");
    assert!(moved.contains("<base href=\"http://site.test/deep/page\">"), "{moved}");
}

#[test]
#[cfg(unix)]
fn a_program_that_is_no_browser_is_an_error() {
    let absent = Program::find(Some("/absent/chromium".as_ref())).unwrap_err();
    assert!(matches!(absent, Error::NotAProgram(_)));
    let renderer = Renderer::new(Program::find(Some("false".as_ref())).unwrap(), "mybot/1");
    let result = renderer.render(&page(String::new(), 1), &|_: &Request| Reply::Failure);
    assert!(matches!(result, Err(Error::Start(_))), "{result:?}");
}
