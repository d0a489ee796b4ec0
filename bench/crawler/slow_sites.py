"""Sites that take a while to answer, and note when each request arrived."""

from __future__ import annotations

import contextlib
import selectors
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

LATENCY = 0.1
PATHS = ["/", *(f"/p{number}" for number in range(10))]
# Python has no name for this option. With it the kernel stamps arrivals, so our own lag cannot
# make two requests seem closer than they were.
SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")


@dataclass
class Request:
    path: str
    arrived: float
    answered: float = 0


@dataclass
class Site:
    origin: str
    requests: list[Request] = field(default_factory=list)


@dataclass
class _Connection:
    site: Site
    peer: socket.socket
    head: bytes = b""
    arrived: float = 0


@contextlib.contextmanager
def serve(addresses: list[str]) -> Iterator[list[Site]]:
    with contextlib.closing(_Server()) as server:
        sites = [server.listen(address) for address in addresses]
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield sites
        finally:
            server.stopping.set()
            thread.join()


class _Server:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._selector = selectors.DefaultSelector()
        self._sockets = contextlib.ExitStack()
        self._owed: deque[tuple[float, socket.socket, Request]] = deque()

    def listen(self, address: str) -> Site:
        listener = self._sockets.enter_context(socket.create_server((address, 0)))
        listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        site = Site(f"http://{address}:{listener.getsockname()[1]}")
        self._selector.register(listener, selectors.EVENT_READ, (listener, site))
        return site

    def run(self) -> None:
        while not self.stopping.is_set():
            wait = self._owed[0][0] - time.monotonic() if self._owed else LATENCY
            for key, _ in self._selector.select(wait):
                if isinstance(key.data, _Connection):
                    self._read(key.data)
                else:
                    self._accept(*key.data)
            while self._owed and self._owed[0][0] <= time.monotonic():
                _, peer, request = self._owed.popleft()
                request.answered = time.time()
                with contextlib.suppress(OSError):
                    peer.sendall(_answer(request.path))

    def close(self) -> None:
        self._selector.close()
        self._sockets.close()

    def _accept(self, listener: socket.socket, site: Site) -> None:
        peer = self._sockets.enter_context(listener.accept()[0])
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(peer, selectors.EVENT_READ, _Connection(site, peer))

    def _read(self, connection: _Connection) -> None:
        try:
            data, stamps, _, _ = connection.peer.recvmsg(65536, socket.CMSG_SPACE(TIMESPEC.size))
        except OSError:
            data, stamps = b"", []
        if not data:
            self._selector.unregister(connection.peer)
            connection.peer.close()
            return
        if not connection.head:
            seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2]) if stamps else (time.time(), 0)
            connection.arrived = seconds + nanoseconds / 1e9
        connection.head += data
        if connection.head.endswith(b"\r\n\r\n"):
            request = Request(
                connection.head.partition(b" ")[2].partition(b" ")[0].decode(), connection.arrived
            )
            connection.head = b""
            connection.site.requests.append(request)
            self._owed.append((time.monotonic() + LATENCY, connection.peer, request))


def _answer(path: str) -> bytes:
    if path == "/robots.txt":
        kind, body = "text/plain", "User-agent: *\nDisallow: /private\n"
    else:
        # Pages that all say the same would look like an outage, and cost a probe.
        links = "".join(f'<p><a href="{link}">a link</a></p>' for link in PATHS[1:] if path == "/")
        kind = "text/html; charset=utf-8"
        body = (
            f"<!doctype html><html><head><title>A page</title></head><body><p>{path}</p>{links}</body></html>"
        )
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
