"""The fetcher for asyncio."""

import asyncio
import itertools
import threading

import pytest

from polite_fetch import AsyncFetcher


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 20))


async def collect(results):
    return [result async for result in results]


def test_one_fetcher_serves_several_loops(serve):
    site = serve("User-agent: *\nDisallow: /no")
    fetcher = AsyncFetcher(delay=0, proxy="")
    assert run(fetcher.get(site.url("/yes"))).body == "/yes"
    assert run(fetcher.get(site.url("/no"))).blocked
    assert site.paths() == ["/robots.txt", "/yes"]


def test_many_tasks_each_get_their_own_result(serve):
    site = serve()
    fetcher = AsyncFetcher(delay=0, per_host=4, proxy="")

    async def main():
        return await asyncio.gather(*(fetcher.get(site.url(f"/{n}")) for n in range(200)))

    assert [result.body for result in run(main())] == [f"/{n}" for n in range(200)]


def test_fetch_all_paces_each_host_and_answers_each_url(serve):
    sites = [serve("User-agent: *\nCrawl-delay: 0.05") for _ in range(3)]
    urls = [site.url(f"/{n}") for site in sites for n in range(3)]
    results = run(collect(AsyncFetcher(delay=0, proxy="").fetch_all([*urls, "nonsense"])))
    assert {result.url: result.status for result in results} == {**dict.fromkeys(urls, 200), "nonsense": None}
    assert all(min(site.gaps()) >= 0.05 for site in sites)


def test_fetch_all_of_nothing_ends():
    assert run(collect(AsyncFetcher().fetch_all([]))) == []


def test_fetch_all_reads_only_so_far_ahead(serve):
    site, numbers = serve(), itertools.count()

    async def main():
        urls = (site.url(f"/{n}") for n in numbers)
        results = AsyncFetcher(delay=0, proxy="").fetch_all(urls, look_ahead=5)
        for _ in range(10):
            await results.__anext__()
        await results.aclose()

    run(main())
    assert next(numbers) <= 15


def test_an_exception_of_the_input_comes_after_the_results(serve):
    site, seen = serve(), []

    async def urls():
        yield site.url("/a")
        raise KeyError

    async def main():
        async for result in AsyncFetcher(delay=0, proxy="").fetch_all(urls()):
            seen.append(result.body)

    with pytest.raises(KeyError):
        run(main())
    assert seen == ["/a"]


@pytest.mark.parametrize("in_batch", [False, True])
def test_cancelling_frees_the_host(serve, in_batch):
    site, release = serve(), threading.Event()
    site.route("/stuck", lambda: release.wait() and (200, {}, b""))
    fetcher = AsyncFetcher(delay=0, proxy="")

    async def main():
        url = site.url("/stuck")
        stuck = asyncio.ensure_future(collect(fetcher.fetch_all([url])) if in_batch else fetcher.get(url))
        while "/stuck" not in site.paths():
            await asyncio.sleep(0.01)
        stuck.cancel()
        return await fetcher.get(site.url("/next"))

    try:
        assert run(main()).status == 200
    finally:
        release.set()
