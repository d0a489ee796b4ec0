"""The workloads with very many pages or hosts. nginx makes their tiny pages up."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from crawlers import AGENT, Crawler, scrapekit, wget2
from nginx import Nginx
from process import Usage
from trial import Trial, loopback_addresses
from turns import Figures, Settings, Side, take_turns

FIRST_PAGE = "/catalogue/item-.html"


def scale(settings: Settings) -> Iterator[Side]:
    label = "`scale --no-archive`"
    peer = Side(label, "wget2", partial(_scale, settings.hosts, wget2(), None), is_shown=False)
    ours = [
        Side(
            label,
            str(binary),
            partial(_scale, settings.hosts, scrapekit(binary, "--no-archive"), binary),
            peer,
        )
        for binary in settings.binaries
    ]
    return take_turns([*ours, peer], settings.rounds)


def size(settings: Settings) -> Iterator[Side]:
    few, many = max(1, settings.hosts // 5), settings.hosts
    works = {
        f"`fetch` of {100 * few:,} URLs on {few:,} hosts": partial(_fetch_list, few),
        f"`crawl` of {many:,} hosts, `--delay 1`": partial(_crawl_hosts, many),
    }
    sides = [Side(name, str(b), partial(work, b)) for name, work in works.items() for b in settings.binaries]
    return take_turns(sides, settings.rounds)


def _tree(width: int, depth: int) -> str:
    """A site where each page above `depth` links to `width` new ones, and every page to the first."""

    def location(digits: str, links: str) -> str:
        # Without a text of its own, a page would be part of a trap. Without a title of its own, it
        # would look like the notice of an outage, which may show a request's id too.
        text = "<title>Item $id</title><p>$request_id</p>"
        page = f'<!doctype html><html>{text}{links}<a href="{FIRST_PAGE}">up</a></html>'
        return f"location ~ \"^/catalogue/item-(?<id>\\d{{{digits}}})\\.html$\" {{ return 200 '{page}'; }}"

    children = "".join(f'<a href="/catalogue/item-${{id}}{n}.html">{n}</a>' for n in range(width))
    return location(f"0,{depth - 1}", children) + location(str(depth), "")


def _scale(hosts: int, crawler: Crawler, reader: Path | None, trial: Trial) -> Figures:
    """`reader` is the binary that is then timed on the crawl's folder."""
    server = Nginx(trial, loopback_addresses(hosts), _tree(width=10, depth=4))
    used = crawler(trial, [origin + FIRST_PAGE for origin in server.origins])
    pages = server.stop_and_count()
    figures = {"pages/s": pages / used.seconds, "peak MB": used.peak_mb, "pages": pages}
    if reader:
        figures["bytes of disk a page"] = trial.output_bytes("*") / pages
        last_page = f"{server.origins[-1]}/catalogue/item-9999.html"
        status, why, export = (
            trial.start(reader, *command, "--dir", trial.output).finish()
            for command in (["status"], ["why", last_page], ["export", "pages"])
        )
        figures["`status`, seconds"] = status.seconds
        figures["`why`, seconds"] = why.seconds
        figures["`export pages`, seconds"] = export.seconds
        figures["`export pages`, peak MB"] = export.peak_mb
    return figures


def _fetch_list(hosts: int, binary: Path, trial: Trial) -> Figures:
    server = Nginx(trial, loopback_addresses(hosts), _tree(width=0, depth=2))
    urls = (f"{origin}/catalogue/item-{n:02}.html" for origin in server.origins for n in range(100))
    used = _with_few_files(trial, binary, "fetch", "--input", trial.write("urls", urls), "--delay", 0)
    return {"peak MB": used.peak_mb, "seconds": used.seconds, "pages": server.stop_and_count()}


def _crawl_hosts(hosts: int, binary: Path, trial: Trial) -> Figures:
    server = Nginx(trial, loopback_addresses(hosts), _tree(width=3, depth=1))
    seeds = trial.write("seeds", (origin + FIRST_PAGE for origin in server.origins))
    used = _with_few_files(trial, binary, "crawl", "--input", seeds, "--dir", trial.output, "--delay", 1)
    return {"peak MB": used.peak_mb, "seconds": used.seconds, "pages": server.stop_and_count()}


def _with_few_files(trial: Trial, *command: object) -> Usage:
    """Runs under the limit on open files that most users have."""
    return trial.start(
        "sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", *command, "--user-agent", AGENT
    ).finish()
