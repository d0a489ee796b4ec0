"""Robots, Throttle, RetryPolicy, and wrong arguments to any class."""

import math

import pytest

from polite_fetch import AsyncFetcher, Fetcher, RetryPolicy, Robots, Throttle, TransportResponse

FILE = """User-agent: *
Disallow: /shop
Allow: /shop/open

User-agent: mybot
Disallow: /café
Crawl-delay: 2.5

Sitemap: https://site.test/map.xml
"""


@pytest.mark.parametrize("file", [FILE, FILE.encode(), FILE.encode("utf-16"), bytearray(FILE.encode())])
def test_robots_answers_for_each_agent(file):
    robots = Robots.parse(file)
    assert robots.allowed("/shop/open/a") and not robots.allowed("https://site.test/shop/b")
    assert robots.allowed("/shop", "MyBot/2.1") and not robots.allowed("/caf%C3%A9", user_agent="mybot")
    assert (robots.crawl_delay("mybot"), robots.crawl_delay()) == (2.5, None)
    assert robots.sitemaps == ["https://site.test/map.xml"]


def test_robots_answers_for_more_agents_than_it_keeps():
    robots = Robots.parse(FILE)
    for number in range(100):
        assert not robots.allowed("/shop", f"other/{number}") and robots.allowed("/shop", "mybot")


def test_throttle_remembers_an_interval_for_its_host():
    sleeps = []
    throttle = Throttle(0.25, clock=lambda: sum(sleeps), sleep=sleeps.append)
    assert throttle.wait("slow.test", interval=3.0) == 0
    assert throttle.wait("SLOW.test") == 3.0
    throttle.wait("quick.test")
    throttle.wait("quick.test")
    assert sleeps == [3.0, 0.25]


def test_throttle_sleeps_only_for_what_is_left():
    now, sleeps = [-7.1], []
    throttle = Throttle(1, clock=lambda: now[0], sleep=sleeps.append)
    throttle.wait("a.test")
    now[0] += 0.3
    throttle.wait("a.test")
    assert sleeps == [0.7]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda: Robots.parse(None)),
        (TypeError, lambda: Robots.parse("").allowed(1)),
        (ValueError, lambda: Robots.parse("").allowed("\ud800")),
        (ValueError, lambda: Throttle(-1)),
        (ValueError, lambda: Throttle(math.nan)),
        (ValueError, lambda: Throttle(10**400)),
        (TypeError, lambda: Throttle("1")),
        (TypeError, lambda: Throttle(sleep=1)),
        (ValueError, lambda: Throttle(clock=lambda: math.inf)),
        (ValueError, lambda: Throttle().wait("a.test", interval=math.inf)),
        (ValueError, lambda: RetryPolicy(attempts=0)),
        (ValueError, lambda: RetryPolicy(attempts=-1)),
        (ValueError, lambda: RetryPolicy(attempts=10**30)),
        (TypeError, lambda: RetryPolicy(attempts=1.5)),
        (ValueError, lambda: RetryPolicy(jitter=2)),
        (ValueError, lambda: RetryPolicy(base=2, cap=1)),
        (ValueError, lambda: TransportResponse(70_000)),
        (TypeError, lambda: TransportResponse(200, 1)),
        (TypeError, lambda: TransportResponse(200, "", {"a": 1})),
        (TypeError, lambda: Fetcher("transport")),
        (TypeError, lambda: Fetcher(policy=4)),
        (ValueError, lambda: Fetcher(user_agent="a\nb")),
        (ValueError, lambda: Fetcher(timeout=0)),
        (ValueError, lambda: Fetcher(delay=1, throttle=Throttle())),
        (ValueError, lambda: Fetcher(headers={"a b": "c"})),
        (ValueError, lambda: Fetcher().get("site.test/page")),
        (ValueError, lambda: Fetcher().get("file:///page")),
        (TypeError, lambda: Fetcher().get(None)),
        (TypeError, lambda: Fetcher(lambda *request: 200).get("http://site.test/")),
        (ValueError, lambda: AsyncFetcher(concurrency=0)),
        (ValueError, lambda: AsyncFetcher(redis="nonsense")),
        (ValueError, lambda: AsyncFetcher(throttle=Throttle(sleep=print))),
        (TypeError, lambda: AsyncFetcher().fetch_all("http://site.test/")),
        (ValueError, lambda: AsyncFetcher().fetch_all([], look_ahead=0)),
    ],
)
def test_a_wrong_argument_is_refused(error, call):
    with pytest.raises(error):
        call()
