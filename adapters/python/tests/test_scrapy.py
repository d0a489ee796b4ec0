"""The Scrapy add-on. Each crawl is a process, since a reactor runs only once."""

from __future__ import annotations

import gzip
import json
import subprocess
import sys

import pytest

SPIDER = """
import json, sys
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess

seeds, settings = json.loads(sys.argv[1])
errors = []

class Links(Spider):
    name = "links"

    async def start(self):
        for seed in seeds:
            yield Request(seed, method="POST" if seed.endswith("/post") else "GET", errback=self.failed)

    def parse(self, response):
        if response.body.startswith(b"<"):
            yield from response.follow_all(css="a", errback=self.failed)

    def failed(self, failure):
        errors.append(str(failure.value))

process = (CrawlerProcess if "TWISTED_REACTOR" in settings else AsyncCrawlerProcess)({
    "ADDONS": {"polite_fetch.scrapy.Addon": 0}, "USER_AGENT": "mybot/1", "LOG_LEVEL": "ERROR",
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1, "COOKIES_ENABLED": False, "HTTPPROXY_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, **settings,
})
crawler = process.create_crawler(Links)
process.crawl(crawler)
process.start()
print(json.dumps({**crawler.stats.get_stats(), "errors": errors}, default=str))
"""


def crawl(seeds, prelude="", **settings):
    command = [sys.executable, "-c", prelude + SPIDER, json.dumps([seeds, settings])]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    return json.loads(run.stdout)


def page(*links, head="", headers=None):
    body = f"<html><head>{head}</head>" + "".join(f'<a href="{link}">x</a>' for link in links)
    return 200, {"Content-Type": "text/html", **(headers or {})}, body.encode()


def hang_up():
    raise ConnectionResetError


@pytest.mark.parametrize(
    "runtime",
    [
        {},
        {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
        {"TWISTED_REACTOR_ENABLED": False},
    ],
    ids=["asyncio", "twisted", "no reactor"],
)
def test_a_crawl_is_checked_paced_and_retried(serve, runtime):
    site = serve()
    robots = gzip.compress(b"User-agent: mybot\nDisallow: /private\n")
    site.route("/robots.txt", (200, {"Content-Encoding": "gzip"}, robots))
    site.route("/", page("/moved", "/dropped", "/meta", "/header"))
    site.route("/moved", (302, {"Location": "/private"}, b""))
    site.route("/dropped", hang_up, page())
    site.route("/post", (502, {}, b""))
    site.route("/meta", page("/hidden", head='<meta name="mybot" content="nofollow">'))
    site.route("/header", page("/hidden", headers={"X-Robots-Tag": "none"}))
    stats = crawl([site.url(), site.url("/post")], DOWNLOAD_DELAY=0.1, ROBOTSTXT_OBEY=True, **runtime)
    expected = ["/", "/dropped", "/dropped", "/header", "/meta", "/moved", "/post", "/robots.txt"]
    assert sorted(site.paths()) == expected
    assert min(site.gaps()) >= 0.1
    assert stats["polite_fetch/refused/blocked"] == stats["retry/count"] == 1
    assert stats["polite_fetch/nofollow"] == 2
    assert "blocked by robots.txt, line 2: Disallow: /private" in stats["errors"]


@pytest.mark.parametrize("purpose", ["search,ai-train", ["ai-train"]])
def test_a_purpose_blocks_what_is_reserved(serve, purpose):
    site = serve("User-agent: mybot\nContent-Usage: /news train-ai=n\n")
    site.route("/", page("/news", "/header"))
    site.route("/header", page("/hidden", headers={"TDM-Reservation": "1"}))
    stats = crawl([site.url()], POLITE_PURPOSE=purpose)
    assert site.paths() == ["/robots.txt", "/.well-known/tdmrep.json", "/", "/header"]
    assert (stats["polite_fetch/refused/blocked"], stats["robotstxt/forbidden"]) == (2, 1)
    assert "blocked by the header TDM-Reservation: 1" in stats["errors"]


def test_a_waiting_host_takes_no_place_and_stays_in_the_scheduler(serve, tmp_path):
    slow, quick = serve("User-agent: *\nCrawl-delay: 200\n"), serve()
    slow.route("/", page(*(f"/{n}" for n in range(100)), quick.url()))
    quick.route("/", page(*(f"/{n}" for n in range(10))))
    stats = crawl([slow.url()], CONCURRENT_REQUESTS=1, CLOSESPIDER_PAGECOUNT=12, JOBDIR=str(tmp_path))
    assert (len(slow.visits), len(quick.visits)) == (2, 12)
    assert stats["scheduler/dequeued"] <= 12 + 4

    # The requests that were waiting at the shutdown are not lost.
    slow.route("/robots.txt", (404, {}, b""))
    crawl([], JOBDIR=str(tmp_path))
    assert {f"/{n}" for n in range(100)} <= set(slow.paths())


def test_another_queue_is_not_drained_either(serve):
    slow = serve("User-agent: *\nCrawl-delay: 200\n")
    slow.route("/", page(*(f"/{n}" for n in range(100))))
    queue = "scrapy.pqueues.ScrapyPriorityQueue"
    stats = crawl([slow.url()], SCHEDULER_PRIORITY_QUEUE=queue, POLITE_MAX_WAITING=5, CLOSESPIDER_TIMEOUT=1)
    assert stats["scheduler/dequeued"] <= 1 + 5 + 16


def test_redirects_to_a_waiting_host_do_not_hold_up_their_own(serve):
    slow, quick = serve("User-agent: *\nCrawl-delay: 200\n"), serve()
    quick.route("/", page(*(f"/{n}" for n in range(10)), "/last"))
    quick.route("/last", page("/after"))
    for n in range(10):
        quick.route(f"/{n}", (302, {"Location": slow.url(f"/{n}")}, b""))
    crawl([quick.url()], CLOSESPIDER_TIMEOUT=2)
    assert len(quick.visits) == 14


@pytest.mark.parametrize("trouble", ["/3", "/robots.txt"])
def test_a_host_that_cannot_be_asked_now_loses_no_url(serve, tmp_path, trouble):
    site, other = serve(), serve()
    other.route("/", page("/a", *(site.url(f"/{n}") for n in range(10))))
    site.route(trouble, (429, {"Retry-After": "400"}, b""), (200, {}, b""))
    stats = crawl([other.url()], JOBDIR=str(tmp_path))
    assert (stats["finish_reason"], stats["errors"], "/a" in other.paths()) == (
        "polite_fetch_unsent",
        [],
        True,
    )
    assert crawl([], JOBDIR=str(tmp_path))["finish_reason"] == "finished"
    assert {f"/{n}" for n in range(10)} <= set(site.paths()) and site.paths().count(trouble) == 2


def test_a_postponed_request_is_sent_if_its_time_comes(serve):
    site, slow = serve(), serve("User-agent: *\nCrawl-delay: 0.9\n")
    site.route("/", (429, {"Retry-After": "2"}, b""), page())
    stats = crawl([site.url(), *(slow.url(f"/{n}") for n in range(6))], POLITE_MAX_WAIT=1)
    assert (stats["finish_reason"], site.paths()) == ("finished", ["/robots.txt", "/", "/"])


def test_the_name_that_is_sent_and_the_retry_codes_and_the_tags_count(serve):
    site = serve("User-agent: sent\nDisallow: /private\nUser-agent: *\nDisallow: /\n")
    site.route("/", (418, {}, b""), page("/private", "/mine"))
    status, headers, body = page("/behind", head='<meta name="sent" content="noai">')
    site.route("/mine", (status, {**headers, "Content-Encoding": "gzip"}, gzip.compress(body)))
    sent = {"User-Agent": "sent/1"}
    crawl([site.url()], DEFAULT_REQUEST_HEADERS=sent, RETRY_HTTP_CODES=[418], POLITE_PURPOSE="ai-train")
    assert site.paths()[2:] == ["/", "/", "/mine"]


def test_a_public_site_cannot_redirect_to_a_private_one(serve):
    proxy = serve()
    proxy.route("http://public.test/", (302, {"Location": "http://private.test/"}, b""))
    prelude = f"""
import os, socket
os.environ.update(http_proxy={proxy.origin!r}, no_proxy="")
names = {{"public.test": "203.0.113.1", "private.test": "127.0.0.9"}}
socket.getaddrinfo = lambda host, port, *_, **__: [
    (socket.AF_INET, socket.SOCK_STREAM, 6, "", (names.get(host, host), port or 0))
]
"""
    stats = crawl(["http://public.test/"], prelude, HTTPPROXY_ENABLED=True)
    assert proxy.paths() == ["http://public.test/robots.txt", "http://public.test/"]
    assert "private address" in stats["errors"][0]


def test_it_does_not_start_without_its_hook(serve):
    site = serve()
    with pytest.raises(AssertionError, match="lacks Downloader._enqueue_request"):
        crawl([site.url()], "from scrapy.core.downloader import Downloader\ndel Downloader._enqueue_request")
    assert not site.visits
