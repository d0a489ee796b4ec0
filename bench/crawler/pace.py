"""The workload that asks how much of the allowed rate is used, and whether it is ever exceeded."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from crawlers import Crawler, scrapekit
from process import Failure, Usage
from slow_sites import LATENCY, PATHS, serve
from trial import Trial, loopback_addresses
from turns import TOO_EARLY, Figures, Settings, Side, take_turns

DELAY = 1
# By how many seconds a gap may fall short before it counts.
TOLERANCE = 0.01
# A host answers for robots.txt and each page, and is owed a delay between two pages.
LEAST_SECONDS = (1 + len(PATHS)) * LATENCY + (len(PATHS) - 1) * DELAY


def pace(settings: Settings) -> Iterator[Side]:
    crawl = partial(_crawl, settings.hosts)
    peer = Side("`pace`", "bare", partial(crawl, _bare), is_shown=False)
    ours = [
        Side(
            "`pace`",
            str(binary),
            partial(crawl, scrapekit(binary, delay=DELAY, concurrency=settings.hosts)),
            peer,
        )
        for binary in settings.binaries
    ]
    return take_turns([*ours, peer], settings.rounds)


def _bare(trial: Trial, seeds: list[str]) -> Usage:
    program = Path(__file__).resolve().with_name("bare.py")
    return trial.start(sys.executable, program, trial.write("seeds", seeds), DELAY, *PATHS).finish()


def _crawl(hosts: int, crawler: Crawler, trial: Trial) -> Figures:
    with serve(loopback_addresses(hosts)) as sites:
        used = crawler(trial, [f"{site.origin}/" for site in sites])
    pages = early = 0
    for site in sites:
        asked = [request for request in site.requests if request.path != "/robots.txt"]
        pages += len({request.path for request in asked})
        arrivals = sorted(request.arrived for request in asked)
        early += sum(second - first < DELAY - TOLERANCE for first, second in zip(arrivals, arrivals[1:]))
    if not pages:
        raise Failure("no page was fetched")
    requests = [request for site in sites for request in site.requests]
    seconds = max(request.answered for request in requests) - min(request.arrived for request in requests)
    return {
        "% of the allowed rate": 100 * LEAST_SECONDS / seconds * pages / (hosts * len(PATHS)),
        TOO_EARLY: early,
        "peak MB": used.peak_mb,
        "pages": pages,
    }
