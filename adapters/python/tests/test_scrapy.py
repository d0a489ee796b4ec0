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


def crawl(seeds, **settings):
    command = [sys.executable, "-c", SPIDER, json.dumps([seeds, settings])]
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
    assert site.paths() == ["/robots.txt", "/", "/header"]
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
