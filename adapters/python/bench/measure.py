"""Measures robots.txt checks beside Protego, and fetch_all beside aiohttp. The sides take turns.

Usage: measure.py REAL_FILES.jsonl.gz. It needs protego and aiohttp, and Linux.

The file is not in this repository. It is made from the robots.txt files in the tests of
https://github.com/scrapy/protego, and bench/README.md describes its rows.
"""

import asyncio
import base64
import gzip
import json
import multiprocessing
import select
import socket
import statistics
import sys
import time

import aiohttp
from protego import Protego

from polite_fetch import AsyncFetcher, Robots

ROUNDS = 7
HOSTS = 16
PAGES = 500
BODY = b"x" * 2048


def compare(unit, count, sides):
    """Each side is a function that does `count` things."""
    rates = {name: [] for name in sides}
    costs = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, work in sides.items():
            wall, cpu = time.perf_counter(), time.process_time()
            work()
            rates[name].append(count / (time.perf_counter() - wall))
            costs[name].append((time.process_time() - cpu) / count * 1e6)
    for name in sides:
        rate, cost = statistics.median(rates[name]), statistics.median(costs[name])
        print(f"{name:13} {rate:12,.0f} {unit}/s {cost:8.2f} µs of CPU each")
    ratios = sorted(ours / theirs for ours, theirs in zip(*rates.values()))
    print(f"ratio: median {statistics.median(ratios):.1f}, from {ratios[0]:.1f} to {ratios[-1]:.1f}\n")


def robots(corpus):
    checks = []
    with gzip.open(corpus) as rows:
        for row in map(json.loads, rows):
            file = base64.b64decode(row["robots_b64"])
            ours, theirs = Robots.parse(file), Protego.parse(file.decode(errors="replace"))
            for agent, verdicts in row["checks"].items():
                for path, allowed in verdicts.items():
                    url = "https://site.test" + path
                    assert ours.allowed(url, agent) == allowed
                    checks.append((ours, theirs, url, agent))
    print(f"{len(checks):,} checks")

    def with_ours():
        for ours, _, url, agent in checks:
            ours.allowed(url, agent)

    def with_protego():
        for _, theirs, url, agent in checks:
            theirs.can_fetch(url, agent)

    compare("checks", len(checks), {"polite-fetch": with_ours, "Protego": with_protego})


def serve(listeners):
    """Answers every request with the same page, as cheaply as Python can."""
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
    poll = select.epoll()
    sockets = {listener.fileno(): listener for listener in listeners}
    listening = set(sockets)
    for number in listening:
        poll.register(number, select.EPOLLIN)
    while True:
        for number, _ in poll.poll():
            if number in listening:
                connection = sockets[number].accept()[0]
                sockets[connection.fileno()] = connection
                poll.register(connection, select.EPOLLIN)
            elif request := sockets[number].recv(4096):
                sockets[number].sendall(answer * request.count(b"\r\n\r\n"))
            else:
                sockets.pop(number).close()


def fetching():
    listeners = [socket.create_server((f"127.0.0.{n + 1}", 0)) for n in range(HOSTS)]
    multiprocessing.Process(target=serve, args=(listeners,), daemon=True).start()
    origins = ["http://{}:{}".format(*listener.getsockname()) for listener in listeners]
    by_host = [[f"{origin}/{page}" for page in range(PAGES)] for origin in origins]

    async def with_ours():
        urls = [url for urls in by_host for url in urls]
        async for result in AsyncFetcher(delay=0, proxy="").fetch_all(urls):
            assert result.status == 200 and result.content == BODY

    async def with_aiohttp():
        async def one_host(session, urls):
            for url in urls:
                async with session.get(url) as response:
                    assert response.status == 200 and await response.read() == BODY

        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(one_host(session, urls) for urls in by_host))

    sides = {"polite-fetch": lambda: asyncio.run(with_ours()), "aiohttp": lambda: asyncio.run(with_aiohttp())}
    compare("requests", HOSTS * PAGES, sides)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    robots(sys.argv[1])
    fetching()
