"""What the adapters for other clients share. The native gate decides; they only sleep and send."""

from __future__ import annotations

import os
import socket
import ssl
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ._native import __version__, _Hosts, _Steps

USER_AGENT = f"polite-fetch/{__version__}"
ROBOTS_LIMIT = _Hosts.ROBOTS_LIMIT

# A response that nobody has read for this many seconds gives way to a request that waits.
IDLE = 5.0


class Gate:
    """The hosts of one client."""

    def __init__(
        self,
        user_agent: str,
        delay: float,
        attempts: int,
        per_host: int,
        max_wait: float,
        purpose: str | Iterable[str] | None = None,
        host_delays: Mapping[str, float] | None = None,
        statuses: list[int] | None = None,
        share_pace: bool | str | os.PathLike[str] = False,
    ) -> None:
        native = _Hosts(
            user_agent, delay, attempts, per_host, max_wait, purpose, host_delays, statuses, share_pace
        )
        # `purpose` may be an iterator, which a fork or a pickle could not read again.
        delays = dict(host_delays or {})
        self._settings = (
            user_agent,
            delay,
            attempts,
            per_host,
            max_wait,
            native.purposes,
            delays,
            statuses,
            share_pace,
        )
        self._start(native)
        self.user_agent = user_agent.strip()

    def _start(self, native: _Hosts) -> None:
        self.native = native
        self._holds: weakref.WeakValueDictionary[int, Hold] = weakref.WeakValueDictionary()
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, self._settings

    def turn(
        self,
        method: str,
        url: str,
        may_repeat: bool,
        wake: Callable[[], object],
        is_guarded: bool,
        user_agent: str | None = None,
    ) -> _Steps:
        # A fork leaves behind the threads that hold hosts, so they would never be freed.
        if self._pid != os.getpid():
            self._start(_Hosts(*self._settings))
        return self.native.turn(method, url, may_repeat, wake, is_guarded, user_agent)

    def page_start(self, status: int, headers: Mapping[str, str]) -> PageStart | None:
        """Something to read into, if an answer's meta tags count before the caller gets it."""
        kind = headers.get("Content-Type", "").lower()
        if not (self.native.reads_tags and 200 <= status < 300 and (not kind or "html" in kind)):
            return None
        return PageStart(is_known=bool(kind) or "Content-Encoding" in headers)

    def hold(self, turn: _Steps) -> Hold:
        hold = Hold(turn)
        self._holds[id(hold)] = hold
        return hold

    def release_idle(self) -> None:
        for reference in self._holds.valuerefs():
            hold = reference()
            if hold is not None and hold.is_idle():
                hold.release()
                self._holds.pop(id(hold), None)


class PageStart:
    """As much of a body as meta tags are sought in. Without a type, only one that starts with a tag."""

    LIMIT: int = 8 << 20

    def __init__(self, is_known: bool) -> None:
        self.content = bytearray()
        self._is_known = is_known

    def add(self, chunk: bytes) -> bool:
        """Whether more is wanted."""
        self.content += chunk
        first = b"" if self._is_known else chunk.lstrip(b" \t\n\r\f\0\xef\xbb\xbf\xfe\xff")[:1]
        self._is_known |= bool(first)
        return first in (b"", b"<") and len(self.content) < self.LIMIT


class Hold:
    """Keeps a host while a body arrives. The garbage collector frees it too."""

    def __init__(self, turn: _Steps) -> None:
        self.release = turn.close
        self._readers = 0
        self._last_read = time.monotonic()

    @contextmanager
    def reading(self) -> Iterator[None]:
        self._readers += 1
        try:
            yield
        finally:
            self._last_read = time.monotonic()
            self._readers -= 1

    def is_idle(self) -> bool:
        return not self._readers and time.monotonic() - self._last_read >= IDLE


class RobotsBody:
    """Collects a robots.txt, within its limits of size and time."""

    def __init__(self, timeout: float) -> None:
        self.content = bytearray()
        self._deadline = time.monotonic() + timeout

    def add(self, chunk: bytes) -> bool:
        """Returns whether more is wanted."""
        if time.monotonic() > self._deadline:
            raise TimeoutError("robots.txt took too long")
        self.content += chunk
        return len(self.content) < ROBOTS_LIMIT


def fail(turn: _Steps, error: BaseException, kind: str) -> None:
    """Reports an error. Clients call DNS and TLS failures connection errors, so its causes are read."""
    cause: BaseException | None = error
    seen = set()
    while kind == "connection" and cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        if isinstance(cause, socket.gaierror) and cause.errno != socket.EAI_AGAIN:
            kind = "dns"
        elif isinstance(cause, ssl.SSLCertVerificationError):
            kind = "tls"
        cause = cause.__cause__ or cause.__context__
    turn.fail(kind, (str(error) or type(error).__name__).encode(errors="replace").decode())
