"""Stated purposes, in the fetchers and in the adapters for requests and httpx."""

from __future__ import annotations

import asyncio
import pickle

import httpx
import pytest
import requests

from polite_fetch import AsyncFetcher, Fetcher, TransportResponse
from polite_fetch.httpx import AsyncPoliteTransport, PoliteTransport
from polite_fetch.requests import PoliteAdapter

BY_ROBOTS = "blocked by robots.txt, line 2: Content-Usage: /news train-ai=n"
BY_HEADER = "blocked by the header TDM-Reservation: 1"
BY_TAG = "blocked by the meta tag robots: noai"
TAGGED = b'<meta name="robots" content="noai">reserved'


@pytest.fixture
def site(serve):
    site = serve("User-agent: mybot\nContent-Usage: /news train-ai=n\n")
    site.route("/header", (200, {"TDM-Reservation": "1"}, b"reserved"))
    site.route("/tag", (200, {"Content-Type": "text/html"}, TAGGED))
    return site


def by_fetcher(url, purpose):
    return Fetcher(user_agent="mybot/1", proxy="", purpose=purpose).get(url)


def by_async_fetcher(url, purpose):
    return asyncio.run(AsyncFetcher(user_agent="mybot/1", proxy="", purpose=purpose).get(url))


@pytest.mark.parametrize("get", [by_fetcher, by_async_fetcher])
def test_a_fetcher_hands_over_nothing_reserved(site, get):
    for path, cause in [("/news", BY_ROBOTS), ("/header", BY_HEADER), ("/tag", BY_TAG)]:
        for purpose in ["ai-train", ("search", "ai-train")]:
            result = get(site.url(path), purpose)
            assert (result.blocked, result.error, result.content, result.body) == (True, cause, b"", "")
        assert "/news" not in site.paths()[-2:]
        for purpose in [None, [], "search"]:
            assert get(site.url(path), purpose).content


def test_the_body_from_a_transport_of_your_own_is_dropped():
    def transport(url, headers, timeout):
        return TransportResponse(200, TAGGED.decode(), {"Content-Type": "text/html"})

    result = Fetcher(transport, purpose="ai-train").get("http://site.test/")
    assert (result.error, result.body, result.content) == (BY_TAG, "", b"")


def by_requests(url, purpose):
    with requests.Session() as session:
        session.trust_env = False
        session.mount("http://", pickle.loads(pickle.dumps(PoliteAdapter("mybot/1", purpose=purpose))))
        return session.get(url)


def by_httpx(url, purpose):
    with httpx.Client(transport=PoliteTransport("mybot/1", purpose=purpose), trust_env=False) as client:
        return client.get(url)


def by_async_httpx(url, purpose):
    async def get():
        transport = AsyncPoliteTransport("mybot/1", purpose=purpose)
        async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
            return await client.get(url)

    return asyncio.run(get())


@pytest.mark.parametrize("get", [by_requests, by_httpx, by_async_httpx])
def test_an_adapter_hands_over_nothing_reserved(site, get):
    for path, cause in [("/news", BY_ROBOTS), ("/header", BY_HEADER)]:
        with pytest.raises((requests.RequestException, httpx.RequestError), match=cause) as refusal:
            get(site.url(path), iter(["ai-train"]))
        assert refusal.value.reason == "blocked"
        assert getattr(refusal.value, "response", None) is None
    assert "/news" not in site.paths()
    assert get(site.url("/header"), "search").content == b"reserved"


@pytest.mark.parametrize("make", [Fetcher, AsyncFetcher, PoliteAdapter, PoliteTransport])
def test_a_wrong_purpose_is_refused(make):
    with pytest.raises(ValueError, match="search, ai-input or ai-train, not 'train'"):
        make(purpose=["search", "train"])
    for purpose in [1, b"search", [None]]:
        with pytest.raises(TypeError, match="purpose must be"):
            make(purpose=purpose)
