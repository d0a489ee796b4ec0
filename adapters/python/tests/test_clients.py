"""The adapters for requests and httpx."""

from __future__ import annotations

import asyncio
import gzip
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import requests

from polite_fetch import _gate
from polite_fetch.httpx import AsyncClient, AsyncPoliteTransport, Client, PoliteTransport
from polite_fetch.requests import PoliteAdapter, Session

PRIVATE = "User-agent: mybot\nDisallow: /private\n"
OK = (200, {}, b"ok")
BUSY = (503, {"Retry-After": "0"}, b"")


class Requests:
    Error = requests.RequestException

    def __init__(self, **settings):
        self.client = requests.Session()
        self.client.trust_env = False
        self.client.mount("http://", PoliteAdapter("mybot/1", **{"delay": 0, **settings}))

    def send(self, url, method="GET", body=None):
        return self.client.request(method, url, data=body)

    def stream(self, url):
        response = self.client.get(url, stream=True)
        return response, lambda: response.content


class Httpx:
    Error = httpx.HTTPError

    def __init__(self, **settings):
        transport = PoliteTransport("mybot/1", **{"delay": 0, **settings})
        self.client = httpx.Client(transport=transport, follow_redirects=True, trust_env=False)

    def send(self, url, method="GET", body=None):
        return self.client.request(method, url, content=body)

    def stream(self, url):
        response = self.client.send(self.client.build_request("GET", url), stream=True)
        return response, response.read


@pytest.fixture(params=[Requests, Httpx])
def make(request):
    return request.param


def test_each_hop_is_checked_and_paced(make, serve):
    site, other = serve(PRIVATE + "Crawl-delay: 0.1\n"), serve(PRIVATE)
    site.route("/a", (302, {"Location": "/b"}, b""))
    site.route("/b", (302, {"Location": other.url("/private")}, b""))
    with pytest.raises(make.Error, match="Disallow: /private") as refusal:
        make().send(site.url("/a"))
    assert (refusal.value.reason, refusal.value.cause) == ("blocked", "disallowed")
    assert (site.paths(), other.paths()) == (["/robots.txt", "/a", "/b"], ["/robots.txt"])
    assert min(site.gaps()) >= 0.1
    assert {visit.headers["User-Agent"] for visit in site.visits} == {"mybot/1"}


def test_threads_share_one_robots_txt_and_one_pace(make, serve):
    site, client = serve(), make(delay=0.03)
    with ThreadPoolExecutor(6) as pool:
        texts = [response.text for response in pool.map(client.send, [site.url(f"/{n}") for n in range(6)])]
    assert texts == [f"/{n}" for n in range(6)]
    assert site.paths().count("/robots.txt") == 1
    assert 0.03 <= min(site.gaps()) and sum(site.gaps()) < 2


def test_only_what_can_be_repeated_is_retried(make, serve):
    site, client = serve(), make()
    for path in ("/get", "/post", "/put"):
        site.route(path, BUSY, OK)
    assert client.send(site.url("/get")).status_code == 200
    assert client.send(site.url("/post"), "POST", b"a").status_code == 503
    assert client.send(site.url("/put"), "PUT", iter([])).status_code == 503


def test_a_long_wait_is_named(make, serve):
    site, client = serve(), make()
    site.route("/", (429, {"Retry-After": "4000"}, b""))
    for path in ("/", "/other"):
        with pytest.raises(make.Error, match="Retry-After asks for 4000 s"):
            client.send(site.url(path))
    assert site.paths() == ["/robots.txt", "/"]


def test_robots_txt_may_be_moved_and_compressed(make, serve):
    site = serve()
    site.route("/robots.txt", (301, {"Location": "/rules"}, b""))
    site.route("/rules", (200, {"Content-Encoding": "gzip"}, gzip.compress(PRIVATE.encode() + b"#" * 2**21)))
    with pytest.raises(make.Error, match="Disallow"):
        make().send(site.url("/private"))


def test_an_unreachable_robots_txt_closes_the_site(make, serve):
    site = serve()
    site.route("/robots.txt", (500, {}, b""))
    with pytest.raises(make.Error, match="robots.txt is unreachable: status 500"):
        make(attempts=1).send(site.url())
    assert site.paths() == ["/robots.txt"]


@pytest.mark.parametrize("ending", ["read", "close"])
def test_a_streamed_body_holds_its_host(make, serve, ending, monkeypatch):
    monkeypatch.setattr(_gate, "IDLE", 60)
    site, client = serve(), make()
    response, read = client.stream(site.url("/stream"))
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(client.send, site.url("/next"))
        time.sleep(0.1)
        seen = site.paths()
        read() if ending == "read" else response.close()
        assert following.result(5).text == "/next"
    assert "/next" not in seen


def test_an_unread_body_gives_way_and_stays_readable(make, serve, monkeypatch):
    monkeypatch.setattr(_gate, "IDLE", 0.1)
    site, client = serve(), make()
    _, read = client.stream(site.url("/stream"))
    assert client.send(site.url("/next")).text == "/next"
    assert read() == b"/stream"


def test_ctrl_c_ends_a_wait_and_leaves_the_line(make, serve, monkeypatch):
    monkeypatch.setattr(_gate, "IDLE", 60)
    site, client = serve(), make()
    response, _ = client.stream(site.url("/stream"))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            client.send(site.url("/interrupted"))
    finally:
        signal.signal(signal.SIGINT, before)
    response.close()
    assert client.send(site.url("/next")).text == "/next"


@pytest.mark.parametrize(
    "wrong",
    [{"delay": -1}, {"delay": float("nan")}, {"attempts": -1}, {"per_host": 0}, {"host_delays": {"a/b": 1}}],
)
def test_a_wrong_setting_is_refused(make, wrong):
    with pytest.raises(ValueError):
        make(**wrong)


def test_a_session_can_be_pickled(serve):
    session = pickle.loads(pickle.dumps(Requests().client))
    with pytest.raises(requests.RequestException, match="Disallow"):
        session.get(serve(PRIVATE).url("/private"))


def test_httpx_raises_the_last_error_of_its_own_transport():
    paths = []

    def answer(request):
        paths.append(request.url.path)
        if request.url.path == "/robots.txt":
            return httpx.Response(200, text=PRIVATE)
        raise httpx.ReadError("hung up")

    with pytest.raises(httpx.ReadError):
        Httpx(attempts=2, transport=httpx.MockTransport(answer)).send("http://site.test/")
    assert paths == ["/robots.txt", "/", "/"]


def test_asyncio_is_paced_and_a_cancelled_task_frees_its_host(serve):
    site = serve(PRIVATE)
    answered = threading.Event()
    site.route("/slow", lambda: (answered.wait(10), OK)[1])
    site.route("/busy", BUSY, OK)

    async def main():
        transport = AsyncPoliteTransport("mybot/1", delay=0.05)
        async with httpx.AsyncClient(transport=transport, base_url=site.origin, trust_env=False) as client:
            tasks = [asyncio.ensure_future(client.get(path)) for path in ("/slow", "/never", "/busy", "/a")]
            while "/slow" not in site.paths():
                await asyncio.sleep(0.01)
            tasks[1].cancel()
            tasks[0].cancel()
            assert [response.status_code for response in await asyncio.gather(*tasks[2:])] == [200, 200]
            with pytest.raises(httpx.HTTPError, match="Disallow: /private"):
                await client.get("/private")

    try:
        asyncio.run(asyncio.wait_for(main(), 8))
    finally:
        answered.set()
    assert sorted(site.paths()) == ["/a", "/busy", "/busy", "/robots.txt", "/slow"]
    assert min(site.gaps()) >= 0.05


def test_no_client_is_imported_with_the_package():
    check = "import sys, polite_fetch; assert not {'requests', 'httpx', 'scrapy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def by_asyncio(url, **options):
    async def get():
        async with AsyncClient("mybot/1", delay=0, follow_redirects=True, **options) as client:
            return await client.get(url)

    return asyncio.run(get())


@pytest.fixture(
    params=[
        lambda url, **options: Session("mybot/1", delay=0, **options).get(url),
        lambda url, **options: Client("mybot/1", delay=0, follow_redirects=True, **options).get(url),
        lambda url, **options: httpx.Client(
            transport=PoliteTransport("mybot/1", delay=0, **options), follow_redirects=True
        ).get(url),
        by_asyncio,
    ],
    ids=["session", "client", "transport", "async"],
)
def get(request):
    return request.param


@pytest.fixture
def proxy(serve, monkeypatch):
    """Stands for every site. The names have addresses, to which nothing is sent."""
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "")
    names = {"public.test": "203.0.113.1", "private.test": "127.0.0.9", "inner.test": "127.0.0.8"}
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *more, **options: real(names.get(host, host), *more, **options)
    )
    return proxy


@pytest.mark.parametrize("target", ["http://private.test/", "http://127.0.0.9/"])
def test_only_a_private_site_may_redirect_to_a_private_one(get, proxy, target):
    for source in ("public", "inner"):
        proxy.route(f"http://{source}.test/", (302, {"Location": target}, b""))
    with pytest.raises(Exception, match="private address") as refusal:
        get("http://public.test/")
    assert refusal.value.cause == "private-address"
    assert proxy.paths() == ["http://public.test/robots.txt", "http://public.test/"]
    assert get("http://inner.test/").text == target


def test_meta_tags_refuse_a_purpose(get, serve):
    site = serve()
    headers = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    site.route("/mine", (200, headers, gzip.compress(b"<meta name=robots content=noai>")))
    site.route("/open", (200, headers, gzip.compress(b"<p>Open")))
    assert get(site.url("/open"), purpose="ai-train").text == "<p>Open"
    with pytest.raises(Exception, match="meta tag robots: noai"):
        get(site.url("/mine"), purpose="ai-train")
    site.route("/untyped", (200, {}, b" <meta name=robots content=noai>"))
    with pytest.raises(Exception, match="meta tag robots: noai"):
        get(site.url("/untyped"), purpose="ai-train")
    site.route("/download", (200, {}, b"PK" * 500_000))
    assert get(site.url("/download"), purpose="ai-train").content == b"PK" * 500_000


def test_a_stream_that_was_read_for_its_tags_is_still_whole(serve):
    site, page = serve(), gzip.compress(b"<p>Open")
    headers = {"Content-Type": "text/html", "Content-Encoding": "gzip", "Set-Cookie": "a=b"}
    site.route("/page", (200, headers, page))
    site.route("/mine", (200, headers, gzip.compress(b"<meta name=robots content=noai>")))
    site.route("/download", (200, {}, b"PK" * 500_000))
    session = Session("mybot/1", delay=0, purpose="ai-train")
    assert session.get(site.url("/page"), stream=True).raw.read() == page
    assert session.get(site.url("/page"), stream=True).text == "<p>Open"
    assert session.cookies["a"] == "b"
    assert session.get(site.url("/download"), stream=True).raw.read() == b"PK" * 500_000
    with pytest.raises(requests.RequestException, match="noai"):
        session.get(site.url("/mine"), stream=True)


def test_no_argument_or_mount_bypasses_a_polite_client(serve):
    site = serve(PRIVATE)
    site.route("http://a.test/robots.txt", (200, {}, PRIVATE.encode()))
    mounts = {"all://": httpx.HTTPTransport(proxy=site.origin)}
    for options in ({"proxy": site.origin}, {"mounts": mounts}, {"transport": mounts["all://"]}):
        with pytest.raises(httpx.RequestError, match="Disallow"):
            Client(headers={"User-Agent": "mybot/1"}, **options).get("http://a.test/private")
    session = Session("mybot/1")
    session.mount(site.origin, requests.adapters.HTTPAdapter())
    with pytest.raises(TypeError, match="bypass"):
        session.get(site.url("/private"))
    assert site.paths() == ["http://a.test/robots.txt"] * 3
