"""The command line of each crawler. Each takes a trial and its seeds, and runs to the end."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from process import Usage
from trial import Trial

AGENT = "testbot/1.0"
CONCURRENCY = 64
Crawler = Callable[[Trial, list[str]], Usage]


def scrapekit(binary: Path, *flags: object, delay: float = 0, concurrency: int = CONCURRENCY) -> Crawler:
    def crawl(trial: Trial, seeds: list[str]) -> Usage:
        files = ["--input", trial.write("seeds", seeds), "--dir", trial.output]
        manners = ["--user-agent", AGENT, "--delay", delay, "--concurrency", concurrency]
        return trial.start(binary, "crawl", *files, *manners, *flags).finish()

    return crawl


def wget2(*flags: object) -> Crawler:
    def crawl(trial: Trial, seeds: list[str]) -> Usage:
        trial.output.mkdir()
        process = trial.start(
            *"wget2 --no-config --no-proxy --no-hsts --no-hpkp --no-ocsp --no-tcp-fastopen --quiet".split(),
            *"--recursive --level=0 --robots --delete-after --tries=3 --retry-connrefused --wait=0".split(),
            f"--user-agent={AGENT}",
            # scrapekit has one request in flight to each host, so wget2 gets one thread for each.
            f"--max-threads={min(len(seeds), CONCURRENCY)}",
            f"--directory-prefix={trial.output}",
            f"--input-file={trial.write('seeds', seeds)}",
            *flags,
        )
        # Status 8 means that some link led to an error page.
        return process.finish(good_statuses=(0, 8))

    return crawl
