"""Sites on loopback, which record what they are asked."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Visit:
    method: str
    path: str
    headers: Message
    time: float


class Site:
    """Answers 200 to every path that has no route."""

    def __init__(self, address: str, robots: str) -> None:
        self.visits: list[Visit] = []
        self._routes: dict[str, list[tuple]] = {}
        self.route("/robots.txt", (200, {}, robots.encode()))
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                # A cancelled or interrupted client hangs up.
                with contextlib.suppress(ConnectionError):
                    super().handle()

            def answer(self) -> None:
                site.visits.append(Visit(self.command, self.path, self.headers, time.monotonic()))
                site.ports.append(self.client_address[1])
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                replies = site._routes.get(self.path, [(200, {}, self.path.encode())])
                reply = replies.pop(0) if len(replies) > 1 else replies[0]
                status, headers, body = reply() if callable(reply) else reply
                self.send_response(status)
                for name, value in {"Content-Length": str(len(body)), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

            def log_message(self, *arguments: object) -> None:
                pass

        self.ports: list[int] = []
        self._server = ThreadingHTTPServer((address, 0), Handler)
        self.origin = f"http://{address}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def route(self, path: str, *replies: tuple | Callable[[], tuple]) -> None:
        """Each reply is `(status, headers, body)`, or a function that returns it. The last one repeats."""
        self._routes[path] = list(replies)

    def url(self, path: str = "/") -> str:
        return self.origin + path

    def paths(self) -> list[str]:
        return [visit.path for visit in self.visits]

    def gaps(self) -> list[float]:
        """The seconds between the requests for pages."""
        times = [visit.time for visit in self.visits if visit.path != "/robots.txt"]
        return [later - earlier for earlier, later in zip(times, times[1:])]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


@pytest.fixture
def serve() -> Iterator[Callable[..., Site]]:
    """`serve(robots)` starts a site on a loopback address of its own."""
    sites: list[Site] = []

    def start(robots: str = "") -> Site:
        sites.append(Site(f"127.0.0.{len(sites) + 1}", robots))
        return sites[-1]

    yield start
    for site in sites:
        site.close()
