"""The workloads that crawl PostgreSQL's manual on each host, with no delay."""

from __future__ import annotations

import gzip
import socket
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tools
from crawlers import Crawler, scrapekit, wget2
from nginx import Nginx, make_certificates
from process import Usage
from trial import Trial, free_port, loopback_addresses, new_trial
from turns import Figures, Settings, Side, take_turns


def speed(settings: Settings) -> Iterator[Side]:
    return beside_wget2("speed", settings, _plain_site(), None)


def web(settings: Settings) -> Iterator[Side]:
    with new_trial() as setup:
        site = setup.folder / "site"
        site.mkdir()
        for file in tools.manuals()[-1].iterdir():
            (site / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), 6))
        keys = make_certificates(setup, loopback_addresses(settings.hosts))
        return beside_wget2("web", settings, f'root "{site}"; gzip_static always;', keys)


def redis(settings: Settings) -> Iterator[Side]:
    crawl = partial(_crawl, settings.hosts, _plain_site(), None)
    sides = []
    for binary in settings.binaries:
        for flags, durabilities in (["--no-archive"], [False, True]), ([], [True]):
            name = _label("speed", flags)
            sqlite = Side(name, "SQLite", partial(crawl, scrapekit(binary, *flags)), is_shown=False)
            sides.append(sqlite)
            for is_durable in durabilities:
                label = f"{name}, on Redis " + ("with `appendfsync always`" if is_durable else "in memory")
                worker = partial(_redis_worker, binary, flags, is_durable)
                sides.append(Side(label, str(binary), partial(crawl, worker), sqlite))
    return take_turns(sides, settings.rounds)


def _plain_site() -> str:
    return f'root "{tools.manuals()[-1]}";'


def _label(name: str, flags: list[str]) -> str:
    return f"`{' '.join([name, *flags])}`"


def beside_wget2(name: str, settings: Settings, site: str, keys: Path | None) -> Iterator[Side]:
    crawl = partial(_crawl, settings.hosts, site, keys)
    our_trust = [f"--cacert={keys}/root.pem"] if keys else []
    their_trust = [f"--ca-certificate={keys}/root.pem"] if keys else []
    peer = Side(_label(name, []), "wget2", partial(crawl, wget2(*their_trust)), is_shown=False)
    ours = [
        Side(_label(name, flags), str(binary), partial(crawl, scrapekit(binary, *flags, *our_trust)), peer)
        for flags in ([], ["--no-archive"])
        for binary in settings.binaries
    ]
    return take_turns([*ours, peer], settings.rounds)


def _crawl(hosts: int, site: str, keys: Path | None, crawler: Crawler, trial: Trial) -> Figures:
    server = Nginx(trial, loopback_addresses(hosts), site, keys)
    used = crawler(trial, [f"{origin}/index.html" for origin in server.origins])
    pages = server.stop_and_count()
    figures = {
        "pages/s": pages / used.seconds,
        "pages per CPU second": pages / used.cpu_seconds,
        "peak MB": used.peak_mb,
        "pages": pages,
    }
    if archive := trial.output_bytes("*.warc.gz"):
        figures["archive MB"] = archive / 2**20
    return figures


def _redis_worker(binary: Path, flags: list[str], is_durable: bool, trial: Trial, seeds: list[str]) -> Usage:
    port = free_port()

    def is_listening() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    persistence = ["--appendonly", "yes", "--appendfsync", "always"] if is_durable else []
    server = trial.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", *persistence)
    server.wait_until(is_listening)
    return scrapekit(binary, *flags, "--redis", f"redis://127.0.0.1:{port}")(trial, seeds)
